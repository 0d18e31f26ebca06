package aggregate

import "github.com/wattmark/wattmark/internal/meter/figures"

// Scoring is what a summary's scores rest on.
type Scoring struct {
	// Questions counts the distinct ones in a run.
	Questions int `json:"questions"`
	// Rule is how replies were matched to answers.
	Rule string `json:"rule,omitempty"`
	// IsReference says that the others' agreement is with this experiment's first run. Its own is that of its later runs, or 1.
	IsReference bool `json:"is_reference,omitempty"`
	// AtLeast has the lower limits, by score.
	AtLeast map[string]float64 `json:"at_least,omitempty"`
	// AtMost has the upper ones.
	AtMost map[string]float64 `json:"at_most,omitempty"`
}

// Score is null, with the reason, if there is none of that name.
func (s Summary) Score(name string) figures.Figure {
	switch {
	case s.Scores[name] != nil:
		return *s.Scores[name]
	case s.Runs == 0:
		return figures.Null("no run is complete")
	}
	return figures.Null("its replies were not scored for " + name)
}
