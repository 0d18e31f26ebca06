package spec

import (
	"cmp"
	"time"
)

// Service is the settings of a command that meters for weeks.
type Service struct {
	Listen     string
	ResultsDir string
	MaxLabels  int
	// A Keep of 0 is for ever. Drain is how long requests in flight are waited for at the end.
	Baseline, Roll, Keep, Drain time.Duration
}

// Check returns the first reason that the service cannot run.
func (s Service) Check() error {
	if s.ResultsDir == "" {
		return errNoResultsDir
	}
	return check(
		bound{"--max-labels", float64(s.MaxLabels), 1, 10_000}, bound{"--roll, in seconds,", s.Roll.Seconds(), 1, maxSeconds},
		bound{"--baseline, in seconds,", s.Baseline.Seconds(), 0, 30}, bound{"--keep, in seconds,", cmp.Or(s.Keep.Seconds(), 1), 1, 1e9},
	)
}
