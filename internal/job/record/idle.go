package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// IdlePlan is how long idle power is looked at: Batches times Repetitions intervals.
type IdlePlan struct {
	Interval             time.Duration
	Batches, Repetitions int
}

// DefaultIdlePlan takes half a minute.
func DefaultIdlePlan() IdlePlan { return IdlePlan{2 * time.Second, 5, 3} }

// Check refuses a plan that cannot be followed.
func (p IdlePlan) Check() error {
	if p.Interval <= 0 || p.Interval > time.Hour {
		return fmt.Errorf("an interval of %s cannot be measured; give one above 0, and up to an hour", p.Interval)
	}
	return CheckBatches(p.Batches, p.Repetitions)
}

// CheckBatches bounds the two, and so their product.
func CheckBatches(batches, repetitions int) error {
	if min(batches, repetitions) < 1 || float64(batches)*float64(repetitions) > estimate.MaxRows {
		return fmt.Errorf("batches times repetitions is %d × %d, which cannot be run; give 1 or more of each, and up to %d in all", batches, repetitions, estimate.MaxRows)
	}
	return nil
}

// IdleOutcome is idle power, as idle --json prints it.
type IdleOutcome struct {
	Format   string            `json:"format"`
	File     string            `json:"file"`
	IdleW    result.Figure     `json:"idle_w"`
	Basis    sensor.Basis      `json:"basis"`
	Devices  []estimate.Device `json:"devices"`
	Warnings notice.List       `json:"warnings"`
}

// Idle measures idle power and keeps it in the file. It takes the least of each batch's
// intervals, so that other programs' spikes drop out, and the mean of those.
// progress is told of each batch in a line of text.
func Idle(ctx context.Context, live *meter.Live, file string, p IdlePlan, progress func(string)) (*IdleOutcome, error) {
	if err := p.Check(); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if _, err := estimate.Writable(ctx, file); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	setup := estimate.SetupOf(live.Devices())
	var least []energy.Estimate
	for batch := range p.Batches {
		watts, err := quietest(ctx, live, p)
		if err != nil {
			return nil, err
		}
		least = append(least, watts)
		progress(fmt.Sprintf("Batch %d of %d: %.4g W (%s)", batch+1, p.Batches, watts.Value, setup.Basis))
	}
	idle := mean(least)
	_, err := estimate.Update(ctx, file, func(b *estimate.Book) error {
		b.SetIdle(estimate.NewIdle(live.Devices(), idle))
		return nil
	})
	if err != nil {
		return nil, err
	}
	o := &IdleOutcome{Format: "wattmark.idle/1", File: file, IdleW: result.Known(idle), Basis: setup.Basis, Devices: setup.Devices, Warnings: notice.List{}}
	for _, n := range live.Notes() {
		o.Warnings = append(o.Warnings, n)
	}
	o.Warnings = append(o.Warnings, estimate.BusyDoubt(live.Devices(), idle)...)
	const unsteady = 0.1
	if idle.High-idle.Value > unsteady*idle.Value {
		o.Warnings.Add(notice.BaselineUnsteady, "Idle power is known only loosely. Stop other work on these devices, or lengthen the interval.")
	}
	return o, nil
}

func quietest(ctx context.Context, live *meter.Live, p IdlePlan) (energy.Estimate, error) {
	var least *energy.Estimate
	var reason string
	for range p.Repetitions {
		watts, err := live.Idle(ctx, p.Interval)
		if err != nil {
			return energy.Estimate{}, err
		}
		if e := watts.Estimate; e != nil && (least == nil || e.Value < least.Value) {
			least = e
		}
		reason = cmp.Or(watts.Reason, reason)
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
