package benchlog

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// A guideBenchmark is one of those in benchmarks.json.
type guideBenchmark struct {
	config struct {
		Strategy struct {
			Type    string  `json:"type_"`
			Rate    float64 `json:"rate"`
			Streams int     `json:"streams"`
		} `json:"strategy"`
		Backend struct {
			Model string `json:"model"`
		} `json:"backend"`
	}
	scheduler struct {
		// The warm-up lies before these, and the cool-down after them.
		From float64 `json:"measure_start_time"`
		To   float64 `json:"measure_end_time"`
		Made struct {
			Successful int `json:"successful"`
		} `json:"requests_made"`
	}
	requests   []journal.Request
	successful int
}

type guideRequest struct {
	Info struct {
		Timings struct {
			Start      *float64 `json:"request_start"`
			FirstToken *float64 `json:"first_token_iteration"`
			LastToken  *float64 `json:"last_token_iteration"`
			End        float64  `json:"request_end"`
			Resolved   float64  `json:"resolve_end"`
		} `json:"timings"`
	} `json:"info"`
	Input  *int `json:"prompt_tokens"`
	Cached *int `json:"cached_tokens"`
	Output *int `json:"output_tokens"`
	// Without a total here, Output is the number of events.
	OutputMetrics struct {
		Total *int `json:"total_tokens"`
	} `json:"output_metrics"`
}

func readGuideLLM(r *reader) error {
	r.log.Whole = true
	return r.eachKey(func(key string) error {
		if key != "benchmarks" {
			return r.skip()
		}
		return r.eachItem(func() error {
			var b guideBenchmark
			if err := b.read(r); err != nil {
				return err
			}
			return b.addTo(r)
		})
	})
}

func (b *guideBenchmark) read(r *reader) error {
	return r.eachKey(func(key string) error {
		switch key {
		case "config":
			return r.Decode(&b.config)
		case "scheduler_metrics":
			return r.Decode(&b.scheduler)
		case "requests":
			return r.eachKey(func(outcome string) error {
				if outcome != "successful" && outcome != "errored" && outcome != "incomplete" {
					return r.skip()
				}
				return r.eachItem(func() error { return b.readRequest(r, outcome) })
			})
		}
		return r.skip()
	})
}

func (b *guideBenchmark) readRequest(r *reader, outcome string) error {
	var logged guideRequest
	if err := r.Decode(&logged); err != nil {
		return err
	}
	t := logged.Info.Timings
	if t.Start == nil && outcome == "successful" {
		return errors.New("its requests have no info.timings; run GuideLLM 0.4 or later")
	}
	if t.Start == nil {
		return nil // it was never sent
	}
	request := journal.Request{Phase: journal.Measured, Start: seconds(*t.Start), End: new(seconds(cmp.Or(t.End, t.Resolved)))}
	if t.FirstToken != nil && t.LastToken != nil {
		request.FirstToken = new(seconds(*t.FirstToken))
		request.LastToken = new(seconds(*t.LastToken))
	}
	switch outcome {
	case "errored":
		request.Error = failed
	case "incomplete":
		request.CutOff = true
	default:
		b.successful++
		request.InputTokens = logged.Input
		request.CachedTokens = logged.Cached
		request.OutputTokens = logged.Output
		request.TokenSource = "log"
		if logged.OutputMetrics.Total == nil {
			request.TokenSource = "chunks"
		}
	}
	if err := r.admit(&request); err != nil {
		return err
	}
	b.requests = append(b.requests, request)
	return nil
}

func (b *guideBenchmark) addTo(r *reader) error {
	if b.successful < b.scheduler.Made.Successful {
		return fmt.Errorf("it keeps only a sample, %d of the %d requests that succeeded in %s; run it without a sample_size", b.successful, b.scheduler.Made.Successful, b.name())
	}
	all, found := Measured(b.requests)
	if !found {
		return nil
	}
	window := journal.Span{From: max(all.From, seconds(b.scheduler.From)), To: min(all.To, seconds(b.scheduler.To))}
	if window.To <= window.From {
		return fmt.Errorf("no request of %s lies between its warm-up and its cool-down; run it for longer", b.name())
	}
	whole := b.endOfWholeRequests(window)
	if whole < window.To {
		window.To = whole
		r.log.Notes.AddOnce(runcode.WindowBeforeCutOff, "GuideLLM stopped with requests in flight, whose tokens are not known. So the window ends before those, and is shorter than GuideLLM's own.")
	}
	for i := range b.requests {
		request := &b.requests[i]
		request.Model = b.config.Backend.Model
		if request.Start < window.From && *request.End <= window.From {
			request.Phase = journal.WarmUp
		}
	}
	r.log.Benchmarks = append(r.log.Benchmarks, Benchmark{Name: b.name(), Requests: b.requests, Window: window})
	return nil
}

// endOfWholeRequests is when the first of the requests that were cut off began, since their energy bought
// tokens that are not counted. Behind a long queue that would leave little, so it is then their first token.
// If that too leaves under half of the window, it is the window's end.
func (b *guideBenchmark) endOfWholeRequests(window journal.Span) time.Duration {
	began, answered := window.To, window.To
	for _, r := range b.requests {
		if r.CutOff {
			began = min(began, r.Start)
			answered = min(answered, *cmp.Or(r.FirstToken, &answered))
		}
	}
	middle := window.From + (window.To-window.From)/2
	switch {
	case began > middle:
		return began
	case answered > middle:
		return answered
	}
	return window.To
}

// name is as GuideLLM prints it.
func (b *guideBenchmark) name() string {
	s := b.config.Strategy
	switch {
	case s.Rate > 0:
		return fmt.Sprintf("%s@%.2f", s.Type, s.Rate)
	case s.Streams > 0:
		return fmt.Sprintf("%s@%d", s.Type, s.Streams)
	}
	return s.Type
}
