package benchlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

const perfLogName = "per_request_lifecycle_metrics.json"

// A perfRequest is an entry of that file.
type perfRequest struct {
	Start float64 `json:"start_time"`
	End   float64 `json:"end_time"`
	Body  string  `json:"request"`
	Info  struct {
		Input    *int `json:"input_tokens"`
		Response *struct {
			perfReply
			Usage *perfUsage `json:"server_usage"`
		} `json:"response_metrics"`
		perfReply // where older releases have it
	} `json:"info"`
	Error *struct{} `json:"error"`
}

// A perfReply is by inference-perf's tokenizer.
type perfReply struct {
	Output *int      `json:"output_tokens"`
	Times  []float64 `json:"output_token_times"`
}

// A perfUsage is the server's, in OpenAI's words or Anthropic's.
type perfUsage struct {
	Prompt     *int `json:"prompt_tokens"`
	Completion *int `json:"completion_tokens"`
	Output     *int `json:"output_tokens"`
	Details    struct {
		Cached *int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func readInferencePerf(r *reader) error {
	var requests []journal.Request
	models := map[string]string{}
	err := r.eachItem(func() error {
		var logged perfRequest
		if err := r.Decode(&logged); err != nil {
			return err
		}
		request := logged.request()
		model := gjson.Get(logged.Body, "model").Str
		if _, seen := models[model]; !seen {
			model = strings.Clone(model) // or it keeps the prompt in memory
			models[model] = model
		}
		request.Model = models[model]
		if err := r.admit(&request); err != nil {
			return err
		}
		requests = append(requests, request)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(requests, func(a, b journal.Request) int { return cmp.Compare(a.Start, b.Start) })
	for stage, n := range perfStages(r.path, len(requests)) {
		r.add(fmt.Sprint("stage ", stage), requests[:n:n])
		requests = requests[n:]
	}
	return nil
}

// perfStages is how many requests each stage had. The log does not say, but the stages' summaries beside it
// do. Without summaries that add up, all the requests are one stage.
func perfStages(path string, total int) (counts []int) {
	prefix, named := strings.CutSuffix(path, perfLogName)
	for left := total; left > 0; {
		summary := summaryAt(fmt.Sprintf("%sstage_%d_lifecycle_metrics.json", prefix, len(counts)))
		n := int(summary.Get("load_summary.count").Int())
		if !named || n <= 0 || n > left {
			return []int{total}
		}
		counts = append(counts, n)
		left -= n
	}
	return counts
}

func (p *perfRequest) request() journal.Request {
	request := journal.Request{Phase: journal.Measured, Start: seconds(p.Start), End: new(seconds(p.End))}
	if p.Error != nil {
		request.Error = failed
		return request
	}
	reply := p.Info.perfReply
	var usage *perfUsage
	if p.Info.Response != nil {
		reply = p.Info.Response.perfReply
		usage = p.Info.Response.Usage
	}
	if len(reply.Times) > 0 {
		request.FirstToken = new(seconds(reply.Times[0]))
		request.LastToken = new(seconds(reply.Times[len(reply.Times)-1]))
	}
	request.InputTokens = p.Info.Input
	request.OutputTokens = reply.Output
	request.TokenSource = "tokenizer"
	if usage != nil && cmp.Or(usage.Completion, usage.Output) != nil {
		request.InputTokens = cmp.Or(usage.Prompt, p.Info.Input)
		request.OutputTokens = cmp.Or(usage.Completion, usage.Output)
		request.CachedTokens = usage.Details.Cached
		request.TokenSource = "usage"
	}
	return request
}

func refuseInferencePerfSummary(*reader) error {
	return errors.New("it is a summary, with no requests; give " + perfLogName + ", which report.request_lifecycle.per_request turns on")
}
