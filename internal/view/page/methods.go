package page

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/figures"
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
	p.saySubject(r)
	p.saySoftware(r)
	p.sayWork(r)
	r.sayLoad(&p)
	r.sayWindow(&p)
	var leftOut paragraph
	for _, set := range deviceSets(r.Result) {
		p.say("%s", set.account(set.period()))
		leftOut.say("%s", set.leftOut())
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
	version := when(r.Setup.Wattmark != "", "version "+r.Setup.Wattmark)
	p.say("The figures were made with wattmark%s.", bracketed(version, fmt.Sprint("method ", r.MethodVersion)))
}

func (p *paragraph) saySubject(r Run) {
	s := r.Setup
	switch {
	case s.Command == "import":
		p.say("They come from the recorded log %s%s.", s.Name, when(s.Model != "", ", said to be of the model "+s.Model))
	case s.Command == "proxy":
		p.say("They are of live traffic to %s, metered by a proxy.", s.URL)
	case s.Command == "measure":
		p.say("What was measured is the command %s.", s.Name)
	case s.Model == "":
	case r.engine() == "":
		server := bracketed(phrase("%s API", s.EndpointType), phrase("version %s", s.EngineVersion))
		p.say("The model was %s, on a server that wattmark did not start%s.", r.model(), server)
	default:
		p.say("The model was %s, and the engine %s.", r.model(), r.engine())
	}
}

func (r Run) sayLoad(p *paragraph) {
	c := r.Requests
	if c.Sent == 0 {
		return
	}
	p.say("The run counted %s%s; %s succeeded.", report.Counted(c.Sent, "request"), phrase(", %s", pace(r)), report.FormatCount(c.OK))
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
	case r.Setup.Command == "measure" && r.Requests.Sent > 0:
		what = ", that of the measured requests in the command's own log"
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
	idle := r.Energy.IdleW
	if idle.Estimate == nil {
		return
	}
	var from string
	s := r.Sketch
	switch {
	case r.Setup.Command == "proxy":
		from = ", as the proxy learned it while no request was in flight"
	case s != nil && len(s.Run.Idle) > 0:
		from = ", as taken in an earlier run"
	case s != nil && s.Run.Baseline != nil:
		from = ", over a baseline of " + duration((s.Run.Baseline.To - s.Run.Baseline.From).Seconds())
	}
	p.say("Idle power was %s%s.", quoted(idle, "W"), from)
}

// quoted is a figure as a sentence has it, or empty.
func quoted(f figures.Figure, unit string) string {
	if f.Estimate == nil {
		return ""
	}
	c := figureCell(f)
	return c.Text + " " + unit + bracketed(when(c.Under != "", "95 % interval "+c.Under))
}

func (r Run) sayFigures(p *paragraph) {
	e := r.Energy
	lead := report.EnergyFigures(r.Result)[0]
	var per string
	if r.Requests.Sent > 0 && lead.Figure.Estimate != nil {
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
