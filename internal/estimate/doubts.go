package estimate

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
)

// A doubt is a warning of a recording that goes on to its estimates.
type doubt struct {
	code notice.Code
	// clause completes "Some of the profile's rows".
	clause string
}

func doubts() []doubt {
	const covered, uncovered = ". The interval is wider for that", ". The interval does not cover that"
	return []doubt{
		{notice.IdleMoved, "were recorded when idle power was not what the file said, and may be shifted" + uncovered},
		{notice.IdleLoose, "rest on an idle power that was known only loosely, and may be shifted"},
		{notice.NearIdle, "drew no more than idle power may be, and may be only noise"},
		{notice.RunsUnresolved, "are missing, as their runs were too short for the sensor" + uncovered},
		{notice.EqualShare, "come from a run that could not tell prefill from decode, which may understate long prompts" + covered},
		{notice.SensorConflict, "were recorded while the sensor's counter and its power disagreed" + uncovered},
		{notice.DeviceShared, "were recorded while another process was on the card" + uncovered},
		{notice.HostBusy, "were recorded while other programs kept the CPUs busy, and may include their work" + uncovered},
	}
}

// mostIdleError bounds the share for rows that come to next to nothing.
const mostIdleError = 100

// AllowForIdle notes in a new profile's recording how far an error in idle power may have shifted
// its rows, which drew so many joules above that over so many seconds.
func (p *Profile) AllowForIdle(idleW energy.Estimate, seconds, joules float64) {
	shift := max(idleW.High-idleW.Value, idleW.Value-idleW.Low) * seconds
	if shift > 0 {
		p.Recordings[0].IdleError = min(shift/math.Abs(joules), mostIdleError)
	}
}

// IdleDoubt is the warning, if any, for rows of so many joules above an idle power, over so many
// seconds. An error in idle power shifts all rows alike, which no fit can see.
func IdleDoubt(idleW energy.Estimate, seconds, joules float64) notice.List {
	const slack = 0.1
	doubt := max(idleW.High-idleW.Value, idleW.Value-idleW.Low) * seconds
	switch {
	case joules <= doubt:
		return notice.List{{Code: notice.NearIdle, Message: "The runs drew no more than idle power may be, so their rows may be only noise. " +
			"Check that the devices counted do the work, and give the task more of it."}}
	case doubt > slack*joules:
		return notice.List{{Code: notice.IdleLoose, Message: fmt.Sprintf("Idle power is known only as %.3g to %.3g W, which may shift these rows by %.0f %%. "+
			"Estimates' intervals are wider for that; measure idle power for longer, on a quiet machine.", idleW.Low, idleW.High, 100*doubt/joules)}}
	}
	return nil
}

// BusyDoubt is the warning, if any, that the devices' idle power shows other programs at work.
func BusyDoubt(devices []sensor.Device, idleW energy.Estimate) notice.List {
	if len(devices) == 1 { // a sum does not tell the CPUs' part
		message := cpumodel.Busy(devices[0], idleW.Value)
		if message != "" {
			return notice.List{{Code: notice.HostBusy, Message: message}}
		}
	}
	return nil
}

// Doubt marks a new profile's recording with those of its warnings that bear on estimates.
func (p *Profile) Doubt(warnings notice.List) {
	for _, d := range doubts() {
		if warnings.Has(d.code) {
			p.Recordings[0].Doubts = append(p.Recordings[0].Doubts, d.code)
		}
	}
}

// commonError is the mean over the rows of the share by which their recording may be off as a whole.
func (p *Profile) commonError() float64 {
	// Equal shares have been this far from the simulator's truth in one request of ten.
	const equalShareError = 0.3
	var sum, rows float64
	for _, r := range p.Recordings {
		share := r.IdleError
		if slices.Contains(r.Doubts, notice.EqualShare) {
			share = math.Hypot(share, equalShareError)
		}
		sum += share * float64(len(r.Rows))
		rows += float64(len(r.Rows))
	}
	return sum / rows
}

// Doubts is the warnings of its recordings that estimates repeat.
func (p *Profile) Doubts() (warnings notice.List) {
	// Live traffic makes a recording every few seconds, and a few of those are always in doubt.
	const liveShare = 0.1
	all := len(p.Rows())
	live := p.Setup.Method == Live
	for _, d := range doubts() {
		rows := 0
		for _, r := range p.Recordings {
			if slices.Contains(r.Doubts, d.code) {
				rows += len(r.Rows)
			}
		}
		share := float64(rows) / float64(all)
		switch {
		case live && share >= liveShare:
			warnings.Add(d.code, "%.0f %% of the profile's rows %s. Use wattmark record on a quiet machine.", 100*share, d.clause)
		case !live && rows > 0:
			warnings.Add(d.code, "Some of the profile's rows %s. Record it again with wattmark record --reset.", d.clause)
		}
	}
	if live && all >= MinRows && all < AmpleRows {
		warnings.Add(notice.FewRows, "The profile has only %d requests so far, too few to show how they scatter. Trust its interval from %d on.", all, AmpleRows)
	}
	return warnings
}
