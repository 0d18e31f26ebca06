package tally

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/stats"
)

// narrow cuts the window down to the part that the run's method asks for, and returns
// the method that the window then has.
func (t *tally) narrow() (kind string, err error) {
	m := t.log.Header.Method
	if t.window == nil || m.Kind != journal.Windowed && m.Kind != journal.SteadyState {
		return journal.Total, nil
	}
	whole := *t.window
	after := func(seconds float64) time.Duration { return whole.From + time.Duration(seconds*float64(time.Second)) }
	part := energy.Window{From: after(m.FromSeconds + m.DiscardShare*whole.Seconds()), To: whole.To}
	if m.Kind == journal.Windowed {
		part.To = min(after(m.ToSeconds), whole.To)
		if after(m.ToSeconds) > whole.To && part.From < part.To {
			t.res.Warnings.Add(runcode.WindowClipped, "The run lasted %.3g s, so the window ends there and not at %g s.", whole.Seconds(), m.ToSeconds)
		}
	}
	if m.Detect {
		from, found, err := t.levelFrom(whole)
		if err != nil {
			return "", err
		}
		if found {
			part.From = from
		} else {
			t.res.Warnings.Add(runcode.NotSteady, "Power did not level off in the first half of the run, so only the usual part of its start is left out.")
		}
	}
	if part.From >= part.To {
		t.res.Warnings.Add(runcode.WindowClipped, "The run lasted only %.3g s, which leaves no %s part. The figures are those of all of it.", whole.Seconds(), m.Kind)
		return journal.Total, nil
	}
	t.window = &part
	t.cut = t.cut || part != whole
	return m.Kind, nil
}

// levelFrom finds the first twentieth of the window at which power has reached the
// level of its second half, and stays there for three more.
func (t *tally) levelFrom(whole energy.Window) (from time.Duration, found bool, err error) {
	const parts, run, tolerance = 20, 4, 0.05
	plan := energy.Plan{Window: &whole, Cut: t.cut, Work: workOf(t.log)}
	spans := make([]energy.Window, parts)
	for i := range spans {
		step := (whole.To - whole.From) / parts
		spans[i] = energy.Window{From: whole.From + time.Duration(i)*step, To: whole.From + time.Duration(i+1)*step}
		plan.Marks = append(plan.Marks, spans[i].To)
	}
	outcomes, err := draw.Stream(&t.log.Sensed, plan, func(journal.Reading) {})
	if err != nil || len(outcomes) == 0 || slices.ContainsFunc(outcomes, func(o energy.Outcome) bool { return o.Err != nil }) {
		return 0, false, err
	}
	var traces []energy.Trace
	for _, o := range outcomes {
		traces = append(traces, o.Trace)
	}
	joules := make([]float64, parts)
	for i, span := range spans {
		joules[i] = energy.Drawn(traces, span)
	}
	level := stats.Summarize(slices.Clone(joules[parts/2:])).P50
	for i := range parts / 2 {
		if !slices.ContainsFunc(joules[i:i+run], func(j float64) bool { return math.Abs(j-level) > tolerance*level }) {
			return spans[i].From, true, nil
		}
	}
	return 0, false, nil
}

// setAside moves the requests that were never in flight during the window out of the
// measured ones. Doing so again changes nothing.
func (t *tally) setAside() {
	log, w := t.log, t.window
	if w == nil && !t.cut { // with a cut and no window, the run ended in its ramp
		return
	}
	log.Requests.Delete(func(r journal.Request) bool {
		inside := w != nil && wasInFlight(r, *w)
		if !inside {
			r.Phase = journal.Outside
			log.Unmeasured.Add(r)
		}
		return !inside
	})
	outside := log.Unmeasured.Len()
	source := log.Header.Facts.RequestLog
	ofBenchmark := source != nil && source.Tool != "" // whose warm-up, or other loads, are meant to lie outside
	if outside > 0 && t.fromLogs() && !ofBenchmark {
		t.res.Warnings.Add(runcode.RequestsOutside, "%d of the log's %d requests lie outside the window, and are not counted.", outside, outside+log.Requests.Len())
	}
}

// wasInFlight reports whether a request overlaps a window, or took no time at one of its edges.
func wasInFlight(r journal.Request, w energy.Window) bool {
	if r.End == nil {
		return r.Start <= w.To
	}
	overlaps := r.Start < w.To && *r.End > w.From
	within := r.Start >= w.From && *r.End <= w.To
	return overlaps || within
}

// warnOfEdges says when a window has no requests, or too little is known of which of
// their tokens came inside it.
func (t *tally) warnOfEdges() {
	const tolerance = 0.1
	if t.window == nil || !t.cut || t.fromLogs() {
		return
	}
	if t.log.Requests.Len() == 0 && !t.passingTraffic() && t.log.Unmeasured.Any(func(r journal.Request) bool { return r.Phase == journal.Outside }) {
		t.res.Warnings.Add(runcode.WindowEmpty, "No request was in flight during the window, so its energy is that of waiting. Lengthen it, or raise the rate.")
	}
	var assumed float64
	for _, r := range t.log.Requests.All() {
		if r.OK() && r.FirstToken == nil && t.share(r) < 1 {
			assumed += t.share(r)
		}
	}
	counted := t.res.Requests.InWindow
	if assumed > tolerance*counted {
		t.res.Warnings.Add(runcode.TokensProrated, "%.0f %% of the requests counted cross an edge of the window and have no token times, so their tokens are taken to have come evenly. "+
			"The intervals per token are wider for that.%s", 100*assumed/counted,
			t.tokenTimesAdvice())
	}
}

func (t *tally) tokenTimesAdvice() string {
	profiling := t.advise(" To count them exactly, turn on %s, or set %s to total.", setting.LatencyProfiling, setting.Method)
	if profiling != "" {
		return profiling
	}
	return t.advise(" To count them exactly, give %s.", setting.Streaming)
}
