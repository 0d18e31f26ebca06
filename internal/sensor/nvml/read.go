//go:build linux && cgo

package nvml

import (
	"context"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file reads all the cards within one of their updates, though one card's two calls have
// taken 17 ms.

// slowRound is the time for all cards past which they are better read at once. Below it, waking
// a thread for each would cost more than the calls.
const slowRound = 20 * time.Millisecond

// Prepare learns how the driver takes calls, and tries each card's counter.
func (s *source) Prepare(ctx context.Context, devices []int) (notes notice.List) {
	s.queues = s.driverQueues(devices)
	losses := make([]*loss, len(devices))
	s.eachCard(devices, !s.queues, func(i int, c *card) {
		if c.hasCounter {
			losses[i] = tryCounter(ctx, c.read)
		}
	})
	for i, l := range losses {
		if l == nil {
			continue
		}
		device := &s.devices[devices[i]]
		s.cards[devices[i]].spareCounter(device)
		notes.Add(notice.CounterLosesEnergy, "The energy counter of %s cannot be relied on when it is polled: it ran at %.0f W, and at %.0f W unread. "+
			"It is left alone, and power is integrated instead.", device.Label(), l.polledW, l.unreadW)
	}
	return notes
}

// driverQueues reports whether calls are slow, and no quicker for being made at once. A busy
// host only adds time, so the quickest of a few rounds counts.
func (s *source) driverQueues(devices []int) bool {
	quickest := func(atOnce bool, enough time.Duration) time.Duration {
		least := time.Hour
		for round := 0; round < 3 && least > enough; round++ {
			began := time.Now()
			s.eachCard(devices, atOnce, func(_ int, c *card) { c.read() })
			least = min(least, time.Since(began))
		}
		return least
	}
	if len(devices) < 2 {
		return false
	}
	inTurn := quickest(false, slowRound)
	enough := inTurn * 3 / 4
	return inTurn > slowRound && quickest(true, enough) > enough
}

// eachCard returns the sum of the times that the cards took.
func (s *source) eachCard(devices []int, atOnce bool, do func(i int, c *card)) (total time.Duration) {
	var adding sync.Mutex
	var running sync.WaitGroup
	for i, d := range devices {
		timed := func() {
			began := time.Now()
			do(i, &s.cards[d])
			adding.Lock()
			defer adding.Unlock()
			total += time.Since(began)
		}
		if atOnce {
			running.Go(timed)
		} else {
			timed()
		}
	}
	running.Wait()
	return total
}

func (s *source) Read(_ context.Context, devices []int) []sensor.Reading {
	readings := make([]sensor.Reading, len(devices))
	if !s.queues {
		s.lastRound = s.eachCard(devices, s.lastRound > slowRound, func(i int, c *card) { readings[i] = c.read() })
		return readings
	}
	// Power only checks a counter, so the cards take turns at the time that the counters leave.
	began := time.Now()
	s.eachCard(devices, false, func(i int, c *card) {
		readings[i].Joules = c.joules()
		if readings[i].Joules == nil {
			readings[i] = c.withPower(readings[i])
		}
	})
	for range devices {
		s.turn = (s.turn + 1) % len(devices)
		if readings[s.turn].Joules != nil {
			readings[s.turn] = s.cards[devices[s.turn]].withPower(readings[s.turn])
		}
		if time.Since(began) > counterInterval {
			break
		}
	}
	return readings
}
