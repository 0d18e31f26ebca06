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

// doubts is the warnings of a recording that go on to its estimates. Each completes "Some of the
// profile's rows".
func doubts() [][2]string {
	const covered, uncovered = ". The interval is wider for that", ". The interval does not cover that"
	return [][2]string{
		{"idle_moved", "were recorded when idle power was not what the file said, and may be shifted" + uncovered},
		{"idle_loose", "rest on an idle power that was known only loosely, and may be shifted"},
		{"near_idle", "drew no more than idle power may be, and may be only noise"},
		{"runs_unresolved", "are missing, as their runs were too short for the sensor" + uncovered},
		{"equal_share", "come from a run that could not tell prefill from decode, which may understate long prompts" + covered},
		{"sensor_conflict", "were recorded while the sensor's counter and its power disagreed" + uncovered},
		{"device_shared", "were recorded while another process was on the card" + uncovered},
		{cpumodel.HostBusy, "were recorded while other programs kept the CPUs busy, and may include their work" + uncovered},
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
func IdleDoubt(idleW energy.Estimate, seconds, joules float64) []notice.Notice {
	const slack = 0.1
	switch doubt := max(idleW.High-idleW.Value, idleW.Value-idleW.Low) * seconds; {
	case joules <= doubt:
		return []notice.Notice{{Code: "near_idle", Message: "The runs drew no more than idle power may be, so their rows may be only noise. " +
			"Check that the devices counted do the work, and give the task more of it."}}
	case doubt > slack*joules:
		return []notice.Notice{{Code: "idle_loose", Message: fmt.Sprintf("Idle power is known only as %.3g to %.3g W, which may shift these rows by %.0f %%. "+
			"Estimates' intervals are wider for that; measure idle power for longer, on a quiet machine.", idleW.Low, idleW.High, 100*doubt/joules)}}
	}
	return nil
}

// BusyDoubt is the warning, if any, that the devices' idle power shows other programs at work.
func BusyDoubt(devices []sensor.Device, idleW energy.Estimate) []notice.Notice {
	if len(devices) == 1 { // a sum does not tell the CPUs' part
		if message := cpumodel.Busy(devices[0], idleW.Value); message != "" {
			return []notice.Notice{{Code: cpumodel.HostBusy, Message: message}}
		}
	}
	return nil
}

// Doubt marks a new profile's recording with those of its warnings that bear on estimates.
func (p *Profile) Doubt(warnings []notice.Notice) {
	for _, d := range doubts() {
		if slices.ContainsFunc(warnings, func(w notice.Notice) bool { return w.Code == d[0] }) {
			p.Recordings[0].Doubts = append(p.Recordings[0].Doubts, d[0])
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
		if slices.Contains(r.Doubts, "equal_share") {
			share = math.Hypot(share, equalShareError)
		}
		sum += share * float64(len(r.Rows))
		rows += float64(len(r.Rows))
	}
	return sum / rows
}

func (e *Estimator) warnOfDoubts(p *Profile) {
	// Live traffic makes a recording every few seconds, and a few of those are always in doubt.
	const liveShare = 0.1
	live := p.Setup.Method == Live
	for _, d := range doubts() {
		rows := 0
		for _, r := range p.Recordings {
			if slices.Contains(r.Doubts, d[0]) {
				rows += len(r.Rows)
			}
		}
		switch share := float64(rows) / float64(e.rows); {
		case live && share >= liveShare:
			e.warn(d[0], "%.0f %% of the profile's rows %s. Use wattmark record on a quiet machine.", 100*share, d[1])
		case !live && rows > 0:
			e.warn(d[0], "Some of the profile's rows %s. Record it again with --reset.", d[1])
		}
	}
	if live && e.rows >= MinRows && e.rows < AmpleRows {
		e.warn("few_rows", "The profile has only %d requests so far, too few to show how they scatter. Trust its interval from %d on.", e.rows, AmpleRows)
	}
}
