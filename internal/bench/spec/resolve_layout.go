package spec

import (
	"cmp"

	"github.com/wattmark/wattmark/internal/bench/workload"
)

// layout settles what kind of traffic an input file holds: by its stated type, or by a first line
// that no file of prompts has.
func (r *resolver) layout() {
	w := &r.Workload
	l := &w.Layout
	var first workload.Glimpse
	if w.InputFile != "" && !r.isElsewhere(w.InputFile) {
		first = workload.Peek(w.InputFile)
	}
	if l.Format == "" && (!w.Trace || first.Format == workload.MultiTurn) {
		l.Format = first.Format
	}
	asksForTimes := w.Trace
	w.Trace = w.Trace || l.IsTrace()
	r.untimed = l.IsTrace() && first.Untimed && !asksForTimes
	r.holdsConversations = l.Format == workload.MultiTurn || r.untimed && first.InSession

	ofTrace := r.firstDiffering(blockTokens + " " + timeUnit)
	switch {
	case w.InputFile == "" && l.Format != "":
		r.refuse(fileFormat, "{task.dataset.format} needs a file; give {task.dataset.input_file}")
	case ofTrace != "" && !w.Trace:
		r.unused("%s changes nothing without a trace", r.name(ofTrace))
		l.BlockTokens = 0
		l.TimeUnit = ""
	}
	if l.Format == workload.RandomPool {
		l.Sampling = cmp.Or(l.Sampling, workload.Random)
	}
	switch {
	case l.Sampling == workload.Sequential:
		l.Sampling = ""
	case l.Sampling != "" && (w.InputFile == "" || w.Trace):
		r.unused("{task.dataset.sampling} orders only a file of prompts in {task.dataset.input_file}, and changes nothing here")
		l.Sampling = ""
	}
}
