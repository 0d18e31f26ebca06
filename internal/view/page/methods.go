package page

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file writes a paragraph for others to quote, so each sentence rests on something
// that the result holds, and what it does not hold is left unsaid.

func (r Run) methods() string {
	var p paragraph
	p.sayTool(r.Result)
	p.saySubject(r.Result)
	r.sayLoad(&p)
	r.sayWindow(&p)
	var leftOut paragraph
	for _, k := range kitsOf(r.Result) {
		p.say("%s", k.account(k.period()))
		leftOut.say("%s", k.leftOut())
	}
	e := r.Energy
	if e.TotalJ.Estimate == nil {
		p.say("The energy is not known: %s.", reasonOf(e.TotalJ))
	} else {
		p.say("No other device is counted.")
		r.sayIdle(&p)
		r.sayFigures(&p)
		p.say("The intervals cover what one run could not resolve (the window's edges, gaps and noise), and leave out %s.", listed(append(leftOut, "the spread between runs")...))
	}
	switch {
	case r.Live():
		p.say("The run was still going when these figures were taken.")
	case r.Status == journal.Failed:
		p.say("The run failed.")
	case r.Status == journal.Interrupted:
		p.say("The run was interrupted, and the figures cover only a part of it.")
	}
	p.sayWarnings(r.Warnings)
	return p.String()
}

func (p *paragraph) sayTool(r *result.Result) {
	p.say("The figures were made with wattmark%s.", bracketed(spaced(when(r.Setup.Wattmark != "", "version"), r.Setup.Wattmark), fmt.Sprint("method ", r.MethodVersion)))
}

func (p *paragraph) saySubject(r *result.Result) {
	switch s := r.Setup; {
	case s.Command == "import":
		p.say("They come from the recorded log %s%s.", s.Name, when(s.Model != "", ", said to be of the model "+s.Model))
	case s.Command == "proxy":
		p.say("They are of live traffic to %s, metered by a proxy.", s.URL)
	case s.Command == "measure":
		p.say("What was measured is the command %s.", s.Name)
	case s.Model == "":
	case s.Engine == "" || s.Engine == "endpoint":
		p.say("The model was %s, on a server that wattmark did not start%s.", s.Model, bracketed(spaced(s.EndpointType, when(s.EndpointType != "", "API"))))
	default:
		how := map[string]string{"batch": "through its batch API", "http": "over HTTP"}[s.Interface]
		p.say("The model was %s, and the engine %s%s.", s.Model, spaced(s.Engine, s.EngineVersion), bracketed(spaced(s.ServingMode, when(s.ServingMode != "", "mode")), how))
	}
}

func (r Run) sayLoad(p *paragraph) {
	c, t := r.Requests, r.Traffic
	if c.Sent == 0 {
		return
	}
	var pace string
	switch {
	case r.Settings.Flat()["workload.sessions.count"] != nil:
		pace = ", as the turns of conversations"
	case r.Setup.Interface == "batch": // the engine paces them
	case t.Speed > 0:
		pace = fmt.Sprintf(", replayed from a trace at %g times its speed", t.Speed)
	case t.Rate > 0:
		pace = fmt.Sprintf(", offered at a mean rate of %g a second", t.Rate)
	case t.Concurrency > 0:
		pace = fmt.Sprintf(", with at most %s in flight", report.FormatCount(t.Concurrency))
	}
	p.say("The run counted %s%s; %s succeeded.", report.Counted(c.Sent, "request"), pace, report.FormatCount(c.OK))
	var input, output string
	if c.InputTokens != nil {
		input = report.Counted(*c.InputTokens, "input token")
	}
	if c.OutputTokens != nil && !r.Setup.NoOutput {
		output = report.Counted(*c.OutputTokens, "output token")
	}
	if c.OK > 0 && c.TokenSource != nil && input+output != "" {
		share := when(c.InWindow != float64(c.OK), "; a request that straddles the window counts by its share")
		p.say("Those had %s, counted by %s%s.", listed(input, output), report.TokenCounter(*c.TokenSource), share)
	}
	if r.Sketch != nil && r.Sketch.Unmeasured[journal.WarmUp] > 0 {
		p.say("A warm-up of %s came first, and is not counted.", report.Counted(r.Sketch.Unmeasured[journal.WarmUp], "request"))
	}
}

func (r Run) sayWindow(p *paragraph) {
	if r.Window.Seconds == nil {
		return
	}
	var what string
	switch {
	case r.Window.Method == journal.Windowed:
		what = ", a chosen part of the run"
	case r.Window.Method == journal.SteadyState:
		what = ", the run less its start"
	case r.Status == journal.Interrupted || r.Sketch == nil:
	case r.Setup.Command == "measure":
		what = ", the command's whole life"
	case r.Sketch.Run.Window == nil:
		what = ", from the first measured request to the end of the last"
	case r.Sketch.Run.Window.Cut && r.Requests.Sent > 0:
		what = ", cut out of continuing traffic"
	}
	p.say("The measured window lasted %s%s.", duration(*r.Window.Seconds), what)
}

func (r Run) sayIdle(p *paragraph) {
	idle, from := r.Energy.IdleW, ""
	if idle.Estimate == nil {
		return
	}
	if s := r.Sketch; r.Setup.Command == "proxy" {
		from = ", as the proxy learned it while no request was in flight"
	} else if s != nil && len(s.Run.Idle) > 0 {
		from = ", as taken in an earlier run"
	} else if s != nil && s.Run.Baseline != nil {
		from = ", over a baseline of " + duration((s.Run.Baseline.To - s.Run.Baseline.From).Seconds())
	}
	p.say("Idle power was %s%s.", quoted(idle, "W"), from)
}

// quoted is a figure as a sentence has it, or empty.
func quoted(f result.Figure, unit string) string {
	if f.Estimate == nil {
		return ""
	}
	c := figureCell(f)
	return c.Text + " " + unit + bracketed(spaced(when(c.Under != "", "95 % interval"), c.Under))
}

func (r Run) sayFigures(p *paragraph) {
	e, per := r.Energy, ""
	if lead := report.EnergyFigures(r.Result)[0]; r.Requests.Sent > 0 && lead.Figure.Estimate != nil {
		per = ", or " + quoted(lead.Figure, lead.Unit+" "+lead.Name)
	}
	c := r.Requests
	included := listed("Idle power", when(c.Failed > c.CutOff, "failed requests"), when(c.CutOff > 0, "requests that were cut off"))
	p.say("%s included, the %s energy in the window was %s%s.", included, report.BasisName(e.Basis), quoted(e.TotalJ, "J"), per)
}

func (p *paragraph) sayWarnings(warnings notice.List) {
	var codes []string
	for _, w := range warnings {
		if !slices.Contains(codes, string(w.Code)) {
			codes = append(codes, string(w.Code))
		}
	}
	if len(codes) > 0 {
		p.say("The result carries the warning%s %s.", when(len(codes) > 1, "s"), listed(codes...))
	}
}

func (s Study) methods() string {
	var p, subjects, leftOut paragraph
	var seconds []float64
	complete := slices.DeleteFunc(slices.Clone(s.Results), func(r *result.Result) bool { return r == nil })
	for _, r := range complete {
		p.sayTool(r)
		subjects.saySubject(r)
		if r.Window.Seconds != nil {
			seconds = append(seconds, *r.Window.Seconds)
		}
	}
	const fewSubjects = 3
	if len(subjects) <= fewSubjects {
		p = append(p, subjects...)
	}
	if d := s.Design; d != nil {
		var swept, order string
		if keys := s.sweptKeys(); len(keys) > 0 {
			swept = ", differing in " + listed(keys...)
		}
		if d.Cluster == nil && len(s.Experiments) > 1 { // a scheduler picks its own
			order = ", in " + d.Order + " order"
		}
		if s.Tuning != nil {
			s.saySearch(&p, swept)
		} else {
			p.say("The study had %s%s, with %s planned%s.", report.Counted(len(s.Experiments), "experiment"), swept, report.Counted(d.Cycles, "cycle"), order)
		}
	}
	if s.completeRuns() < len(s.Runs) {
		p.say("Only complete runs are counted (%s).", report.Standing(s.Study))
	} else {
		p.say("It made %s, all complete.", report.Counted(len(s.Runs), "run"))
	}
	if len(seconds) > 0 && len(complete) == s.completeRuns() {
		least := duration(slices.Min(seconds))
		most := duration(slices.Max(seconds))
		p.say("A run's measured window lasted %s.", when(least != most, "from "+least+" to ")+most)
	}
	counted := false
	for _, r := range complete {
		for _, k := range kitsOf(r) {
			p.say("%s%s", when(!k.known, "In one run or more, "), k.account(""))
			leftOut.say("%s", k.leftOut())
		}
		counted = counted || r.Energy.TotalJ.Estimate != nil
	}
	switch {
	case len(complete) < s.completeRuns():
		p.say("The folders of %s could not be read, so this does not describe their sensors.", report.Counted(s.completeRuns()-len(complete), "complete run"))
		for _, g := range s.groups() {
			p.say("%s", when(g.hardware != "", "Energy is that of "+g.hardware+"."))
		}
	case counted:
		p.say("No other device is counted, and energy includes idle power unless it says otherwise.")
	case len(complete) > 0:
		p.say("The energy is not known: %s.", reasonOf(complete[0].Energy.TotalJ))
	}
	if s.completeRuns() > 0 {
		s.sayPooling(&p, leftOut)
	}
	p.sayWarnings(s.warnings())
	return p.String()
}

func (s Study) sayPooling(p *paragraph, leftOut []string) {
	groups := s.groups()
	some := func(test func(entry) bool) bool {
		return slices.ContainsFunc(groups, func(g group) bool { return slices.ContainsFunc(g.entries, test) })
	}
	if some(func(e entry) bool { return e.Runs > 1 }) {
		p.say("Each figure is a mean over complete runs, and its 95 %% interval combines Student's interval for their spread with the runs' own.")
	}
	if some(func(e entry) bool { return e.Runs == 1 }) {
		p.say("A figure that rests on one run has only that run's 95 %% interval, which leaves out the spread between runs.")
	}
	if some(func(e entry) bool { return e.LatencyP50MS.Estimate != nil }) {
		p.say("A run's latency is the median of its successful requests.")
	}
	if len(groups) > 1 {
		p.say("Runs on different hardware, or of different basis, were averaged and ranked apart.")
	}
	if len(leftOut) > 0 {
		p.say("The intervals leave out %s.", listed(leftOut...))
	}
}
