package page

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

func (s Study) methods() string {
	var p paragraph
	readable := slices.DeleteFunc(slices.Clone(s.Results), func(r *result.Result) bool { return r == nil })
	var runs []Run
	for place, r := range s.Results {
		if r != nil {
			runs = append(runs, s.run(place))
		}
	}
	p.saySubjects(runs)
	p.saySoftware(runs...)
	p.sayWork(runs...)
	p.sayLoads(runs)
	s.sayDesign(&p)
	s.sayRuns(&p, readable)
	leftOut := s.saySensors(&p, readable)
	if s.completeRuns() > 0 {
		s.sayPooling(&p, leftOut)
	}
	s.sayScoring(&p)
	p.sayWarnings(s.warnings())
	return p.String()
}

// saySubjects says what made the runs, and what they were of.
func (p *paragraph) saySubjects(runs []Run) {
	const fewSubjects = 3
	var subjects paragraph
	for _, r := range runs {
		p.sayTool(r.Result)
		subjects.saySubject(r)
	}
	if len(subjects) <= fewSubjects {
		*p = append(*p, subjects...)
		return
	}
	p.say("%s", phrase("The model was %s.", either(distinct(runs, Run.model))))
	p.say("%s", phrase("The engine was %s.", either(distinct(runs, Run.engine))))
}

func (p *paragraph) sayLoads(runs []Run) {
	var sent []int
	for _, r := range runs {
		sent = append(sent, r.Requests.Sent)
	}
	if len(sent) > 0 && slices.Max(sent) > 0 {
		count := span(report.FormatCount(slices.Min(sent)), report.FormatCount(slices.Max(sent)))
		p.say("A run counted %s request%s%s.", count, when(slices.Max(sent) > 1, "s"), phrase(", %s", pace(runs...)))
	}
}

func (s Study) sayDesign(p *paragraph) {
	d := s.Design
	if d == nil {
		return
	}
	keys := s.sweptKeys()
	swept := when(len(keys) > 0, ", differing in "+listed(keys...))
	if s.Tuning != nil {
		s.saySearch(p, swept)
		return
	}
	ordered := d.Cluster == nil && len(s.Experiments) > 1 // a scheduler picks its own order
	order := when(ordered, ", in "+d.Order+" order")
	p.say("The study had %s%s, with %s planned%s.", report.Counted(len(s.Experiments), "experiment"), swept, report.Counted(d.Cycles, "cycle"), order)
}

func (s Study) sayRuns(p *paragraph, readable []*result.Result) {
	if s.completeRuns() < len(s.Runs) {
		p.say("Only complete runs are counted (%s).", report.Standing(s.Study))
	} else {
		p.say("It made %s, all complete.", report.Counted(len(s.Runs), "run"))
	}
	var seconds []float64
	for _, r := range readable {
		if r.Window.Seconds != nil {
			seconds = append(seconds, *r.Window.Seconds)
		}
	}
	if len(seconds) == 0 || len(readable) != s.completeRuns() {
		return
	}
	p.say("A run's measured window lasted %s.", span(duration(slices.Min(seconds)), duration(slices.Max(seconds))))
}

// saySensors describes the devices, and returns the errors of theirs that no interval covers.
func (s Study) saySensors(p *paragraph, readable []*result.Result) (leftOut paragraph) {
	counted := false
	for _, r := range readable {
		for _, set := range deviceSets(r) {
			p.say("%s%s", when(!set.known, "In one run or more, "), set.account(""))
			leftOut.say("%s", set.leftOut())
		}
		counted = counted || r.Energy.TotalJ.Estimate != nil
	}
	unreadable := s.completeRuns() - len(readable)
	switch {
	case unreadable > 0:
		p.say("The folders of %s could not be read, so this does not describe their sensors.", report.Counted(unreadable, "complete run"))
		for _, g := range s.groups() {
			p.say("%s", when(g.hardware != "", "Energy is that of "+g.hardware+"."))
		}
	case counted:
		p.say("No other device is counted, and energy includes idle power unless it says otherwise.")
	case len(readable) > 0:
		p.say("The energy is not known: %s.", reasonOf(readable[0].Energy.TotalJ))
	}
	return leftOut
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
		p.say("Latency is that of a run's successful requests, and is their median unless it says otherwise.")
	}
	if len(groups) > 1 {
		p.say("Runs on different hardware, or of different basis, were averaged and ranked apart.")
	}
	if len(leftOut) > 0 {
		p.say("The intervals leave out %s.", listed(leftOut...))
	}
}
