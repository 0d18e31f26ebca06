// Package enginepage reads the metrics that an inference server keeps of itself, and turns them
// into a journal's records of what it served.
package enginepage

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/metricspage"
)

// ErrNoEngine is the error of a page that no known engine wrote.
var ErrNoEngine = errors.New("it has no metrics of vLLM, SGLang, llama.cpp or Triton")

// largestCount is beyond what any server counts, and low enough for a page's series to be summed.
const largestCount = 1 << 44

// A snapshot is one read of a page.
type snapshot struct {
	models  map[string]journal.Page
	started time.Time // when the server did; zero if it does not say
}

// wantedMetrics returns the test for the names that interpret reads.
func wantedMetrics() func(string) bool {
	known := engines()
	return func(metric string) bool {
		if metric == processStart || metric == tensorRTRequests || metric == tensorRTBlocks {
			return true
		}
		return slices.ContainsFunc(known, func(e engine) bool { return e.has(metric) })
	}
}

// interpret sums a page's series by model. process tells the server from one that takes its
// place, if something other than the page does.
func interpret(samples []metricspage.Sample, process string) (snapshot, error) {
	var shot snapshot
	var usable []metricspage.Sample
	for _, s := range samples {
		if s.Name == tensorRTRequests {
			s.Name += ":" + s.Labels["request_type"]
		}
		inRange := s.Value >= 0 && s.Value < largestCount // false for NaN too
		switch {
		case !inRange:
		case s.Name == processStart:
			shot.started = time.UnixMilli(int64(s.Value * 1000))
			process = strconv.FormatFloat(s.Value, 'f', -1, 64)
		default:
			usable = append(usable, s)
		}
	}
	for _, e := range engines() {
		shot.models = e.models(usable, process)
		if len(shot.models) > 0 {
			addTensorRTCache(shot.models, usable)
			dropPipelineSteps(shot.models)
			return shot, nil
		}
	}
	return shot, ErrNoEngine
}

func modelLabel(s metricspage.Sample) string {
	return cmp.Or(s.Labels["model_name"], s.Labels["model"])
}

func (e engine) models(samples []metricspage.Sample, process string) map[string]journal.Page {
	// A scheduler's gauge is repeated for each card and priority, and only schedulers add up.
	type scheduler struct {
		model, id string
		gauge     journal.Gauge
	}
	levels := map[scheduler]float64{}
	models := map[string]journal.Page{}
	for _, s := range samples {
		if !e.has(s.Name) {
			continue
		}
		model := modelLabel(s)
		if _, seen := models[model]; !seen {
			models[model] = e.emptyPage(model, process)
		}
		if counter := e.counters[s.Name]; counter != "" {
			models[model].Counters[counter] += int(s.Value)
			continue
		}
		key := scheduler{model, cmp.Or(s.Labels["engine"], s.Labels["dp_rank"], s.Labels["version"]), e.gauges[s.Name]}
		levels[key] = max(levels[key], s.Value)
	}
	for key, level := range levels {
		gauges := models[key.model].Gauges
		if key.gauge == journal.CacheUsed {
			gauges[key.gauge] = max(gauges[key.gauge], level) // the fullest is the one that pre-empts
		} else {
			gauges[key.gauge] += level
		}
	}
	return models
}

func (e engine) emptyPage(model, process string) journal.Page {
	page := journal.Page{
		Engine: e.name, Model: model, Process: process, CountsAtEnd: e.countsAtEnd, GaugesLag: e.gaugesLag,
		Counters: map[journal.Counter]int{}, Gauges: map[journal.Gauge]float64{},
	}
	if e.hidesZeros {
		for _, counter := range e.counters {
			page.Counters[counter] = 0
		}
	}
	return page
}

// addTensorRTCache works out the share in use from the counts of blocks.
func addTensorRTCache(models map[string]journal.Page, samples []metricspage.Sample) {
	for model, page := range models {
		blocks := map[string]float64{}
		for _, s := range samples {
			if s.Name == tensorRTBlocks && modelLabel(s) == model {
				blocks[s.Labels["kv_cache_block_type"]] += s.Value
			}
		}
		if blocks["max"] > 0 {
			page.Gauges[journal.CacheUsed] = blocks["used"] / blocks["max"]
		}
	}
}

// dropPipelineSteps keeps only the models that generate, if any is seen to. Triton lists an
// ensemble and each of its steps as a model, and counts one request in them all.
func dropPipelineSteps(models map[string]journal.Page) {
	generates := func(page journal.Page) bool {
		_, batches := page.Gauges[journal.Running]
		_, counts := page.Counters[journal.OutputCount]
		return batches || counts
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(models)), generates) {
		maps.DeleteFunc(models, func(_ string, page journal.Page) bool { return !generates(page) })
	}
}

// continues reports whether a page can be a later one of the same process.
func continues(earlier, later journal.Page) bool {
	for counter, total := range later.Counters {
		if total < earlier.Counters[counter] {
			return false
		}
	}
	return earlier.Process == later.Process
}

// continuedBy is continues for each model that both reads have.
func (s snapshot) continuedBy(later snapshot) bool {
	for model, page := range later.models {
		earlier, known := s.models[model]
		if known && !continues(earlier, page) {
			return false
		}
	}
	return true
}
