// Package sketch holds the shapes in which a run reaches the charts. Package tally fills them.
package sketch

import (
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A Sketch is a run's tables, reduced to what a chart can show. Its size does not grow
// with theirs. It is never stored. Times are seconds from the window's start.
type Sketch struct {
	Run journal.Run
	// Phases has the stretches of the run that are known, the window last.
	Phases []Phase
	// Unmeasured counts the requests of each other phase.
	Unmeasured map[journal.Phase]int
	// Whole is nil if no time passed. Window is given only if it is a small part of that.
	Whole, Window *Timeline
	// Detail is nil unless it was asked for.
	Detail *Detail
	// PeaksW has each device's highest power in the window, or NaN.
	PeaksW []float64
	// Gauges has the telemetry of each GPU, or if there are many of all as one, over Whole.
	Gauges map[sensor.Metric][]Track
	// Flights has every request, or none if they are too many to draw.
	Flights []Flight

	RequestMS, TTFTMS, ITLMS *Histogram
	// ByInput and ByOutput have a request for each spot of a chart that any falls on.
	ByInput, ByOutput []Sized
}

// A Phase is a named stretch of a run.
type Phase struct {
	Name     string
	From, To float64
}

// The phases that are not those of requests.
const (
	BaselinePhase = "baseline"
	WindowPhase   = "window"
)

// A Timeline is a stretch of a run, cut into equal steps.
type Timeline struct {
	From, To float64
	Power    []Track // by device
	// Sums has the mean power of each set of devices that share a kind and a basis.
	Sums []Sum
	// InFlight is the mean number of requests in each step, by how they went.
	InFlight map[Outcome][]float64
	// Server has the servers' own gauges, which are NaN where they were not read, and Preempted
	// the times at which they put requests out of the batch.
	Server    map[journal.Gauge][]float64
	Preempted []float64
}

// A Track is one quantity over a timeline. A step in which it is not known is NaN.
type Track struct {
	Device          int // -1 for several
	Low, Mean, High []float64
	// Peak is the highest value, which came at PeakS, or NaN if there was none.
	Peak, PeakS float64
	// FromCounter says that power is an energy counter's steps, as the sensor gave no other.
	FromCounter bool
}

// A Sum is NaN in a step where any of its devices is.
type Sum struct {
	Devices []int
	Mean    []float64
}

// An Outcome is how a request went.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	NotSucceeded
	NotMeasured
)

// A Flight is one request's time. FirstToken is Start if that is not known.
type Flight struct {
	Start, FirstToken, End float64
	Outcome                Outcome
}

// A Histogram has one edge more than it has counts.
type Histogram struct {
	Edges  []float64
	Counts []int
	Log    bool // the edges have equal ratios
}

// Sized is a request's length and energy.
type Sized struct {
	Tokens int
	Joules float64
}
