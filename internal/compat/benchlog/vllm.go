package benchlog

import (
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A vllmResult is what one `vllm bench serve` saved. With --append-result a file has one on each line.
// Each list has an entry for every request, and none for those of the warm-up.
type vllmResult struct {
	Model       string      `json:"model_id"`
	Label       string      `json:"label"`
	Concurrency int         `json:"max_concurrency"`
	Rate        any         `json:"request_rate"` // a number, or "inf"
	Starts      []float64   `json:"start_times"`
	FirstTokens []float64   `json:"ttfts"`
	Gaps        [][]float64 `json:"itls"`
	Latencies   []float64   `json:"latencies"` // not in older releases
	Inputs      []int       `json:"input_lens"`
	Outputs     []int       `json:"output_lens"`
	Errors      []string    `json:"errors"`
}

func readVLLM(r *reader) error {
	return r.eachDocument(func() error {
		var saved vllmResult
		if err := r.Decode(&saved); err != nil {
			return err
		}
		if err := saved.check(); err != nil {
			return err
		}
		requests := make([]journal.Request, len(saved.Starts))
		for i := range requests {
			requests[i] = saved.request(i)
			if err := r.admit(&requests[i]); err != nil {
				return err
			}
		}
		r.add(saved.name(), requests)
		return nil
	})
}

func (v *vllmResult) check() error {
	n := len(v.Starts)
	switch {
	case n == 0 && len(v.Inputs) > 0:
		return errors.New("it has no start_times, which older releases and benchmarks of embeddings leave out; run a newer vLLM, or use wattmark profile")
	case n == 0:
		return errors.New("it is a summary, with no requests; run it with --save-result --save-detailed")
	}
	lengths := []int{len(v.FirstTokens), len(v.Gaps), len(v.Inputs), len(v.Outputs), len(v.Errors)}
	if v.Latencies != nil {
		lengths = append(lengths, len(v.Latencies))
	}
	for _, length := range lengths {
		if length != n {
			return fmt.Errorf("its lists differ in length; %s", asWritten)
		}
	}
	return nil
}

func (v *vllmResult) request(i int) journal.Request {
	start := seconds(v.Starts[i])
	streamed := v.FirstTokens[i]
	for _, gap := range v.Gaps[i] {
		streamed += gap
	}
	request := journal.Request{Phase: journal.Measured, Model: v.Model, Start: start, End: new(start + seconds(streamed))}
	if v.Latencies != nil {
		request.End = new(start + seconds(v.Latencies[i]))
	}
	if v.FirstTokens[i] > 0 {
		request.FirstToken = new(start + seconds(v.FirstTokens[i]))
		request.LastToken = new(start + seconds(streamed))
	}
	// A failure's text may be empty, but its output is always 0.
	if v.Errors[i] != "" || v.Outputs[i] == 0 && request.FirstToken == nil {
		request.Error = failed
		return request
	}
	request.TokenSource = "log"
	request.InputTokens = &v.Inputs[i]
	// With neither usage nor a tokenizer it writes 1. The events around a true one are at most a role and a finish.
	const mostGapsOfOneToken = 2
	if v.Outputs[i] != 1 || len(v.Gaps[i]) <= mostGapsOfOneToken {
		request.OutputTokens = &v.Outputs[i]
	}
	return request
}

func (v *vllmResult) name() string {
	rate, paced := v.Rate.(float64)
	switch {
	case v.Label != "":
		return v.Label
	case paced && v.Concurrency > 0:
		return fmt.Sprintf("rate %g, concurrency %d", rate, v.Concurrency)
	case paced:
		return fmt.Sprintf("rate %g", rate)
	case v.Concurrency > 0:
		return fmt.Sprintf("concurrency %d", v.Concurrency)
	}
	return "all at once"
}
