package sim

import (
	"math"
	"time"
)

// Habits are ways in which real cards are reported to differ from the plain simulated one.
// The zero value has none. A long lag and a slow exporter are in Sensor and Options.
type Habits struct {
	// These two change what the card draws.
	Fall      time.Duration // the time constant with which power falls
	IdleRiseW float64       // how much higher it idles once it has worked

	// The rest change only what its sensor shows.
	CounterStepJ float64 // the counter moves in whole steps of this size
	CounterLoss  float64 // the share of the energy that it misses; if negative, it runs high
	// ReadLoss is the time whose energy the counter loses at each read of it or of instant power.
	ReadLoss time.Duration
	// StepBackJ is how far the counter falls back, for good, every StepBackEvery.
	StepBackJ float64
	// GlitchEvery is how many updates pass between two that show GlitchW.
	GlitchEvery int
}

const (
	// StepBackEvery is the time between a counter's steps back.
	StepBackEvery = 7 * time.Second
	// GlitchW is a 16-bit register with every bit set.
	GlitchW = 65535
)

// SetHabits gives the card its habits. Call it before the card is used.
func (c *Card) SetHabits(h Habits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.habits = h
}

// Disturb costs the counter one ReadLoss, which shows from its next update. Whatever stands in
// for a driver calls it at each read of the counter or of instant power. Exported does not need it.
func (c *Card) Disturb() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.epoch)
	update := c.updateAt(now)
	c.lost.shownJ = c.lost.at(update)
	c.lost.update = update
	c.lost.allJ += c.joulesAt(now) - c.joulesAt(now-c.habits.ReadLoss)
}

// A loss is what reads have cost the counter: shownJ up to an update, and allJ after it.
type loss struct {
	update       int
	shownJ, allJ float64
}

func (l loss) at(update int) float64 {
	if update > l.update {
		return l.allJ
	}
	return l.shownJ
}

// counter is what the counter shows at an update. An exporter that reads it every refresh, if that
// is not 0, disturbs it each time.
func (c *Card) counter(update int, refresh time.Duration) float64 {
	h := c.habits
	at := c.describes(update)
	kept := 1 - h.CounterLoss
	if refresh > 0 {
		kept *= max(0, 1-h.ReadLoss.Seconds()/refresh.Seconds())
	}
	joules := c.bootJ + kept*(c.joulesAt(at)+c.driftJ) - c.lost.at(update)
	joules -= h.StepBackJ * float64(at/StepBackEvery)
	if h.CounterStepJ > 0 {
		return h.CounterStepJ * math.Floor(joules/h.CounterStepJ)
	}
	return joules
}
