package study

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file makes metrics of the runs' scores, and holds them to their limits.

func scoreMetric(name string) metric {
	return metric{
		name:    name,
		scored:  true,
		rising:  name != result.JPerCorrectAnswer,
		applies: func(r ofRun) bool { return r.Quality.Has(name) },
		of:      func(r ofRun) figure { return r.Quality.Score(name) },
		pooled: func(s ofRuns) *figure {
			if s.Scores == nil {
				s.Scores = map[string]*figure{}
			}
			if s.Scores[name] == nil {
				s.Scores[name] = new(s.Score(name))
			}
			return s.Scores[name]
		},
	}
}

func scoreMetrics(names []string) (all []metric) {
	for _, name := range names {
		all = append(all, scoreMetric(name))
	}
	return all
}

// ownScores names those that the user's command gave any of the runs, among which may be nil.
func ownScores(runs []*result.Result) []string {
	names := map[string]bool{}
	for _, r := range runs {
		if r == nil {
			continue
		}
		for name := range valueOf(r.Quality).Scores {
			names[name] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool { return !result.IsOwnScore(name) })
	return result.ScoreNames(names)
}

// scoreMean adds the spread of the runs to their own intervals, which rest on the number of
// questions and so do not narrow when those are asked again.
func (m metric) scoreMean(runs []*result.Result) figures.Figure {
	others := slices.DeleteFunc(slices.Clone(runs), func(r ofRun) bool { return valueOf(r.Quality).IsReference })
	if m.name == result.Agreement && len(others) > 0 { // that it agrees with itself says nothing
		runs = others
	}
	f, values := m.average(runs)
	if len(values) < 2 {
		return f
	}
	e := *f.Estimate
	spread := stats.MeanMargin(values)
	e.Low = e.Value - math.Hypot(spread, e.Value-e.Low)
	e.High = e.Value + math.Hypot(spread, e.High-e.Value)
	if !result.IsOwnScore(m.name) {
		e.Low = max(e.Low, 0)
	}
	if m.name == result.Accuracy || m.name == result.Agreement {
		e.High = min(e.High, 1)
	}
	return figures.Known(e)
}

// describeScores adds what a summary's scores rest on.
func describeScores(s *aggregate.Summary, runs []*result.Result) {
	for _, r := range runs {
		if r.Quality == nil {
			continue
		}
		if s.Scoring == nil {
			s.Scoring = &aggregate.Scoring{Rule: r.Quality.Rule, AtLeast: r.Quality.AtLeast, AtMost: r.Quality.AtMost}
		}
		s.Scoring.IsReference = s.Scoring.IsReference || r.Quality.IsReference
		for _, questions := range r.Quality.Questions {
			s.Scoring.Questions = max(s.Scoring.Questions, questions)
		}
	}
}

// warnOfScoring tells of a command that failed, as its scores have no column to give the reason in.
func (r runSet) warnOfScoring() {
	for i, res := range r.results {
		if res != nil && valueOf(res.Quality).CommandError != "" {
			r.Warnings.AddOnce(runcode.ScoringFailed, "In run %d, %s. Mend that, and resume the study.", i+1, res.Quality.CommandError)
		}
	}
}

// missedQuality holds the mean score of complete runs to its limits. The interval has no part in
// that: a limit is on these questions, and not on all that are like them.
func missedQuality(runs []*result.Result) string {
	at := slices.IndexFunc(runs, func(r ofRun) bool { return r.Quality != nil })
	if at < 0 {
		return ""
	}
	const rounding = 1e-12 // of a mean that is at its limit
	var reasons []string
	hold := func(limits map[string]float64, side string, sign float64) {
		for _, name := range result.ScoreNames(limits) {
			score := scoreMetric(name).mean(runs)
			switch {
			case score.Estimate == nil:
				reasons = append(reasons, fmt.Sprintf("its %s could not be judged (%s)", name, score.Reason))
			case sign*(score.Estimate.Value-limits[name]) > rounding:
				reasons = append(reasons, fmt.Sprintf("its %s of %.4g is %s the limit of %g", name, score.Estimate.Value, side, limits[name]))
			}
		}
	}
	hold(runs[at].Quality.AtLeast, "under", -1)
	hold(runs[at].Quality.AtMost, "over", 1)
	return strings.Join(reasons, ", and ")
}
