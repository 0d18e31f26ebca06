package prom

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
)

// claims says which meter has counted each device in each step. Another that counts it there is
// mostly the same meter, scraped twice.
type claims map[claim]*meter

type claim struct {
	device string
	step   int
}

// take gives a step of some devices to a meter, or returns the meter that has it. One that began in
// the step in which the other ended has taken over from it, and both count.
func (c claims) take(devices []string, step int, m *meter) *meter {
	for _, device := range devices {
		other := c[claim{device, step}]
		if other != nil && !m.takesOver(other, step) {
			return other
		}
	}
	for _, device := range devices {
		c[claim{device, step}] = m
	}
	return nil
}

func (m *meter) takesOver(other *meter, step int) bool {
	isYounger := m.clock.points[0].value < other.clock.points[len(other.clock.points)-1].value
	return step == m.clock.first() && step == other.clock.last() && step > other.clock.first() && isYounger
}

// hasAll reports whether the meter knows each account of another's step.
func (m *meter) hasAll(step meterStep) bool {
	if m.accounts == nil {
		m.accounts = map[result.Account]bool{}
		for _, s := range slices.Concat(m.usage[:]...) {
			m.accounts[m.accountOf(s)] = true
		}
	}
	for account := range step.accounts {
		if !m.accounts[account] {
			return false
		}
	}
	return true
}
