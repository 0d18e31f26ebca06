package prom

import (
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// claims says which meter has counted each device in each step. Another that counts it there is
// mostly the same meter, scraped twice.
type claims map[deviceStep]claim

type deviceStep struct {
	device string
	step   int
}

type claim struct {
	meter   *meter
	seconds float64 // that it metered in the step
}

// take gives a step of some devices to a meter, or returns the meter that has it.
func (c claims) take(g grid, devices []string, step int, wanted claim) *meter {
	for _, device := range devices {
		held, isHeld := c[deviceStep{device, step}]
		if isHeld && !wanted.meter.takesOver(g, step, held) {
			return held.meter
		}
	}
	for _, device := range devices {
		c[deviceStep{device, step}] = wanted
	}
	return nil
}

// takesOver reports whether the meter started after another's end in a step, so that both count there.
func (m *meter) takesOver(g grid, step int, held claim) bool {
	other := held.meter.clock
	livedAlike := m.clock.first() == other.first() && m.clock.last() == other.last()
	if step != other.last() || livedAlike {
		return false
	}
	earliestEnd := g.time(step - 1).Add(energy.Duration(held.seconds) - staleness)
	return !m.started(g).Before(earliestEnd)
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
