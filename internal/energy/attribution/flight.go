package attribution

import (
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// A Flight is one request's time at the server. It waits or prefills until First, and decodes after.
type Flight struct {
	energy.Window
	First time.Duration
	// These are tokens, and 0 if not known. Being narrow, they keep a flight to the four words
	// that the compiler holds in registers.
	Input, Output float32
}

// first is First, kept within the flight.
func (f Flight) first() time.Duration { return max(f.From, min(f.First, f.To)) }

// timed reports whether its first token has a time.
func (f Flight) timed() bool { return f.first() > f.From }

func (f Flight) toFirst() time.Duration { return f.first() - f.From }

// briefestPrefill keeps a pace finite.
const briefestPrefill = time.Millisecond

// pace is its input tokens a second, if they are taken in from that time.
func (f Flight) pace(from time.Duration) float64 {
	if !f.timed() {
		return 0
	}
	return float64(f.Input) / max(f.first()-from, briefestPrefill).Seconds()
}
