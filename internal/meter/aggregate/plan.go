package aggregate

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// StudyPlanFormat names this version of what `study plan --json` prints.
const StudyPlanFormat = "wattmark.study-plan/1"

// StudyPlan is what a study would run.
type StudyPlan struct {
	Format string `json:"format"`
	Name   string `json:"name"`
	Cycles int    `json:"cycles"`
	Order  string `json:"order"`
	Seed   int64  `json:"shuffle_seed"`
	// Time is how long the runs take one after another, without downloads.
	Time        StudyTime           `json:"time"`
	Experiments []PlannedExperiment `json:"experiments"`
	Runs        []PlannedRun        `json:"runs"`
	Skipped     []Skipped           `json:"skipped"`
	// Merged counts the cells that came to an earlier one's experiment.
	Merged int `json:"merged"`
	// Job is what a cluster would be sent for the first runs.
	Job      string      `json:"job,omitempty"`
	Warnings notice.List `json:"warnings"`
}

// StudyTime is how long the runs take one after another, without downloads. The least is
// the sure waits, and the most is the timeouts, or nil if one is lifted.
type StudyTime struct {
	Basis sensor.Basis `json:"basis"`
	// Seconds is a guess, from round figures for a small model on a data-centre card.
	Seconds float64 `json:"seconds"`
	// LeastSeconds adds up the fixed waits.
	LeastSeconds float64 `json:"least_seconds"`
	// MostSeconds adds up the timeouts, and is nil if one is lifted.
	MostSeconds *float64 `json:"most_seconds"`
}

// PlannedExperiment is an Experiment that has not run, with a guess at a run's time.
type PlannedExperiment struct {
	ID      string         `json:"id"`
	Name    string         `json:"name"`
	Engine  string         `json:"engine"`
	Config  map[string]any `json:"config"`
	Varies  map[string]any `json:"varies"`
	Seconds float64        `json:"seconds"`
}

// PlannedRun is one run's place in the order.
type PlannedRun struct {
	Experiment string `json:"experiment"`
	Cycle      int    `json:"cycle"`
}

// Skipped is a cell of the sweep that could not run.
type Skipped struct {
	Config map[string]any `json:"config"`
	Reason string         `json:"reason"`
}
