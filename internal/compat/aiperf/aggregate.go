package aiperf

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/stats"
)

// This file sums up the repeats of one load.

// A spread is one statistic over the runs, with its 95 % interval.
type spread struct {
	Mean     float64 `json:"mean"`
	Std      float64 `json:"std"`
	Min      float64 `json:"min"`
	Max      float64 `json:"max"`
	CV       float64 `json:"cv"`
	SE       float64 `json:"se"`
	Low      float64 `json:"ci_low"`
	High     float64 `json:"ci_high"`
	Critical float64 `json:"t_critical"`
	Unit     string  `json:"unit"`
}

// WriteAggregate writes nothing for fewer than two complete runs, which have no spread. planned is
// how many there were to be, and study the folder that holds them.
func WriteAggregate(path string, runs []Figures, planned int, study string) error {
	if len(runs) < 2 {
		return nil
	}
	return writeJSON(path, map[string]any{
		"schema_version": "1.0", "metrics": spreads(runs), "wattmark": map[string]any{"dir": study},
		"metadata": map[string]any{"aggregation_type": "confidence", "num_profile_runs": planned, "num_successful_runs": len(runs), "confidence_level": 0.95},
	})
}

// spreads has each statistic that all the runs have, as TAG_STATISTIC.
func spreads(runs []Figures) map[string]spread {
	metrics := map[string]spread{}
	for _, m := range runs[0].metrics {
		for name := range m.stats {
			values := across(runs, m.tag, name)
			if values == nil || slices.Contains([]string{"low", "high", "count", "sum"}, name) {
				continue
			}
			s := spreadOf(values, m.unit)
			// Runs can agree more closely than their sensor can be trusted.
			lows, highs := across(runs, m.tag, "low"), across(runs, m.tag, "high")
			if lows != nil && highs != nil {
				s.Low = min(s.Low, stat.Mean(lows, nil))
				s.High = max(s.High, stat.Mean(highs, nil))
			}
			metrics[m.tag+"_"+name] = s
		}
	}
	return metrics
}

// across is a statistic in each run, or nil if any lacks it.
func across(runs []Figures, tag, name string) (values []float64) {
	for _, run := range runs {
		at := slices.IndexFunc(run.metrics, func(m metric) bool { return m.tag == tag })
		if at < 0 {
			return nil
		}
		value, has := run.metrics[at].stats[name]
		if !has {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func spreadOf(values []float64, unit string) spread {
	n := float64(len(values))
	s := spread{Min: slices.Min(values), Max: slices.Max(values), Critical: stats.Student95(n - 1), Unit: unit}
	s.Mean, s.Std = stat.MeanStdDev(values, nil)
	s.SE = s.Std / math.Sqrt(n)
	s.Low = s.Mean - s.Critical*s.SE
	s.High = s.Mean + s.Critical*s.SE
	if s.Mean != 0 {
		s.CV = s.Std / s.Mean
	}
	return s
}
