// Package present says how a recorder's sensors stand now: what they show, and how far behind
// they are. Jobs display that and wait on it. No figure comes from it.
package present

import (
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/sensor"
)

// counted leaves out the wall meters that stand beside the devices.
func counted(r *meter.Recorder) []meter.Status { return r.Statuses()[:len(r.Devices())] }

// Power is the devices' draw, for display; ok is false if one is silent.
func Power(r *meter.Recorder) (watts float64, basis sensor.Basis, ok bool) {
	return powerOf(counted(r))
}

// WallPower is the same of the wall meters that stand beside them, if there are any.
func WallPower(r *meter.Recorder) (watts float64, basis sensor.Basis, ok bool) {
	return powerOf(r.Statuses()[len(r.Devices()):])
}

func powerOf(statuses []meter.Status) (watts float64, basis sensor.Basis, ok bool) {
	basis = sensor.Measured
	for _, s := range statuses {
		if s.Dead || len(s.Recent) == 0 {
			return 0, "", false
		}
		first := s.Recent[max(0, len(s.Recent)-10)]
		last := s.Recent[len(s.Recent)-1]
		switch {
		case last.Watts != nil && !draw.TraitsOf(s.Device).Impossible(*last.Watts):
			watts += *last.Watts
		case first.Joules != nil && last.Joules != nil && *last.Joules > *first.Joules:
			watts += (*last.Joules - *first.Joules) / (last.At - first.At).Seconds()
		default:
			return 0, "", false
		}
		basis = basis.Weaker(s.Device.Basis)
	}
	return watts, basis, len(statuses) > 0
}

// States is the latest telemetry of each device that has any.
func States(r *meter.Recorder) (latest []sensor.State) {
	for _, s := range r.Statuses() {
		if !s.State.Empty() {
			latest = append(latest, s.State)
		}
	}
	return latest
}

// Silence is the longest that any device has gone without answering, if only with an old reading.
func Silence(r *meter.Recorder) (longest time.Duration) {
	for _, s := range counted(r) {
		longest = max(longest, s.Silent)
	}
	return longest
}

// Shown is the latest moment that every sensor has shown both sides of.
func Shown(r *meter.Recorder) time.Duration {
	now := r.Now()
	return min(now-max(r.SettledAt(now)-now, Silence(r)), slowShown(r, math.MaxInt64))
}
