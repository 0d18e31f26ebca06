package tally

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file finds a server's cards from their power, where nothing names them. The cards of one
// server rise and fall together, with its requests.

// A card has risen if it drew this much more than at rest: in watts, and as a share of that.
const leastRiseW, leastRiseShare = 10, 0.15

// A following is what the cards' power says of whose they are.
type following struct {
	// shown is false if no work stood out from rest.
	shown bool
	// resting lists the cards that took no part.
	resting []int
	// apart says that the others did not all work for these requests alone.
	apart bool
}

// gpusAmong leaves out the devices that are no cards.
func (t *tally) gpusAmong(devices []int) []int {
	return slices.DeleteFunc(slices.Clone(devices), func(i int) bool { return t.res.Energy.Devices[i].Kind != sensor.GPU })
}

// follow compares the power of some cards, a step at a time, with each other's and with the flights.
func (t *tally) follow(w energy.Window, cards []int, flights []attribution.Flight) (f following) {
	const (
		restingShare = 0.25 // of the highest rise
		tail         = 2 * time.Second
	)
	blur := t.drawing(w, cards).Blur
	steps := int((w.To - w.From) / max(time.Second, 2*blur))
	if steps == 0 {
		return f
	}
	length := (w.To - w.From) / time.Duration(steps)
	busy := make([]bool, steps)
	for _, flight := range flights {
		first := max(0, int((flight.From-blur-w.From)/length))
		last := min(steps-1, int((flight.To+blur+tail-w.From)/length))
		for step := first; step <= last; step++ {
			busy[step] = true
		}
	}
	if !slices.Contains(busy, false) && math.IsNaN(t.idleW(cards)) {
		return f // a card under steady load would look as if it rested
	}

	rises := make([][]float64, len(cards))
	risen := make([]bool, len(cards))
	highest := 0.0
	for i, card := range cards {
		rises[i], risen[i] = t.rises(card, w.From, length, steps)
		highest = max(highest, slices.Max(rises[i]))
	}
	f.shown = slices.Contains(risen, true)
	if !f.shown {
		return f
	}
	var working [][]float64
	for i, card := range cards {
		if !risen[i] && slices.Max(rises[i]) < restingShare*highest {
			f.resting = append(f.resting, card)
		} else {
			working = append(working, rises[i])
		}
	}
	f.apart = workApart(working, busy)
	return f
}

// rises is a card's power above its rest in each step, and whether that ever stands out.
func (t *tally) rises(card int, from, length time.Duration, steps int) (rises []float64, risen bool) {
	trace := []energy.Trace{t.outcomes[card].Trace}
	for range steps {
		rises = append(rises, energy.Drawn(trace, energy.Window{From: from, To: from + length})/length.Seconds())
		from += length
	}
	restW := slices.Min(rises)
	idleW := t.idleW([]int{card})
	if idleW < restW {
		restW = idleW
	}
	for step := range rises {
		rises[step] -= restW
	}
	return rises, slices.Max(rises) > max(leastRiseW, leastRiseShare*restW)
}

// workApart reports whether some cards often worked while others of them rested, or mostly with no request in flight.
func workApart(rises [][]float64, busy []bool) bool {
	const (
		up, down      = 0.5, 0.15 // of a card's highest rise
		often, mostly = 0.1, 0.5
	)
	anyUp := make([]bool, len(busy))
	anyDown := make([]bool, len(busy))
	for _, card := range rises {
		highest := slices.Max(card)
		for step, rise := range card {
			anyUp[step] = anyUp[step] || rise > up*highest
			anyDown[step] = anyDown[step] || rise < down*highest
		}
	}
	var worked, alone, unasked float64
	for step := range busy {
		if !anyUp[step] {
			continue
		}
		worked++
		if anyDown[step] {
			alone++
		}
		if !busy[step] {
			unasked++
		}
	}
	return alone > max(1, often*worked) || unasked > mostly*worked
}
