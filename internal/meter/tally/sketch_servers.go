package tally

import (
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
)

// sketchServers gives each timeline the sum of the servers' requests, and the fullest of their caches.
func (t *tally) sketchServers(timelines []*sketch.Timeline) error {
	return t.log.Served.Each(func(s journal.Served) error {
		if s.Page == nil {
			return nil
		}
		for _, line := range timelines {
			spreadGauges(line, t.since(s.From), t.since(s.To), s.Page.Gauges)
			markPreemption(line, t.since(s.To), s.Preemptions)
		}
		return nil
	})
}

// spreadGauges gives a read's values to each step whose middle lies in its span.
func spreadGauges(line *sketch.Timeline, from, to float64, gauges map[journal.Gauge]float64) {
	stepAfter := func(at float64) int {
		steps := math.Round((at - line.From) / (line.To - line.From) * gaugeSteps)
		return int(min(max(steps, 0), gaugeSteps))
	}
	if line.Server == nil {
		line.Server = map[journal.Gauge][]float64{}
	}
	for gauge, value := range gauges {
		if line.Server[gauge] == nil {
			line.Server[gauge] = slices.Repeat([]float64{math.NaN()}, gaugeSteps)
		}
		steps := line.Server[gauge]
		for i := stepAfter(from); i < stepAfter(to); i++ {
			switch {
			case math.IsNaN(steps[i]):
				steps[i] = value
			case gauge == journal.CacheUsed:
				steps[i] = max(steps[i], value)
			default:
				steps[i] += value
			}
		}
	}
}

// markPreemption keeps at most one mark for each step.
func markPreemption(line *sketch.Timeline, at float64, preemptions int) {
	if preemptions == 0 || at < line.From || at > line.To {
		return
	}
	marks := line.Preempted
	if len(marks) == 0 || at-marks[len(marks)-1] >= (line.To-line.From)/gaugeSteps {
		line.Preempted = append(line.Preempted, at)
	}
}
