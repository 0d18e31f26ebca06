package spec

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file turns settings into an Experiment, a section at a time.

// Experiment makes one of a file that is not a study, the environment and the defaults.
func (f *File) Experiment(getenv func(string) string) (Experiment, error) {
	r := f.Given().resolver(getenv)
	r.e.Notes = slices.Clone(f.notes)
	r.experiment(f.Path)
	r.noteUnused(f.Settings)
	return r.e, r.err
}

// Resolve makes the experiment of one of a study's cells. file is the study's, or "".
// elsewhere says that absolute paths are another machine's.
func (s Settings) Resolve(file string, elsewhere bool, getenv func(string) string) (Experiment, error) {
	r := s.resolver(getenv)
	r.elsewhere = elsewhere
	r.experiment(file)
	return r.e, r.err
}

func (r *resolver) experiment(file string) {
	r.e.Engine = r.text("engine")
	definition := engine.Lookup(r.e.Engine)
	r.defaults = definition.Defaults
	r.e.ServingMode = r.text("serving_mode")
	if file != "" {
		r.folder = filepath.Dir(file)
		if !r.has("serving_mode") {
			r.e.ServingMode = Offline
			r.e.Notes.Add(notice.ServingModeAssumed, "The file names no serving_mode, so it is read as offline.")
		}
	}
	r.e.Model = r.text("task.model")
	if r.e.Model == "" {
		r.refuse("", "%s names no model; give -m NAME, or in a file task: {model: NAME}; or try -e sim", cmp.Or(file, "the command"))
	}
	r.e.Model, r.e.Name = r.locate(r.e.Model), r.text("study_name")
	r.e.ResultsDir, r.e.DropReadings = r.home(r.text("output.results_dir")), !r.flag("output.save_timeseries")
	r.e.Limits = Limits{
		ExperimentSeconds: r.number("study_execution.experiment_timeout_seconds"), SilenceSeconds: r.number("study_execution.stdout_silence_timeout_seconds"),
		WallSeconds: 3600 * r.number("study_execution.wall_clock_timeout_hours"),
	}
	r.launch()
	r.workload()
	r.measurement()
	r.method()
	if r.e.ServingMode == Offline {
		r.offline()
	} else {
		r.server()
	}
}

func (r *resolver) workload() {
	w := &r.e.Workload
	w.Seed = int64(r.count("task.random_seed"))
	w.OutputTokens.Mean = r.count("task.max_output_tokens")
	w.RepeatPrompts = r.flag("task.dataset.repeat_prompts")
	if r.has("task.dataset.prompt_salt") {
		w.Salt = new(int64(r.count("task.dataset.prompt_salt")))
	}
	if w.RepeatPrompts && w.Salt != nil {
		r.refuse("task.dataset.prompt_salt", "repeat_prompts sends prompts as they are, so that prompt_salt has no use; keep one")
	}
	if source := r.text("task.dataset.source"); source != "synthetic" {
		w.InputFile = r.locate(source)
		w.Order = r.text("task.dataset.order")
		w.Prompts = r.count("task.dataset.n_prompts")
		w.MaxInputTokens = r.count("task.max_input_tokens")
		err, checked := r.datasets[w.InputFile]
		if !checked {
			err = workload.Dataset{Source: w.InputFile}.Check()
			r.datasets[w.InputFile] = err
		}
		if err != nil && (!r.elsewhere || !filepath.IsAbs(source)) {
			r.refuse("task.dataset.source", "%w", err)
		}
	} else if w.InputTokens.Mean = r.count("task.max_input_tokens"); w.InputTokens.Mean == 0 {
		r.refuse("task.max_input_tokens", "synthetic prompts need a length; give task.max_input_tokens")
	}
}

func (r *resolver) measurement() {
	m := &r.e.Measurement
	m.GPUs = r.list("measurement.gpus")
	for _, name := range r.list("measurement.sensors") {
		m.Sensors = append(m.Sensors, strings.ToLower(name))
	}
	for _, raw := range r.list("measurement.server_metrics_urls") {
		url, err := httpurl.Complete("a server_metrics_urls entry", raw, "/metrics")
		m.MetricsURLs = append(m.MetricsURLs, url)
		if err != nil {
			r.refuse("measurement.server_metrics_urls", "%w", err)
		}
	}
	if sampler := r.text("measurement.energy_sampler"); len(m.Sensors) == 0 {
		m.Sensors = map[string][]string{"": {"none"}, "none": {"none"}, "nvml": {"nvml"}, "codecarbon": {"auto", "cpu-model"}}[sampler]
		m.AddCPU = sampler == "zeus"
		if slices.Contains(m.Sensors, "none") && len(m.GPUs)+len(m.MetricsURLs) > 0 {
			r.refuse("measurement.energy_sampler", "energy_sampler: null reads no sensor, so there are no cards or exporters to choose from; drop it, or place the engine with CUDA_VISIBLE_DEVICES")
		}
	} else if sampler != "auto" {
		r.refuse("measurement.sensors", "measurement.sensors and energy_sampler both choose the sensors; keep one")
	}
	if r.flag("measurement.baseline.enabled") {
		m.BaselineSeconds = r.floor("measurement.baseline.duration_seconds", 5)
		r.e.Baseline = Baseline{
			Strategy: r.text("measurement.baseline.strategy"), KeepSeconds: r.number("measurement.baseline.cache_ttl_seconds"),
			CheckEvery: r.count("measurement.baseline.validation_interval"), Drift: r.number("measurement.baseline.drift_threshold"),
		}
	}
}

func (r *resolver) method() {
	const window = "measurement.measurement_window"
	m := &r.e.Method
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
		if seconds := r.optional("measurement.warmup_discard_seconds"); seconds != nil {
			m.FromSeconds = *seconds
			m.DiscardShare = 0
		}
	}
}

func (r *resolver) offline() {
	t, w := &r.e.Traffic, &r.e.Warmup
	t.Requests = r.count("task.dataset.n_prompts")
	t.Concurrency = 1
	if !engine.Lookup(r.e.Engine).HasWorker() {
		asked := r.has("offline.concurrency")
		t.Concurrency = r.offlineConcurrency()
		if asked { // the engine's default, or one that follows its slots, is only a ceiling
			r.e.Notes = append(r.e.Notes, t.Unreached(t.Requests, "task.dataset.n_prompts")...)
		}
	}
	if !r.flag("offline.warmup.enabled") {
		return
	}
	t.WarmupRequests = r.count("offline.warmup.n_prompts")
	w.RestSeconds = r.floor("offline.warmup.thermal_floor_seconds", 30)
	if r.flag("offline.warmup.convergence_detection") {
		w.Converge = &Convergence{
			Threshold: r.number("offline.warmup.cv_threshold"), Over: r.count("offline.warmup.window_size"),
			Least: r.count("offline.warmup.min_prompts"), Most: r.count("offline.warmup.max_prompts"),
		}
		if c := w.Converge; c.Most < max(c.Least, c.Over) {
			r.refuse("offline.warmup.max_prompts offline.warmup.min_prompts offline.warmup.window_size", "max_prompts is under min_prompts or window_size; raise it")
		}
	}
}

func (r *resolver) server() {
	const in = "server.traffic."
	t, w := &r.e.Traffic, &r.e.Warmup
	t.Rate = r.number(in + "rate")
	t.Concurrency = r.count(in + "concurrency")
	switch {
	case t.Rate > 0 && r.has(in+"concurrency"):
		r.refuse(in+"concurrency", "rate and concurrency are two ways to pace requests; keep one, or limit a rate with concurrency_cap")
	case t.Rate > 0:
		t.Concurrency = 0
		t.Cap = r.count(in + "concurrency_cap")
		t.Burstiness = 1
		// With arrival: poisson it is passed over, as a sweep of the arrivals has one for both kinds.
		if r.text(in+"arrival") == "gamma" || r.has(in+"burstiness") && !r.has(in+"arrival") {
			t.Burstiness = r.number(in + "burstiness")
		}
		t.Seed = r.e.Workload.Seed
		if r.has(in + "seed") {
			t.Seed = int64(r.count(in + "seed"))
		}
		if r.text(in+"arrival") != "gamma" && t.Burstiness != 1 {
			r.refuse(in+"burstiness", "Poisson arrivals have a burstiness of 1; add arrival: gamma")
		}
	case t.Concurrency == 0:
		r.refuse("serving_mode", "a server needs traffic; add server: {traffic: {rate: N}}, or concurrency: N there")
	}
	t.RampSeconds = r.number(in + "ramp_exclusion_seconds")
	t.Requests = r.count(in + "window_requests")
	switch {
	case t.Requests > 0 && r.has(in+"window_seconds"):
		r.refuse(in+"window_requests", "window_seconds and window_requests both end the window; keep one")
	case t.Requests > 0:
	case t.Rate == 0 && !r.has(in+"window_seconds") && !r.has(in+"concurrency"): // the engine's own little run
		t.Requests = r.count("task.dataset.n_prompts")
	default:
		t.WindowSeconds = r.number(in + "window_seconds")
	}
	if t.RampSeconds == 0 { // a ramp fills the concurrency before the window
		r.e.Notes = append(r.e.Notes, t.Unreached(t.Requests, in+"window_requests")...)
	}
	if slo := (journal.SLO{TTFTMS: r.optional(in + "slo.ttft_ms"), TPOTMS: r.optional(in + "slo.tpot_ms"), Percentile: r.number(in + "slo.percentile")}); slo.TTFTMS != nil || slo.TPOTMS != nil {
		r.e.SLO = &slo
	}
	w.Seconds = r.number("server.warmup.duration_seconds")
	w.RestSeconds = r.number("server.cooldown_seconds")
	w.UntilSteady = r.text("server.warmup.mode") == "composite"
	if w.UntilSteady {
		w.Seconds = r.number("server.warmup.timeout_seconds")
	}
}
