package aggregate

import (
	"io"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// TuningFormat names this version of tune.json. Adding a key does not change it.
	TuningFormat = "wattmark.tune/1"
	tuningFile   = "tune.json"
	// WinnerFile is the winner's experiment file, beside it.
	WinnerFile = "best.yaml"
)

// Tuning is tune.json: what a search of a study's sweep came to. The study is in the same folder.
type Tuning struct {
	Format string `json:"format"`
	Dir    string `json:"dir"` // empty for a dry run
	// Status is pending (as in a dry run), complete, interrupted or failed.
	Status journal.Status `json:"status"`
	Error  string         `json:"error,omitempty"`

	// Settings is how many the sweep has.
	Settings int `json:"settings"`
	// Repeats is the fresh runs that confirm a winner: one for each cycle, and at least two. One near its limit gets more.
	Repeats int          `json:"repeats"`
	MaxRuns int          `json:"max_runs"`
	SLO     *journal.SLO `json:"slo"`
	// AtLeast has the lower limits on scores.
	AtLeast map[string]float64 `json:"at_least,omitempty"`
	// AtMost has the upper ones.
	AtMost map[string]float64 `json:"at_most,omitempty"`
	// ForecastRuns is how many runs are likely: one of each setting and the repeats, within MaxRuns.
	ForecastRuns int `json:"forecast_runs"`
	// ForecastS is their modelled time.
	ForecastS float64 `json:"forecast_s"`

	Runs []StudyRun `json:"runs"`
	// Scope and Basis hold for all the energy figures. A run that differs in them stops the search.
	Scope []sensor.Kind `json:"scope"`
	Basis *sensor.Basis `json:"basis"`
	Start Choice        `json:"start"`
	// Winner is nil unless a setting has passed its repeats, and Saving then says why.
	Winner *Choice `json:"winner"`
	// Saving is 1 − Winner/Start, in joules per output token.
	Saving figures.Figure `json:"saving"`
	// Warnings has the search's, the plan's, and those of the winner's and the starting point's runs.
	Warnings notice.List `json:"warnings"`
}

// Choice is a setting, by those of its runs that had no part in choosing it.
type Choice struct {
	Experiment string         `json:"experiment"`
	Name       string         `json:"name"`
	Config     map[string]any `json:"config"`
	// PowerLimitW is given if the cards' limit was changed for it.
	PowerLimitW *float64 `json:"power_limit_w"`
	// ClockMHz is given if their clock was locked for it.
	ClockMHz        *int           `json:"clock_mhz"`
	Runs            int            `json:"runs"`
	JPerOutputToken figures.Figure `json:"j_per_output_token"`
	// Scores is given where the replies were scored.
	Scores map[string]figures.Figure `json:"scores,omitempty"`
	// SLOMet is the verdict on all its runs together, the search's included.
	SLOMet *bool `json:"slo_met"`
	// RunsOverSLO counts those of them that missed it. A winner's can only be near misses.
	RunsOverSLO int `json:"runs_over_slo"`
	// TTFTMS is the worst of its runs, at the SLO's percentile.
	TTFTMS *float64 `json:"ttft_ms"`
	// TPOTMS is likewise the worst.
	TPOTMS *float64 `json:"tpot_ms"`
}

// Write replaces the file in the study's folder.
func (t *Tuning) Write(s *Study) error {
	return s.WriteFile(tuningFile, func(w io.Writer) error { return store.EncodeJSON(w, t) })
}

// ReadTuning loads tune.json as it was last written.
func ReadTuning(dir string) (*Tuning, error) {
	var t Tuning
	if err := store.ReadJSON(filepath.Join(dir, tuningFile), TuningFormat, &t, func() error { return nil }); err != nil {
		return nil, err
	}
	return &t, nil
}
