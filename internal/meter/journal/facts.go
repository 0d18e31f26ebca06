package journal

import (
	"encoding/json"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// Facts is what a job knows about its journal that the records do not show. Figures and warnings
// depend on these, and never on which command was run.
type Facts struct {
	// PassingTraffic says that the requests are other people's, and that the window is one of a
	// series of periods cut from their stream. A request that ends later belongs to the next.
	PassingTraffic bool `json:"passing_traffic,omitempty"`
	// NoWork says that the devices were only watched, so any program on them is a stranger.
	NoWork bool `json:"no_work,omitempty"`
	// Names is how the user spells the settings that advice may name.
	Names notice.Names `json:"names,omitempty"`
	// RequestLog is given if another program timed the requests. It comes in a second header, once they are read.
	RequestLog *RequestLog `json:"request_log,omitempty"`
}

// RequestLog is where such requests came from.
type RequestLog struct {
	Tool       string      `json:"tool,omitempty"`       // that wrote it, if that is known
	Benchmarks []Benchmark `json:"benchmarks,omitempty"` // if it holds several
}

// Benchmark is one load of several, such as a point of a sweep.
type Benchmark struct {
	Name   string `json:"name"`
	Window Window `json:"window"`
}

// UnmarshalJSON reads a header from a journal or from a finished result's tables. One that was
// written before headers had facts gets those that its command implied.
func (h *Header) UnmarshalJSON(data []byte) error {
	type fields Header // without this method
	var stored struct {
		fields
		Facts *Facts `json:"facts"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*h = Header(stored.fields)
	if stored.Facts == nil {
		h.Facts = impliedFacts(h.Setup.Command)
		return nil
	}
	h.Facts = *stored.Facts
	return nil
}

// impliedFacts describes the commands as they were when headers had no facts. It must not follow
// their later changes.
func impliedFacts(command string) Facts {
	names := notice.Names{setting.GPUs: "--gpus", setting.Baseline: "--baseline"}
	switch command {
	case "measure":
		names[setting.Repeat] = "--repeat"
	case "import":
		names[setting.From] = "--from"
		names[setting.To] = "--to"
	case "profile":
		names[setting.Concurrency] = "--concurrency"
		names[setting.Streaming] = "--streaming"
		names[setting.WarmupRequests] = "--warmup-request-count"
		names[setting.Tokenizer] = "--tokenizer"
		names[setting.ExactOutput] = "--output-tokens-mean-deterministic"
	case "run":
		names[setting.Concurrency] = "server.traffic.concurrency"
		names[setting.ConcurrencyCap] = "concurrency_cap"
		names[setting.WarmupRequests] = "measurement.warmup"
		names[setting.ExactOutput] = "the sampling parameter ignore_eos"
		names[setting.LatencyProfiling] = "measurement.latency_profiling"
		names[setting.Method] = "measurement.measurement_methodology"
	}
	return Facts{PassingTraffic: command == "proxy", Names: names}
}
