package sim

import (
	"fmt"
	"math"
	"time"
)

// This file is how the card answers a power limit and a locked clock. It follows sweeps of the limit
// on three workstation cards, one request at a time: down to about 70 % of the power they lose under
// a tenth of their speed, the least energy lies 21 to 32 % lower, and below that it soon rises again.
// Those sweeps record no clocks, so which clock gives which power is plausible and no more.

// The ranges are an H100's.
const (
	leastLimitW            = 200.0
	slowestMHz, fastestMHz = 345, 1980
)

// Settings is what a card's owner may change. Zero leaves one at its default.
type Settings struct {
	PowerLimitW float64
	ClockMHz    int
}

// Govern changes the card's settings, from the next step on.
func (b *Batcher) Govern(s Settings) error {
	switch {
	case s.PowerLimitW != 0 && !(s.PowerLimitW >= leastLimitW && s.PowerLimitW <= powerLimitW):
		return fmt.Errorf("the simulated card takes a power limit from %g to %g W; leave out %g", leastLimitW, powerLimitW, s.PowerLimitW)
	case s.ClockMHz != 0 && (s.ClockMHz < slowestMHz || s.ClockMHz > fastestMHz):
		return fmt.Errorf("the simulated card takes a clock from %d to %d MHz; leave out %d", slowestMHz, fastestMHz, s.ClockMHz)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settings = s
	return nil
}

// Settings is those in force.
func (b *Batcher) Settings() Settings {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.settings
	if s.PowerLimitW == 0 {
		s.PowerLimitW = powerLimitW
	}
	if s.ClockMHz == 0 {
		s.ClockMHz = fastestMHz
	}
	return s
}

// under is the step at the fastest clock that the settings allow. Like a real card, it goes over a
// limit that even its slowest clock cannot keep.
func (p step) under(s Settings) step {
	fast := float64(s.ClockMHz) / fastestMHz
	if p.at(fast).watts <= s.PowerLimitW {
		return p.at(fast)
	}
	slow := float64(slowestMHz) / fastestMHz
	for range 20 {
		middle := (slow + fast) / 2
		if p.at(middle).watts <= s.PowerLimitW {
			slow = middle
		} else {
			fast = middle
		}
	}
	return p.at(slow)
}

// at is the step at a share of the fastest clock. Arithmetic slows with the clock. Reading the
// weights waits on the memory, until the cores are too slow to keep that busy.
func (p step) at(speed float64) step {
	const knee, sharpness = 0.58, 6
	if speed == 1 {
		return p
	}
	reading := math.Pow((1+math.Pow(knee/speed, sharpness))/(1+math.Pow(knee, sharpness)), 1.0/sharpness)
	voltage := 0.8 + 0.2*speed*speed*speed
	weights := decodeStep(0)
	p.speed = speed
	p.effort = 0.2 + 0.8*speed*voltage*voltage
	p.prefill = time.Duration(float64(p.prefill) / speed)
	p.decode = time.Duration(float64(weights)*reading + float64(p.decode-weights)/speed)
	joules := saturatedW*p.prefill.Seconds() + decodeW(p.decoding)*p.decode.Seconds()
	p.watts = idleW + p.effort*(joules/(p.prefill+p.decode).Seconds()-idleW)
	return p
}
