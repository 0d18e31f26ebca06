package aggregate

import (
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// ComparisonFormat names this version of what compare prints. Adding a key does not change it.
const ComparisonFormat = "wattmark.compare/1"

// The verdicts on B against A.
const (
	Lower      = "lower"
	Higher     = "higher"
	Unresolved = "unresolved"
)

// The directions in which a change can pass a gate's limit.
const (
	Above = "above"
	Below = "below"
)

// Comparison is how the runs in one folder differ from those in another.
type Comparison struct {
	Format string `json:"format"`
	// A and B are the folders, as they were given.
	A string `json:"a"`
	B string `json:"b"`
	// Metrics is that of the only pair. Several pairs are never pooled, so it is then null figures.
	Metrics  map[string]Change `json:"metrics"`
	Pairs    []Pair            `json:"pairs"`
	Gates    []Gate            `json:"gates"`
	Warnings notice.List       `json:"warnings"`
}

// Pair is an experiment of A and its counterpart in B.
type Pair struct {
	A       Side              `json:"a"`
	B       Side              `json:"b"`
	Scope   []sensor.Kind     `json:"scope"`
	Basis   *sensor.Basis     `json:"basis"`
	Metrics map[string]Change `json:"metrics"`
	// Differences has each key of the setup or the settings in which the sides differ, with the values that
	// their runs had.
	Differences []Difference `json:"differences"`
	// Unfair says why the second side could look better than the first without being so.
	Unfair string `json:"unfair,omitempty"`
}

// Side is one half of a pair. Experiment is empty for a run on its own.
type Side struct {
	Experiment string `json:"experiment,omitempty"`
	Name       string `json:"name"`
	Runs       int    `json:"runs"`
	// Requests is those that succeeded or failed, also in the runs that failed and are left out.
	Requests       int `json:"requests"`
	FailedRequests int `json:"failed_requests"`

	Shortfalls notice.List `json:"shortfalls"`
}

// Change is one metric on both sides, and B/A − 1.
type Change struct {
	A figures.Figure `json:"a"`
	B figures.Figure `json:"b"`
	// Change is a fraction: 0.05 is 5 %.
	Change figures.Figure `json:"change"`
	// Verdict is lower, higher or unresolved.
	Verdict string `json:"verdict"`
}

// Difference is a setting or a fact of the setup, with the values that each side's runs had.
type Difference struct {
	Key string   `json:"key"`
	A   []string `json:"a"`
	B   []string `json:"b"`
}

// Gate is a limit on one metric's change in one of the pairs. Tripped is nil, and there
// is a Reason, if it cannot be judged.
type Gate struct {
	Metric string `json:"metric"`
	// Direction is above or below.
	Direction string `json:"direction"`
	// Limit is a fraction.
	Limit float64 `json:"limit"`
	// Pair is an index among the pairs.
	Pair int `json:"pair"`
	// Tripped is nil, with a Reason, if the gate cannot be judged.
	Tripped *bool  `json:"tripped"`
	Reason  string `json:"reason,omitempty"`
}
