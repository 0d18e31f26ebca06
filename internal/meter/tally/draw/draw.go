// Package draw computes what the devices drew in a window of a journal, and what else they showed.
// It is the part of package tally that needs no request, and so all that a program which only
// meters must carry. Like tally, it is a pure function of the log.
package draw

import (
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// SteadySeconds is the window below which start-up and the edges weigh heavily.
const SteadySeconds = 5

// Plan is what is to be measured.
type Plan struct {
	// Window is nil if there is none, which leaves only idle power.
	Window *energy.Window
	// Cut says that the work goes on beside the window.
	Cut bool
	// Worked says that the window is known to hold some work, so that an idle card is worth a warning.
	Worked bool
	// QuietFrom is when the work ended, if nothing is known to follow it. Resting says that the
	// devices are being watched at rest, and that any without an idle power had a busy baseline.
	QuietFrom *time.Duration
	Resting   bool
	// Work, if it is set, lists the stretches in which requests were in flight.
	Work func() []energy.Window
	// Marks are the times, in order, at which the devices' traces must be exact.
	Marks []time.Duration
}

// Measurement is what the devices drew.
type Measurement struct {
	// Energy lacks the figures that need requests.
	Energy    figures.Energy
	Telemetry []figures.Telemetry
	Warnings  notice.List
	// Outcomes has each device's trace and gaps.
	Outcomes []energy.Outcome
	// IdleOpen says that a longer quiet after the work may settle a device's idle power.
	IdleOpen bool
}

// PlanOf is the plan for the whole of a log's window. lastRequest is when a request last began or
// ended, or 0 if there was none.
func PlanOf(log *journal.Sensed, window *energy.Window, lastRequest time.Duration) Plan {
	plan := Plan{Window: window, Cut: log.Window != nil && log.Window.Cut}
	if plan.Window == nil || log.Header.Facts.PassingTraffic {
		return plan
	}
	if lastRequest > 0 || !plan.Cut {
		plan.QuietFrom = new(max(plan.Window.To, lastRequest))
	}
	return plan
}

// Measure reads a sealed log's tables, once each, and fails only if it cannot.
func Measure(log *journal.Sensed, plan Plan) (*Measurement, error) {
	m := &measuring{log: log, plan: plan}
	if err := m.scan(); err != nil {
		return nil, err
	}
	m.sumEnergy()
	m.nameRepeats()
	measured := m.Measurement // a copy, so that the samples can be freed
	return &measured, nil
}

// measuring is a Measurement that is being made.
type measuring struct {
	Measurement
	log     *journal.Sensed
	plan    Plan
	scanned []scanned // by device
	repeats map[string]*repeat
}

// advise is a piece of advice that names settings, or "" if the user lacks one of them.
func (m *measuring) advise(format string, settings ...any) string {
	return m.log.Header.Facts.Names.Advise(format, settings...)
}

func (m *measuring) inWindow(at time.Duration) bool {
	return m.plan.Window != nil && at >= m.plan.Window.From && at <= m.plan.Window.To
}
