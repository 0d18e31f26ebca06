package experiment

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file ends a warm-up once the cards have reached a steady state.

// A moment is what the cards showed at one look.
type moment struct {
	watts, celsius float64 // the sum, and the hottest
	throttled      bool    // by heat or a fault; at full load a power limit is the steady state
}

// look is not ok if a device is silent.
func look(recorder *meter.Recorder) (m moment, ok bool) {
	m.watts, _, ok = present.Power(recorder)
	for _, s := range present.States(recorder) {
		m.celsius = max(m.celsius, s.Metrics[sensor.Temperature])
		m.throttled = m.throttled || slices.ContainsFunc(s.Throttle, func(reason string) bool {
			return reason == sensor.ThrottleThermal || reason == sensor.ThrottleHardware || reason == sensor.ThrottleBrake
		})
	}
	return m, ok
}

// awaitSteady watches two stretches of equal length, until the second is like the first.
func (r *run) awaitSteady(timed, run context.Context) {
	const looks = 30 // in each
	every := min(time.Second, duration(r.Config.Warmup.Seconds)/(6*looks))
	var seen []moment
	unsteady := "no sensor showed the cards' power"
	for taken := 1; meter.Sleep(timed, every) == nil; taken++ {
		m, ok := look(r.meter.Recorder)
		if !r.meter.HasDevices() && taken == 2*looks {
			break
		}
		if !ok {
			continue
		}
		if len(seen) == 0 {
			unsteady = "it was too short to tell; raise server.warmup.timeout_seconds"
		}
		seen = append(seen[max(0, len(seen)+1-2*looks):], m)
		if len(seen) == 2*looks {
			unsteady = whyUnsteady(seen[:looks], seen[looks:])
			if unsteady == "" {
				return
			}
		}
	}
	if run.Err() == nil {
		r.meter.Warn(runcode.NotSteady, "Warm-up ended before the cards were seen to be steady: %s.", unsteady)
	}
}

func whyUnsteady(before, after []moment) string {
	const levelShare, settledCelsius = 0.03, 1
	describe := func(moments []moment, of func(moment) float64) *stats.Summary {
		values := make([]float64, len(moments))
		for i, m := range moments {
			values[i] = of(m)
		}
		return stats.Summarize(values)
	}
	watts := func(m moment) float64 { return m.watts }
	celsius := func(m moment) float64 { return m.celsius }
	a := describe(before, watts)
	b := describe(after, watts)
	// Random arrivals move power by themselves, so the later spread is allowed for.
	noise := 2 * b.Std * math.Sqrt(2/float64(b.Count))
	switch {
	case slices.ContainsFunc(after, func(m moment) bool { return m.throttled }):
		return "a card was throttled by heat or its supply"
	case math.Abs(b.Avg-a.Avg) > levelShare*b.Avg+noise:
		return "their power was still changing"
	case math.Abs(describe(after, celsius).Avg-describe(before, celsius).Avg) > settledCelsius:
		return "their temperature was still changing"
	}
	return ""
}
