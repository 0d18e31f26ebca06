package energy

import (
	"time"
)

// Plan is what is wanted of a stream.
type Plan struct {
	Window, Baseline *Window // nil if there is none
	// Quiet is further stretches, of some seconds at most, whose power is wanted as a baseline's is.
	Quiet []Window
	// Cut says that nothing is known to be quiet beside the window.
	Cut bool
	// Abuts says that the windows on both sides of a cut are measured, and must add up.
	Abuts bool
	// Work, if it is set, lists the stretches in which work was in flight, in order and apart. It is
	// called only where power is sampled.
	Work func() []Window
	// Marks are the times, in order, at which the trace must be exact.
	Marks []time.Duration
	// Piece is how many polls are held at once. It must be some thousands.
	Piece int
	// Steps, if it is set, is given the mean watts between each two updates, in order.
	Steps func(Window, float64)
}

// Stream measures a record of any length in bounded memory. It cuts the record into
// overlapping pieces, measures each as a Timeline, and joins them.
type Stream struct {
	Series
	traits Traits
	plan   Plan

	out      Outcome
	reached  time.Duration  // how far the window has been measured
	stepped  *time.Duration // how far steps have been given
	started  bool
	finished bool
	idle     map[Method]idleResult
}

type idleResult struct {
	watts Estimate
	err   error
}

// Outcome is all that a device's record says. Err and IdleErr each complete
// "no figure, because"; a figure that the plan did not ask for is left zero.
type Outcome struct {
	Measurement
	Err     error
	Period  time.Duration
	IdleW   Estimate
	IdleErr error
	// QuietW has the power in each of the plan's quiet stretches, or nil where it is unknown.
	QuietW []*Estimate
}

// NewStream starts one device's stream.
func NewStream(traits Traits, plan Plan) *Stream {
	s := &Stream{traits: traits, plan: plan, finished: plan.Window == nil}
	s.out.QuietW = make([]*Estimate, len(plan.Quiet))
	if plan.Window != nil {
		s.reached = plan.Window.From
	}
	return s
}

// Add takes the next poll.
func (s *Stream) Add(since, at time.Duration, joules, watts *float64) {
	s.Series.Add(since, at, joules, watts)
	longer := s.counter.samples
	if len(s.power.samples) > len(longer) {
		longer = s.power.samples
	}
	if !s.readyForSeam(longer) {
		return
	}
	// A tenth on each side of the seam gives an edge near it what it needs.
	n := len(longer)
	seam := longer[n*9/10].At
	keepFrom := longer[n*8/10].At
	s.measure(&seam)
	s.counter.dropBefore(keepFrom)
	s.power.dropBefore(keepFrom)
}

// readyForSeam reports whether the samples in hand make a piece. A seam waits for the
// baseline's end and, up to a point, for the sensor to move on both sides of it.
func (s *Stream) readyForSeam(samples []Sample) bool {
	const patience = 4 // pieces
	n := len(samples)
	if n < s.plan.Piece || n%(s.plan.Piece/10) != 0 {
		return false
	}
	if s.plan.Baseline != nil && samples[n*8/10].At <= s.plan.Baseline.To {
		return false
	}
	if n >= patience*s.plan.Piece {
		return true
	}
	return hasUpdates(samples[n*8/10:n*9/10]) && hasUpdates(samples[n*9/10:])
}

// hasUpdates reports whether the samples change often enough to resolve an edge.
func hasUpdates(samples []Sample) bool { return len(changes(samples)) > besideUpdates }

// measure uses the polls in hand, up to the seam if more will follow.
func (s *Stream) measure(seam *time.Duration) {
	last := seam == nil
	baseline := s.plan.Baseline
	wantsIdle := baseline != nil && s.idle == nil && (last || *seam >= baseline.To)
	wantsEnergy := !s.finished && (last || *seam > s.reached)
	wantsRhythm := last && !s.started
	wantsQuiet := len(s.plan.Quiet) > 0 && (last || *seam >= s.plan.Quiet[0].To)
	if !wantsIdle && !wantsQuiet && !wantsEnergy && !wantsRhythm && s.plan.Steps == nil {
		return
	}
	timeline := s.Timeline(s.traits)
	if !s.started {
		s.out.Method = timeline.Method()
		s.out.Period = timeline.Period()
	}
	if s.plan.Steps != nil {
		timeline.steps(s.stepped, seam, s.plan.Steps)
		s.stepped = seam
	}
	if wantsIdle {
		s.measureIdle(timeline)
	}
	if wantsEnergy {
		s.measurePiece(timeline, seam)
	}
	if wantsQuiet {
		s.measureQuiet(timeline)
	}
}

func (s *Stream) measureQuiet(timeline *Timeline) {
	for i, w := range s.plan.Quiet {
		watts, err := timeline.Idle(w, s.out.Method)
		if err == nil {
			s.out.QuietW[i] = &watts
		}
	}
	s.plan.Quiet = nil
}

// measureIdle tries both methods, since it is not yet known which will measure the window.
func (s *Stream) measureIdle(timeline *Timeline) {
	s.idle = map[Method]idleResult{}
	for _, method := range []Method{Counter, Integral} {
		watts, err := timeline.Idle(*s.plan.Baseline, method)
		s.idle[method] = idleResult{watts, err}
	}
}

func (s *Stream) measurePiece(timeline *Timeline, seam *time.Duration) {
	whole := *s.plan.Window
	p := piece{Window: Window{s.reached, whole.To}, whole: whole, cut: s.plan.Cut, abuts: s.plan.Abuts, work: s.plan.Work}
	if seam != nil {
		p.To = min(p.To, *seam)
	}
	m, err := timeline.energy(p)
	s.reached = p.To
	s.finished = err != nil || p.To == whole.To
	if err != nil {
		s.out.Err = err
	} else {
		m.Trace = m.Trace.thinnedTo(s.plan.Marks)
		s.out.Measurement = join(s.out.Measurement, m, s.started)
	}
	s.started = true
}

// join adds the next piece to those so far, if there are any.
func join(sum, next Measurement, started bool) Measurement {
	if !started {
		return next
	}
	sum.Joules = sum.Joules.Plus(next.Joules)
	sum.Unmeasured += next.Unmeasured
	sum.flaws = sum.flaws.plus(next.flaws)
	sum.frozen = sum.frozen || next.frozen
	sum.Trace = sum.Trace.followedBy(next.Trace)
	sum.Gaps = append(sum.Gaps, next.Gaps...)
	sum.suspect = sum.suspect.Plus(next.suspect)
	if next.Method == Integral {
		sum.Method = Integral
	}
	sum.Findings.Merge(next.Findings...)
	return sum
}

// Close ends the record.
func (s *Stream) Close() Outcome {
	s.measure(nil)
	out := s.out
	if s.plan.Window != nil && out.Err == nil {
		out.Err = out.check(*s.plan.Window, true)
	}
	out.Measurement = out.explained()
	if out.Err != nil {
		out.Measurement = Measurement{Method: out.Method}
	}
	idle := s.idle[out.Method]
	out.IdleW = idle.watts
	out.IdleErr = idle.err
	return out
}
