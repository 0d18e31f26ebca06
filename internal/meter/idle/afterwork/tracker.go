package afterwork

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A Tracker learns idle power from the quiet between other people's work. The median of the last
// three looks stands, so that one in which something else used the devices does not.
type Tracker struct {
	// Length is the quiet that a look needs.
	Length time.Duration

	latest   []idle.Power
	lookedTo time.Time
	// worked says that the devices have worked, and warm that the looks were taken since.
	worked, warm bool
}

// Power is the figure that stands, or nil if there is none yet.
func (t *Tracker) Power() idle.Power {
	if len(t.latest) == 0 {
		return nil
	}
	sorted := slices.SortedFunc(slices.Values(t.latest), func(a, b idle.Power) int { return cmp.Compare(a.Sum().Value, b.Sum().Value) })
	return sorted[(len(sorted)-1)/2]
}

// Observe is told of a quiet span, whose readings are kept by a mark. It looks at the end of it,
// if enough has not been looked at, and reports whether it learnt anything. The figure that then
// stands is recorded.
func (t *Tracker) Observe(r *meter.Recorder, quiet journal.Span) bool {
	quiet.From = max(quiet.From, quiet.To-2*t.Length, r.At(t.lookedTo))
	if quiet.To-quiet.From < t.Length {
		return false
	}
	t.lookedTo = r.Time(quiet.To)
	look := idle.LookBack(r, quiet)
	if look.Power == nil || look.Unsteady {
		return false
	}
	if t.worked && !t.warm {
		t.latest = nil
		t.warm = true
	}
	const kept = 3
	t.latest = append(t.latest, look.Power)
	t.latest = t.latest[max(0, len(t.latest)-kept):]
	t.Power().Record(r)
	return true
}

// Worked is told that the devices have done some work. Idle power may rise with the first, so the
// next look replaces all those before.
func (t *Tracker) Worked() { t.worked = true }

// Forget drops what was learnt, for devices that are no longer the same.
func (t *Tracker) Forget() { *t = Tracker{Length: t.Length, lookedTo: t.lookedTo} }
