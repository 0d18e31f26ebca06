package benchlog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/table"
)

// An aiperfRecord is a line of profile_export.jsonl.
type aiperfRecord struct {
	Metadata struct {
		Start     time.Duration `json:"request_start_ns"`
		End       time.Duration `json:"request_end_ns"`
		Phase     string        `json:"benchmark_phase"`
		PhaseName string        `json:"phase_name"`
		Number    *int          `json:"session_num"`
		Cancelled bool          `json:"was_cancelled"`
	} `json:"metadata"`
	Metrics struct {
		FirstToken *aiperfMetric `json:"time_to_first_token"`
		LastToken  *aiperfMetric `json:"request_latency"`
		// These are by AIPerf's tokenizer, unless it was told otherwise. The output includes reasoning.
		Input  *aiperfMetric `json:"input_sequence_length"`
		Output *aiperfMetric `json:"output_sequence_length"`
		// These are the server's.
		Prompt     *aiperfMetric `json:"usage_prompt_tokens"`
		Completion *aiperfMetric `json:"usage_completion_tokens"`
		Reasoning  *aiperfMetric `json:"usage_reasoning_tokens"`
		Total      *aiperfMetric `json:"usage_total_tokens"`
		Cached     *aiperfMetric `json:"usage_prompt_cache_read_tokens"`
	} `json:"metrics"`
	Error *struct {
		Code int `json:"code"`
	} `json:"error"`
}

type aiperfMetric struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

func (m *aiperfMetric) count() *int {
	if m == nil {
		return nil
	}
	return new(int(min(m.Value, math.MaxInt32+1)))
}

// after is the time that lies this long after start. An unknown unit gives one that admit refuses.
func (m *aiperfMetric) after(start time.Duration) *time.Duration {
	quantity, size := table.Unit(m.Unit)
	if quantity != table.Time {
		return new(time.Duration(0))
	}
	return new(start + seconds(m.Value*size))
}

func readAIPerf(r *reader) error {
	var warmUp []journal.Request
	phases := map[string]*aiperfPhase{}
	var logged, byServer, byTokenizer int
	err := r.eachDocument(func() error {
		var record aiperfRecord
		if err := r.Decode(&record); err != nil {
			return err
		}
		request := record.request()
		if err := r.admit(&request); err != nil {
			return err
		}
		if request.Phase == journal.WarmUp {
			warmUp = append(warmUp, request)
			return nil
		}
		logged++
		name := record.Metadata.PhaseName
		if phases[name] == nil {
			phases[name] = &aiperfPhase{name: name, starts: map[int]time.Duration{}}
		}
		phase := phases[name]
		phase.requests = append(phase.requests, request)
		if record.Metadata.Number != nil {
			phase.starts[*record.Metadata.Number] = request.Start
		}
		if request.TokenSource == "usage" && record.Metrics.Output != nil {
			byServer += *request.OutputTokens
			byTokenizer += *record.Metrics.Output.count()
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, unnamed := phases[""]
	r.log.Whole = !unnamed // releases that name no phases leave out their warm-up
	for _, name := range slices.Sorted(maps.Keys(phases)) {
		if err := phases[name].addTo(r, warmUp, logged); err != nil {
			return err
		}
		warmUp = nil
	}
	const tolerance = 0.01
	if math.Abs(float64(byTokenizer-byServer)) > tolerance*float64(byServer) {
		r.log.Notes.Add(runcode.TokensRecounted, "The server counted %d output tokens where AIPerf's tokenizer found %d, so AIPerf's own figures for a token differ. These go by the server's.",
			byServer, byTokenizer)
	}
	return nil
}

func (a *aiperfRecord) request() journal.Request {
	request := journal.Request{Phase: journal.Measured, Start: a.Metadata.Start, End: &a.Metadata.End}
	if a.Metadata.Phase == "warmup" {
		request.Phase = journal.WarmUp
	}
	m := a.Metrics
	if m.FirstToken != nil && m.LastToken != nil {
		request.FirstToken = m.FirstToken.after(request.Start)
		request.LastToken = m.LastToken.after(request.Start)
	}
	switch {
	case a.Metadata.Cancelled:
		request.Error = "the benchmark cancelled it"
	case a.Error != nil && a.Error.Code >= 300:
		request.Error = fmt.Sprintf("the log gives status %d", a.Error.Code)
	case a.Error != nil:
		request.Error = failed
	default:
		a.countTokens(&request)
	}
	return request
}

// countTokens prefers the server's counts, since a tokenizer sees neither the chat template nor hidden reasoning.
func (a *aiperfRecord) countTokens(request *journal.Request) {
	m := a.Metrics
	request.InputTokens = cmp.Or(m.Prompt, m.Input).count()
	request.OutputTokens = cmp.Or(m.Completion, m.Output).count()
	request.CachedTokens = m.Cached.count()
	request.TokenSource = "tokenizer"
	if m.Prompt == nil || m.Completion == nil {
		return
	}
	request.TokenSource = "usage"
	// Most servers count reasoning as part of the completion. The total shows those that count it apart.
	if m.Reasoning != nil && m.Total != nil && m.Total.Value == m.Prompt.Value+m.Completion.Value+m.Reasoning.Value {
		*request.OutputTokens += *m.Reasoning.count()
	}
}

func refuseAIPerfSummary(*reader) error {
	return errors.New("it is a summary, with no requests; give profile_export.jsonl, which is beside it unless --export-level is summary")
}
