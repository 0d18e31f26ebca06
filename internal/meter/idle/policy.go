package idle

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A Policy says how a run comes by its idle power: it is Known, unless a Check shows otherwise,
// or else it is measured.
type Policy struct {
	// Known is an earlier figure for the same setup, or nil.
	Known Power
	Check Check
	// Rest is waited out before any look, for devices that have just worked.
	Rest time.Duration
	// Length is how long it is measured for. With 0, the run goes without.
	Length time.Duration
	// Measuring, if set, is called when that begins.
	Measuring func()
}

// A Check is a short look at whether a known power still holds. The zero Check trusts it.
type Check struct {
	Length time.Duration
	// Drift is the share by which the power may have moved.
	Drift float64
	// Strict keeps the known power only if the look finds each device within Drift. Otherwise it
	// is kept unless two looks rule out its sum: it may have taken far longer to measure than
	// they do, on a sensor too slow for them.
	Strict bool
}

// Source is where a run's idle power came from.
type Source int

// The sources.
const (
	None     Source = iota // there are no devices, or the policy has no Length
	Trusted                // it was known
	Checked                // it was known, and a check let it stand
	Measured               // it was not known, or no longer held
)

// Establish follows a policy, and puts the outcome in the recorder's journal. The caller keeps
// the devices quiet. It fails only if ctx ends or the recorder stops.
func Establish(ctx context.Context, r *meter.Recorder, p Policy) (Look, Source, error) {
	if p.Known != nil && p.Check.Length == 0 {
		p.Known.Record(r)
		return Look{Power: p.Known}, Trusted, nil
	}
	if p.Length == 0 || !r.HasDevices() {
		return Look{}, None, nil
	}
	if err := r.Sleep(ctx, p.Rest); err != nil {
		return Look{}, None, err
	}
	if p.Known != nil {
		holds, err := p.Check.holds(ctx, r, p.Known)
		if err != nil {
			return Look{}, None, err
		}
		if holds {
			p.Known.Record(r)
			return Look{Power: p.Known}, Checked, nil
		}
	}
	if p.Measuring != nil {
		p.Measuring()
	}
	look, err := lookAhead(ctx, r, p.Length)
	return look, Measured, err
}

func (c Check) holds(ctx context.Context, r *meter.Recorder, known Power) (bool, error) {
	look, err := lookAhead(ctx, r, c.Length)
	if err != nil {
		return false, err
	}
	if c.Strict {
		return slices.EqualFunc(look.Power, known, c.within), nil
	}
	if !c.rulesOut(look, known) {
		return true, nil
	}
	// A card stays high for a while after work, so one look that differs proves nothing.
	if err := r.Sleep(ctx, meter.RestAfterLoad); err != nil {
		return false, err
	}
	look, err = lookAhead(ctx, r, c.Length)
	if err != nil {
		return false, err
	}
	return !c.rulesOut(look, known), nil
}

func (c Check) within(now, known journal.Idle) bool {
	return math.Abs(now.Watts.Value-known.Watts.Value) <= c.Drift*known.Watts.Value
}

func (c Check) rulesOut(look Look, known Power) bool {
	if look.Power == nil {
		return false
	}
	now := look.Power.Sum()
	knownW := known.Sum().Value
	return now.Low > knownW*(1+c.Drift) || now.High < knownW*(1-c.Drift)
}
