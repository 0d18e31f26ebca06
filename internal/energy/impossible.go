package energy

import (
	"fmt"
	"time"
)

const (
	// limitFactor is how many times its limit a card cannot draw. A spike can reach twice.
	limitFactor = 3
	// No card draws socketWatts. No lone reading of a meter is both over it, and loneFactor
	// times its neighbours.
	socketWatts, loneFactor = 10_000, 20
	// allBits is what a 16-bit register shows when it has no value.
	allBits = 65535
)

// ceilingW is the most that the device can draw, or 0 if nothing says.
func (t Traits) ceilingW() float64 {
	switch {
	case t.LimitW > 0:
		return limitFactor * t.LimitW
	case t.Sensing != "":
		return socketWatts
	}
	return 0
}

// Impossible reports whether a power reading cannot be true, and so is no measurement.
func (t Traits) Impossible(watts float64) bool {
	return watts == allBits || t.ceilingW() > 0 && watts > t.ceilingW()
}

// possiblePower is the power samples that can be true.
type possiblePower struct {
	samples []Sample
	// resumed has the times of those that follow one that was left out.
	resumed map[time.Duration]bool
	// refusal says what was left out, and is "" if nothing was.
	refusal string
}

func withoutImpossible(samples []Sample, traits Traits) possiblePower {
	p := possiblePower{samples: make([]Sample, 0, len(samples)), resumed: map[time.Duration]bool{}}
	firstOut := -1 // of those since the last that was kept
	for i, s := range samples {
		inner := i > 0 && i+1 < len(samples)
		lone := inner && s.Value > max(socketWatts, loneFactor*max(samples[i-1].Value, samples[i+1].Value))
		if lone || traits.Impossible(s.Value) {
			if firstOut < 0 {
				firstOut = i
				p.refusal = traits.refusalOf(s.Value)
			}
			continue
		}
		if firstOut >= 0 {
			s.Since = samples[firstOut].Since
			p.resumed[s.At] = true
			firstOut = -1
		}
		p.samples = append(p.samples, s)
	}
	return p
}

func (t Traits) refusalOf(watts float64) string {
	if t.LimitW > 0 {
		return fmt.Sprintf("it read %.0f W, which a card with a limit of %.0f W cannot draw", watts, t.LimitW)
	}
	return fmt.Sprintf("it read %.0f W, which it cannot have drawn", watts)
}
