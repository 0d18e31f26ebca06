// Package idle finds what the devices draw at rest. Every figure comes from a look at a quiet
// stretch of a recorder's readings. A run that can keep the devices quiet calls Establish before
// its work, and a Survey takes many looks for a figure that is to be kept. Package afterwork has
// the looks that follow work.
package idle

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// UsualLength is how long a look takes, where the user has not said.
const UsualLength = 3 * time.Second

// Power is each device's idle power.
type Power []journal.Idle

// Of is the idle power of those of a result's devices that have one.
func Of(e figures.Energy) (p Power) {
	for _, d := range e.Devices {
		if watts := d.IdleW.Estimate; watts != nil {
			p = append(p, journal.Idle{Device: d.ID, Watts: *watts})
		}
	}
	return p
}

// Sum is the watts of all the devices, of which there must be one or more.
func (p Power) Sum() energy.Estimate {
	sum := figures.Known(p[0].Watts)
	for _, d := range p[1:] {
		sum = sum.Plus(figures.Known(d.Watts))
	}
	return *sum.Estimate
}

// Record puts it in a journal, where it takes the place of a baseline.
func (p Power) Record(r *meter.Recorder) {
	for _, d := range p {
		r.Record(journal.Record{Idle: &d})
	}
}

// A Look is what one quiet stretch showed.
type Look struct {
	// Power is nil unless every device has a figure, and Reason then says why.
	Power  Power
	Reason string
	// Unsteady says that a device's power is known only loosely.
	Unsteady bool
	// Busy says that a device was at work.
	Busy bool
}

// LookBack looks at a stretch that has passed, and whose readings are kept by a mark.
func LookBack(r *meter.Recorder, span journal.Span) Look {
	res := r.Measure(span.From, journal.Record{Baseline: &span})
	look := Look{Reason: res.Energy.IdleW.Reason}
	look.Unsteady = res.Warnings.Has(notice.BaselineUnsteady)
	look.Busy = res.Warnings.Has(notice.BaselineBusy)
	if res.Energy.IdleW.Estimate != nil {
		look.Power = Of(res.Energy)
	}
	return look
}

// lookAhead looks at the time from now on, which becomes the journal's baseline. The caller keeps
// the devices quiet.
func lookAhead(ctx context.Context, r *meter.Recorder, length time.Duration) (Look, error) {
	from := r.Mark()
	defer from.Release()
	if err := r.Sleep(ctx, length); err != nil {
		return Look{}, err
	}
	span := journal.Span{From: from.At, To: r.Now()}
	r.Record(journal.Record{Baseline: &span})
	return LookBack(r, span), nil
}
