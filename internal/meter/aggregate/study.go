// Package aggregate is what several runs come to together: the shapes of a study, its plan, a
// tuning and a comparison, and their files. It computes no figure.
package aggregate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

const (
	// StudyFormat names this version of study.json. Adding a key does not change it.
	StudyFormat = "wattmark.study/1"
)

// Pending is the status of a run that has not ended, and of a study that has not.
const Pending journal.Status = "pending"

// Study is study.json: runs that belong together, each a result folder beside it.
type Study struct {
	Format string `json:"format"`
	Dir    string `json:"dir"`
	// Status is pending while it goes on, complete if every run is, interrupted if some are left, and else
	// failed.
	Status journal.Status `json:"status"`
	Error  string         `json:"error,omitempty"`
	// Design is what a resumed study must keep. A command's repeats have none.
	Design      *Design      `json:"design,omitempty"`
	Experiments []Experiment `json:"experiments"`
	// Runs are in their order.
	Runs []StudyRun `json:"runs"`
	// Skipped is the cells that could not run.
	Skipped []Skipped `json:"skipped,omitzero"`
	// HighestLoad is given by analyze --highest-load.
	HighestLoad *HighestLoad `json:"highest_load,omitempty"`
	// Warnings has the study's own, and each kind of its runs' once.
	Warnings notice.List `json:"warnings"`
}

// Design is what, beside its experiments, a study must keep when it is resumed.
type Design struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Cycles int    `json:"cycles"`
	Order  string `json:"order"`
	Seed   int64  `json:"shuffle_seed"`
	// Inputs has the SHA-256 of each local dataset.
	Inputs map[string]string `json:"inputs"`
	// CPUWatts is in no experiment's settings, yet scales every modelled figure.
	CPUWatts float64 `json:"cpu_watts,omitempty"`
	// RerunOf names the folder that this study repeats.
	RerunOf string `json:"rerun_of,omitempty"`
	// Notes is what planning found to warn of.
	Notes notice.List `json:"notes"`
	// Cluster is the file's section of that name.
	Cluster json.RawMessage `json:"cluster,omitempty"`
}

// Experiment is one setting, and what its runs say together.
type Experiment struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Engine string `json:"engine,omitempty"`
	// Config is its settings, as a file holds them.
	Config map[string]any `json:"config,omitempty"`
	// Varies is the dotted keys in which the experiments differ.
	Varies map[string]any `json:"varies,omitempty"`
	// Summary is the mean of its complete runs, with intervals that cover their spread.
	Summary Summary `json:"summary"`
	// ByHardware is given, and Summary's figures are null, if its runs met several kinds.
	ByHardware []Summary `json:"by_hardware,omitempty"`
}

// Summary is the mean over an experiment's complete runs. Its intervals cover the
// spread between them, which no one run's does.
type Summary struct {
	// Runs counts the complete ones.
	Runs     int           `json:"runs"`
	Scope    []sensor.Kind `json:"scope"`
	Basis    *sensor.Basis `json:"basis"`
	Hardware string        `json:"hardware"`
	// HardwareKind is Hardware without the number of devices.
	HardwareKind string `json:"hardware_kind"`
	// Rank is by JPerOutputToken within its RankGroup, from 1 for the least. It is nil if the experiment is
	// alone there, or all fall short.
	Rank *int `json:"rank"`
	// RankGroup is the same for experiments of one HardwareKind and of equal work.
	RankGroup string `json:"rank_group"`
	// RankResolved says that neither the intervals nor a difference in work could reverse it with a neighbour.
	RankResolved bool `json:"rank_resolved"`
	// RankReason says why it comes after the rest, or has no rank.
	RankReason string `json:"rank_reason"`
	// Shortfalls put it after the rest, and off the Pareto front. Their codes are slo_missed, quality_missed, goodput_missed,
	// overloaded, concurrency_unreached, requests_failed and runs_failed.
	Shortfalls notice.List `json:"shortfalls"`

	InputTokensPerRequest  *float64 `json:"input_tokens_per_request"`
	OutputTokensPerRequest *float64 `json:"output_tokens_per_request"`
	// CachedShare is the part of the input tokens that came from the server's cache, if it said so.
	CachedShare *float64 `json:"cached_share"`

	Seconds    figures.Figure `json:"seconds"`
	TotalJ     figures.Figure `json:"total_j"`
	TotalKWh   figures.Figure `json:"total_kwh"`
	AboveIdleJ figures.Figure `json:"above_idle_j"`
	IdleW      figures.Figure `json:"idle_w"`
	MeanW      figures.Figure `json:"mean_w"`

	JPerOutputToken          figures.Figure `json:"j_per_output_token"`
	JPerToken                figures.Figure `json:"j_per_token"`
	JPerRequest              figures.Figure `json:"j_per_request"`
	AboveIdleJPerOutputToken figures.Figure `json:"above_idle_j_per_output_token"`
	OutputTokensPerSecond    figures.Figure `json:"output_tokens_per_second"`
	// WallJ and WallJPerOutputToken are present where a wall meter stood beside the devices counted.
	// They include TotalJ.
	WallJ               figures.Figure `json:"wall_j,omitzero"`
	WallJPerOutputToken figures.Figure `json:"wall_j_per_output_token,omitzero"`
	RequestsPerSecond   figures.Figure `json:"requests_per_second,omitzero"`
	// GoodputPerSecond is the requests that kept to the goodput limits, where there are any.
	GoodputPerSecond figures.Figure `json:"goodput_per_second,omitzero"`

	// LatencyP50MS is the mean of the runs' medians, and the other percentiles are means likewise.
	LatencyP50MS figures.Figure `json:"latency_p50_ms"`
	LatencyP90MS figures.Figure `json:"latency_p90_ms,omitzero"`
	LatencyP99MS figures.Figure `json:"latency_p99_ms,omitzero"`
	TTFTP50MS    figures.Figure `json:"ttft_p50_ms"`
	TTFTP90MS    figures.Figure `json:"ttft_p90_ms,omitzero"`
	TTFTP99MS    figures.Figure `json:"ttft_p99_ms,omitzero"`
	ITLP50MS     figures.Figure `json:"itl_p50_ms,omitzero"`
	ITLP90MS     figures.Figure `json:"itl_p90_ms,omitzero"`
	ITLP99MS     figures.Figure `json:"itl_p99_ms,omitzero"`
	// SLOTTFTMS and SLOTPOTMS are the times that an SLO is judged on: at SLOPercentile, such as 99, with failed
	// requests counted as too slow.
	SLOTTFTMS     figures.Figure `json:"slo_ttft_ms,omitzero"`
	SLOTPOTMS     figures.Figure `json:"slo_tpot_ms,omitzero"`
	SLOPercentile float64        `json:"slo_percentile,omitzero"`

	FailedRequests int `json:"failed_requests"` // in all the runs
	// SLOMet is whether its runs together keep it, and nil without one or if that is not known.
	SLOMet *bool `json:"slo_met"`

	// Scores has accuracy, agreement, j_per_correct_answer and each score_NAME, where they were asked for.
	Scores  map[string]*figures.Figure `json:"scores,omitempty"`
	Scoring *Scoring                   `json:"scoring,omitempty"`

	// EachTotalJ describes the runs' totals themselves.
	EachTotalJ *stats.Summary   `json:"each_total_j"`
	Footprint  result.Footprint `json:"footprint"`
}

// FallsShort reports whether it has any.
func (s Summary) FallsShort() bool { return len(s.Shortfalls) > 0 }

// Energy is the mean run, as far as a footprint needs it.
func (s Summary) Energy() figures.Energy {
	return figures.Energy{Basis: s.Basis, TotalJ: s.TotalJ, JPerOutputToken: s.JPerOutputToken}
}

// StudyRun is one run's place in a study.
type StudyRun struct {
	Experiment string `json:"experiment"`
	Cycle      int    `json:"cycle"` // from 1
	// Status is pending, or a result's.
	Status journal.Status `json:"status"`
	Dir    *string        `json:"dir"` // from the study's folder; nil until it starts
	Error  string         `json:"error,omitempty"`
	// Stage is why a search made the run: start, search or confirm.
	Stage string `json:"stage,omitempty"`
	// State is where a pending run stands: running, or as a cluster's scheduler says.
	State string `json:"state,omitempty"`
}

// Write replaces the study's file.
func (s *Study) Write() error {
	return s.WriteFile(store.StudyFile, func(w io.Writer) error { return store.EncodeJSON(w, s) })
}

// WriteFile replaces a file in the study's folder, whole or not at all.
func (s *Study) WriteFile(name string, write func(io.Writer) error) error {
	if err := fileio.Replace(filepath.Join(s.Dir, name), write); err != nil {
		return fmt.Errorf("the study in %s cannot be written (%w); free some space, or choose another folder with -o", s.Dir, err)
	}
	return nil
}

// ReadStudy loads study.json as it was last written.
func ReadStudy(dir string) (*Study, error) {
	var s Study
	err := store.ReadJSON(filepath.Join(dir, store.StudyFile), StudyFormat, &s, func() error {
		for _, run := range s.Runs {
			if run.Dir != nil && !filepath.IsLocal(*run.Dir) || strings.ContainsAny(run.Experiment, `/\`) {
				return errors.New("a run lies outside it")
			}
		}
		if s.Status == "" || len(s.Experiments) == 0 {
			return store.ErrKeysMissing
		}
		return nil
	})
	return &s, err
}
