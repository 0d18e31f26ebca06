package study

import (
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file hands a study's runs to what weighs one setting against another.

// A Pool is the complete runs of one experiment with the same hardware, weights, engine and
// prompts. An experiment that has none has one empty pool.
type Pool struct {
	Experiment aggregate.Experiment
	Runs       []*result.Result
}

// Pools reads the study in dir as it stands. Each result's Dir is where it now lies.
func Pools(dir string) (*aggregate.Study, []Pool, error) {
	r, err := load(dir)
	if err != nil {
		return nil, nil, err
	}
	r.conclude()
	for i, res := range r.results {
		if res != nil {
			res.Dir = filepath.Join(r.Dir, *r.Runs[i].Dir)
		}
	}
	var pools []Pool
	complete := r.complete()
	for _, e := range r.Experiments {
		if len(complete[e.ID]) == 0 {
			pools = append(pools, Pool{Experiment: e})
		}
		for _, runs := range poolsOf(complete[e.ID]) {
			pools = append(pools, Pool{e, runs})
		}
	}
	return r.Study, pools, nil
}

// Pooled sorts the complete runs of one experiment into its pools, in the order of its summaries.
func Pooled(runs []*result.Result) [][]*result.Result { return poolsOf(runs) }

// Hardware describes what a run counted. Runs are pooled only if it is the same.
func Hardware(r *result.Result) string { return hardware(r, true, true) }

// Metrics names every figure that can be averaged, in the order to show them.
func Metrics() []string { return namesOf(metrics()) }

// MetricsOf names those that apply to any of the runs.
func MetricsOf(runs []*result.Result) []string { return namesOf(metricsOf(runs)) }

func namesOf(all []metric) (names []string) {
	for _, m := range all {
		names = append(names, m.name)
	}
	return names
}

// metricNamed takes one of Metrics, or a score of the user's command.
func metricNamed(name string) metric {
	if result.IsOwnScore(name) {
		return scoreMetric(name)
	}
	return metrics()[slices.Index(Metrics(), name)]
}

// Rising reports whether more is better of one of Metrics.
func Rising(name string) bool { return metricNamed(name).rising }

// An Average is one metric over some runs.
type Average struct {
	// Mean is as a study's summary has it. Measured is the same value, with an interval
	// that leaves out the spread of the Values.
	Mean, Measured figures.Figure
	Values         []float64
}

// AverageOf takes one of Metrics over runs that may be pooled.
func AverageOf(name string, runs []*result.Result) (a Average) {
	if len(runs) == 0 {
		return Average{Mean: figures.Null(noneComplete), Measured: figures.Null(noneComplete)}
	}
	m := metricNamed(name)
	a.Mean = m.mean(runs)
	a.Measured, a.Values = m.average(runs)
	return a
}

const noneComplete = "no run is complete"
