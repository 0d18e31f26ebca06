package importer

import (
	"fmt"
	"time"
)

// This file gives rows that do not name their device to the devices in turn.

// A roundSplitter hands rows to devices by their place in a round.
type roundSplitter struct {
	rhythm
	counter roundCounter
	give    func(turn int, e entry) error
	round   []entry
	dropped int // rows of rounds that lacked some, so that whose they are is unknown
}

func newRoundSplitter(r rhythm, give func(turn int, e entry) error) *roundSplitter {
	return &roundSplitter{rhythm: r, give: give, counter: roundCounter{devices: r.devices, pause: r.pause}}
}

func (s *roundSplitter) add(e entry) error {
	if s.devices == 1 {
		return s.give(0, e)
	}
	if s.endsRound(e) {
		if err := s.endRound(); err != nil {
			return err
		}
	}
	s.round = append(s.round, e)
	return nil
}

// endsRound reports whether the round in hand is over before e.
func (s *roundSplitter) endsRound(e entry) bool {
	const mostHeld = 64 // rounds that come with no pause between them
	n := len(s.round)
	whole := n%s.devices == 0
	switch {
	case n == 0:
		return false
	case s.pause == 0:
		return whole
	}
	return e.at-s.round[n-1].at > s.pause || whole && n > mostHeld*s.devices
}

func (s *roundSplitter) endRound() error {
	round := s.round
	s.round = s.round[:0]
	if len(round)%s.devices != 0 {
		s.dropped += len(round)
		return nil
	}
	for i, e := range round {
		if err := s.give(i%s.devices, e); err != nil {
			return err
		}
	}
	return nil
}

// A roundCounter watches the size of a log's rounds, which changes if its logger is started
// again on other devices.
type roundCounter struct {
	devices int
	pause   time.Duration // the least between two rounds

	last       time.Duration
	size, line int // of the round in hand, and where it began
	// So many rounds in a row, from oddLine on, have had the wrong size oddSize.
	oddRounds, oddSize, oddLine int
}

// count takes the next row, and fails once the change has lasted.
func (c *roundCounter) count(e entry) error {
	const lasting = 5
	endsRound := c.size > 0 && e.at-c.last > c.pause
	c.last = e.at
	if endsRound {
		switch {
		case c.size == c.devices:
			c.oddRounds = 0
		case c.size == c.oddSize && c.oddRounds > 0:
			c.oddRounds++
		default:
			c.oddRounds = 1
			c.oddSize = c.size
			c.oddLine = c.line
		}
		c.size = 0
	}
	if c.size == 0 {
		c.line = e.row.Line
	}
	c.size++
	if c.oddRounds < lasting {
		return nil
	}
	return fmt.Errorf("line %d: from here its rows come in rounds of %d, and elsewhere of %d, so the devices change and no column says whose a row is; "+
		"split the file there", c.oddLine, c.oddSize, c.devices)
}
