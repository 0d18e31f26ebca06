package table

import "math"

// Timestamps gathers the bare numbers of a trace with Mooncake's keys. That format has
// milliseconds, and GuideLLM's and Bailian's traces have the same keys with seconds.
type Timestamps struct {
	least, most, last float64
	steps             int // from one time to another
	begun, fractional bool
}

// Add takes the next.
func (t *Timestamps) Add(at float64) {
	if !t.begun {
		*t = Timestamps{least: at, most: at, last: at, begun: true}
	}
	if at != t.last {
		t.steps++
	}
	t.last = at
	t.least = min(t.least, at)
	t.most = max(t.most, at)
	t.fractional = t.fractional || at != math.Trunc(at)
}

// CouldBeSeconds reports whether, as seconds, they would be a request a minute or more.
func (t *Timestamps) CouldBeSeconds() bool {
	const msSince1970 = 5e11 // 1985
	return t.steps > 0 && t.least < msSince1970 && t.step() < 60
}

// LookLikeSeconds reports whether that is at least as likely as milliseconds: they could be, and
// have fractions, or as milliseconds would be over 100 requests a second; or they are a date in seconds.
func (t *Timestamps) LookLikeSeconds() bool {
	const year2017, year2049 = 1.5e9, 2.5e9
	isDate := t.steps > 0 && t.least > year2017 && t.most < year2049
	return isDate || t.CouldBeSeconds() && (t.fractional || t.step() < 10)
}

func (t *Timestamps) step() float64 { return (t.most - t.least) / float64(t.steps) }
