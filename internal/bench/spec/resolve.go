package spec

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// This file turns settings into an Experiment, a section at a time.

// Single makes the experiment of a lone run, with a note of the settings that it has no use for.
// file is where they are from, or "".
func (s Settings) Single(file string, getenv func(string) string) (Experiment, error) {
	r := s.resolver(origin{inFile: file != ""}, getenv)
	r.experiment(file)
	r.noteUnused()
	return r.Experiment, r.err
}

// Resolve makes the experiment of one of a study's cells. file is the study's, or "".
// elsewhere says that absolute paths are another machine's.
func (s Settings) Resolve(file string, elsewhere bool, getenv func(string) string) (Experiment, error) {
	r := s.resolver(origin{inFile: file != ""}, getenv)
	r.elsewhere = elsewhere
	r.experiment(file)
	return r.Experiment, r.err
}

func (r *resolver) experiment(file string) {
	r.Command = "run"
	r.Engine = r.text("engine")
	definition := engine.Lookup(r.Engine)
	r.defaults = definition.Defaults
	r.ServingMode = r.text("serving_mode")
	if file != "" {
		r.folder = filepath.Dir(file)
		if !r.has("serving_mode") {
			r.ServingMode = Offline
			r.Notes.Add(runcode.ServingModeAssumed, "The file names no serving_mode, so it is read as offline.")
		}
	}
	r.mode = r.ServingMode
	r.models()
	if r.Model == "" {
		r.refuse("", "%s names no model; give -m NAME, or in a file task: {model: NAME}; or try -e sim", cmp.Or(file, "the command"))
	}
	r.Name = r.text("study_name")
	r.ResultsDir = r.home(r.text("output.results_dir"))
	r.DropReadings = !r.flag("output.save_timeseries")
	r.Limits = Limits{
		ExperimentSeconds: r.number("study_execution.experiment_timeout_seconds"),
		SilenceSeconds:    r.number("study_execution.stdout_silence_timeout_seconds"),
		WallSeconds:       3600 * r.number("study_execution.wall_clock_timeout_hours"),
	}
	r.chooseAPI()
	r.fill()
	r.launch()
	r.requestFields()
	r.quality()
	r.prompts()
	r.Workload.omitSingleBatches()
	r.measurement()
	r.method()
	if r.ServingMode == Offline {
		r.offline()
	} else {
		r.traffic()
		r.serverWarmup()
	}
}

// omitSingleBatches leaves a batch of one at 0, which means the same, so that a file's stored
// settings show a batch only if it has one.
func (w *Workload) omitSingleBatches() {
	for _, size := range []*int{&w.Batch, &w.ImageBatch, &w.AudioBatch} {
		if *size == 1 {
			*size = 0
		}
	}
}

// devices reads which sensors and cards count.
func (r *resolver) devices() {
	const exporters, meters = "measurement.server_metrics_urls", "measurement.meters"
	m := &r.Measurement
	m.GPUs = r.list("measurement.gpus")
	for _, name := range r.list("measurement.sensors") {
		m.Sensors = append(m.Sensors, strings.ToLower(name))
	}
	for i, raw := range r.list(exporters) {
		url, err := httpurl.Complete(fmt.Sprintf("%s number %d", r.name(exporters), i+1), raw, "/metrics")
		if err != nil {
			r.reject(exporters, err)
		}
		m.MetricsURLs = append(m.MetricsURLs, url)
	}
	var err error
	m.Meters, err = fullcatalog.ParseMeters(r.name(meters), r.list(meters))
	if err != nil {
		r.reject(meters, err)
	}
}

func (r *resolver) measurement() {
	r.devices()
	r.energySampler()
	m := &r.Measurement
	if r.flag("measurement.baseline.enabled") {
		m.BaselineSeconds = r.floor("measurement.baseline.duration_seconds", 5)
		r.Baseline = Baseline{
			Strategy: r.text("measurement.baseline.strategy"), KeepSeconds: r.number("measurement.baseline.cache_ttl_seconds"),
			CheckEvery: r.count("measurement.baseline.validation_interval"), Drift: r.number("measurement.baseline.drift_threshold"),
		}
	}
}

func (r *resolver) method() {
	const window = "measurement.measurement_window"
	m := &r.Method
	m.Kind = r.text("measurement.measurement_methodology")
	switch m.Kind {
	case journal.Windowed:
		ends := append(r.list(window), "", "")
		from, fromErr := strconv.ParseFloat(ends[0], 64)
		to, toErr := strconv.ParseFloat(ends[1], 64)
		m.FromSeconds = from
		m.ToSeconds = to
		if fromErr != nil || toErr != nil || len(ends) != 4 || from < 0 || to <= from || to > maxSeconds {
			r.refuse(window+" measurement.measurement_methodology", "windowed needs measurement_window: [FROM, TO], in seconds and in that order")
		}
	case journal.SteadyState:
		m.DiscardShare = r.number("measurement.warmup_discard_fraction")
		m.Detect = r.flag("measurement.steady_state_auto_detect")
		seconds := r.optional("measurement.warmup_discard_seconds")
		if seconds != nil {
			m.FromSeconds = *seconds
			m.DiscardShare = 0
		}
	}
}

func (r *resolver) offline() {
	t, w := &r.Traffic, &r.Warmup
	t.Requests = r.count("task.dataset.n_prompts")
	t.Concurrency = 1
	if !engine.Lookup(r.Engine).HasWorker() {
		asked := r.has("offline.concurrency")
		t.Concurrency = r.offlineConcurrency()
		if asked { // the engine's default, or one that follows its slots, is only a ceiling
			r.Notes = append(r.Notes, t.Unreached(t.Requests, "task.dataset.n_prompts")...)
		}
	}
	if !r.flag("offline.warmup.enabled") {
		return
	}
	t.WarmupRequests = r.count("offline.warmup.n_prompts")
	w.RestSeconds = r.floor("offline.warmup.thermal_floor_seconds", 30)
	w.RestUntilSteady = !r.has("offline.warmup.thermal_floor_seconds")
	if r.flag("offline.warmup.convergence_detection") {
		w.Converge = &Convergence{
			Threshold: r.number("offline.warmup.cv_threshold"), Over: r.count("offline.warmup.window_size"),
			Least: r.count("offline.warmup.min_prompts"), Most: r.count("offline.warmup.max_prompts"),
		}
		c := w.Converge
		if c.Most < max(c.Least, c.Over) {
			r.refuse("offline.warmup.max_prompts offline.warmup.min_prompts offline.warmup.window_size", "max_prompts is under min_prompts or window_size; raise it")
		}
	}
}
