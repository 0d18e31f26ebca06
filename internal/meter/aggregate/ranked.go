package aggregate

import (
	"cmp"
	"slices"
)

// Ranked reports whether the experiments are shown by their energy for a token. A command's repeats are
// shown by their energy for a run, unless it logged requests.
func (s *Study) Ranked() bool {
	timed := func(e Experiment) bool { return e.Summary.LatencyP99MS.Estimate != nil }
	return s.Design != nil || slices.ContainsFunc(s.Experiments, timed)
}

// Title is what a ranked study is called.
func (s *Study) Title() string {
	if s.Design == nil {
		return "Benchmarks"
	}
	return cmp.Or(s.Design.Name, s.Design.File, "Study")
}
