package idle

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/stats"
)

// A Survey is Batches times Repetitions looks of an Interval each. It takes the least of each
// batch, so that other programs' spikes drop out, and the mean of those.
type Survey struct {
	Interval             time.Duration
	Batches, Repetitions int
}

// DefaultSurvey takes half a minute.
func DefaultSurvey() Survey { return Survey{Interval: 2 * time.Second, Batches: 5, Repetitions: 3} }

// Run returns the watts of all the devices, which the caller keeps quiet. It tells onBatch of each
// batch, counted from 1.
func (s Survey) Run(ctx context.Context, r *meter.Recorder, onBatch func(batch int, watts float64)) (energy.Estimate, error) {
	var batches []energy.Estimate
	for range s.Batches {
		watts, err := s.quietest(ctx, r)
		if err != nil {
			return energy.Estimate{}, err
		}
		batches = append(batches, watts)
		onBatch(len(batches), watts.Value)
	}
	return mean(batches), nil
}

func (s Survey) quietest(ctx context.Context, r *meter.Recorder) (energy.Estimate, error) {
	var least *energy.Estimate
	var reason string
	for range s.Repetitions {
		look, err := lookAhead(ctx, r, s.Interval)
		if err != nil {
			return energy.Estimate{}, err
		}
		if look.Power == nil {
			reason = look.Reason
			continue
		}
		watts := look.Power.Sum()
		if least == nil || watts.Value < least.Value {
			least = &watts
		}
	}
	if least == nil {
		return energy.Estimate{}, errors.New(reason)
	}
	return *least, nil
}

// mean has the spread between the batches for its interval, or their own doubt if that is more.
func mean(batches []energy.Estimate) energy.Estimate {
	n := float64(len(batches))
	var values []float64
	var watts, margin float64
	for _, b := range batches {
		values = append(values, b.Value)
		watts += b.Value / n
		margin = math.Hypot(margin, (b.High-b.Value)/n)
	}
	if n > 1 {
		margin = max(margin, stats.MeanMargin(values))
	}
	return energy.Estimate{Value: watts, Low: max(0, watts-margin), High: watts + margin}
}
