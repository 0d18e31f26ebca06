package capacity

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// Traffic is the requests that are played. A day repeats them.
type Traffic struct {
	Requests int `json:"requests"`
	// Seconds is from the first arrival to when the next round's would come.
	Seconds      float64 `json:"seconds"`
	PerSecond    float64 `json:"per_second"`
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`

	arrivals []estimate.Flight
	warnings notice.List
}

// NewTraffic takes two or more arrivals, in order.
func NewTraffic(arrivals []estimate.Flight) Traffic {
	n := len(arrivals)
	t := Traffic{Requests: n, arrivals: arrivals}
	t.Seconds = (arrivals[n-1].StartS - arrivals[0].StartS) * float64(n) / float64(n-1)
	t.PerSecond = float64(n) / t.Seconds
	for _, f := range arrivals {
		t.InputTokens += int(f.Input)
		t.OutputTokens += int(f.Output)
	}
	return t
}

// FromTrace is a trace's arrivals, at so many times their speed. It keeps those of every model,
// so that profiles of different ones meet the same traffic.
func FromTrace(ctx context.Context, trace *source.Trace, speed float64) (Traffic, error) {
	starts, _, err := trace.ReadTimes()
	if err != nil {
		return Traffic{}, err
	}
	if !starts {
		return Traffic{}, loads.NoArrivals(trace)
	}
	var arrivals []estimate.Flight
	var model string
	var warnings notice.List
	err = trace.Each(ctx, func(task source.Task) (err error) {
		if model == "" {
			model = strings.Clone(task.Model)
		}
		if len(warnings) == 0 && task.Model != "" && !estimate.SameModel(task.Model, model) {
			warnings.Add(runcode.OtherModels, "The trace names several models, such as %.80q and %.80q. All its requests go to each profile's.", model, task.Model)
		}
		arrivals, err = loads.Collect(arrivals, task, trace)
		return err
	})
	if err != nil {
		return Traffic{}, err
	}
	loads.Order(arrivals)
	if len(arrivals) == 0 || arrivals[0].StartS == arrivals[len(arrivals)-1].StartS {
		return Traffic{}, fmt.Errorf("%s has no two requests that came at different times, so it has no rate; give a longer trace", trace.Path())
	}
	loads.Hasten(arrivals, speed)
	t := NewTraffic(arrivals)
	t.warnings = warnings
	return t, nil
}

// AtRate is Poisson arrivals of one size: always the same ones, and enough for a steady state and its tail.
func AtRate(perSecond float64, size estimate.Size) Traffic {
	const seconds, fewest, most = 600, 20_000, 1_000_000
	random := rand.New(rand.NewPCG(1, 1))
	arrivals := make([]estimate.Flight, int(min(max(seconds*perSecond, fewest), most)))
	var at float64
	for i := range arrivals {
		arrivals[i] = estimate.Flight{StartS: at, Input: int32(size.Input), Output: int32(size.Output)}
		at += random.ExpFloat64()
	}
	loads.Hasten(arrivals, perSecond/NewTraffic(arrivals).PerSecond)
	return NewTraffic(arrivals)
}
