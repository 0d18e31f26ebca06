package capacity

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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

	// arrivals holds so many rounds of the requests.
	arrivals []estimate.Flight
	rounds   int
	warnings notice.List
}

const (
	// steadyS is long enough for queues to settle.
	steadyS = 600
	// mostPlayed bounds the time and memory that go to traffic which is made up or repeated.
	mostPlayed = 1_000_000
)

// NewTraffic takes two or more arrivals, in order.
func NewTraffic(arrivals []estimate.Flight) Traffic {
	n := len(arrivals)
	t := Traffic{Requests: n, arrivals: arrivals, rounds: 1}
	t.Seconds = (arrivals[n-1].StartS - arrivals[0].StartS) * float64(n) / float64(n-1)
	t.PerSecond = float64(n) / t.Seconds
	for _, f := range arrivals {
		t.InputTokens += int(f.Input)
		t.OutputTokens += int(f.Output)
	}
	return t
}

// repeated plays one round several times over, so that each meets the queue that the last one left.
func (t Traffic) repeated() Traffic {
	const fewestRounds = 4
	wanted := math.Ceil(min(max(steadyS/t.Seconds, fewestRounds), daySeconds/t.Seconds))
	t.rounds = int(min(wanted, float64(mostPlayed/t.Requests)))
	if t.rounds <= 1 {
		t.rounds = 1
		return t
	}
	t.arrivals = slices.Repeat(t.arrivals, t.rounds)
	for i := range t.arrivals {
		t.arrivals[i].StartS += float64(i/t.Requests) * t.Seconds
	}
	return t
}

// playedS is how long all the rounds take to come.
func (t Traffic) playedS() float64 { return float64(t.rounds) * t.Seconds }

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
	t := NewTraffic(arrivals).repeated()
	t.warnings = warnings
	return t, nil
}

// AtRate is Poisson arrivals of one size: always the same ones, and enough for a steady state and its tail.
func AtRate(perSecond float64, size estimate.Size) Traffic {
	const fewest = 20_000
	random := rand.New(rand.NewPCG(1, 1))
	arrivals := make([]estimate.Flight, int(min(max(steadyS*perSecond, fewest), mostPlayed)))
	var at float64
	for i := range arrivals {
		arrivals[i] = estimate.Flight{StartS: at, Input: int32(size.Input), Output: int32(size.Output)}
		at += random.ExpFloat64()
	}
	loads.Hasten(arrivals, perSecond/NewTraffic(arrivals).PerSecond)
	return NewTraffic(arrivals)
}
