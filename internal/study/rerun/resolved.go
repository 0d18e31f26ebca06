package rerun

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file works out the settings of a folder from before settings were stored. That format is
// closed, so these tables never grow.

// listExperiments makes a file of what study.json has.
func (f *Folder) listExperiments() *llem.File {
	design := f.Study.Design
	execution := map[string]any{"n_cycles": design.Cycles, "deduplicate_equivalent": false}
	if f.Tuning == nil {
		execution["experiment_order"] = design.Order
	}
	top := spec.Document{"study_execution": execution}
	if design.Name != "" {
		top["study_name"] = design.Name
	}
	var experiments []spec.Settings
	for _, e := range f.Study.Experiments {
		settings := spec.Document(e.Config).Settings(f.studyFile())
		f.guessInputs(settings)
		experiments = append(experiments, settings)
	}
	lacking := "its gaps or its timeouts: the defaults stand in"
	if design.Cluster != nil {
		lacking += ", and it runs here and not on its cluster"
	}
	f.Notes.Add(runcode.RerunIncomplete, "The original has no %s, and so does not give %s.", spec.StoredFile, lacking)
	return llem.Listing(f.studyFile(), top.Settings(f.studyFile()), experiments)
}

// likeAPath tells a local file from a name on the hub.
var likeAPath = regexp.MustCompile(`(?i)^[./~]|^[^:]*\.(gguf|jsonl?|ndjson|csv|tsv|txt|parquet)$`)

// guessInputs takes for files the settings that look like them.
func (f *Folder) guessInputs(settings spec.Settings) {
	local := settings.With()
	if f.Profile || settings["engine"].Value == engine.Endpoint {
		delete(local, "task.model")
	}
	local.MovePaths(func(path string) string {
		if likeAPath.MatchString(path) {
			f.inputs[path] = path
		}
		return path
	})
}

// Each line of these tables is a field of config.json, and the key that gave it. A zero gives none.
const (
	commonFields = `workload.input_tokens.mean task.max_input_tokens
		workload.max_input_tokens task.max_input_tokens
		workload.input_tokens.stddev task.input_tokens_stddev
		workload.output_tokens.mean task.max_output_tokens
		workload.output_tokens.stddev task.output_tokens_stddev
		workload.exact_output task.exact_output
		workload.tokenizer task.tokenizer.name
		workload.tokenizer_revision task.tokenizer.revision
		workload.batch_size task.texts_per_request
		workload.prefixes task.n_prefixes
		workload.prefix_tokens task.prefix_tokens
		workload.image_batch_size task.images.images_per_request
		workload.audio_batch_size task.audio.clips_per_request
		workload.images.width_mean task.images.width_mean
		workload.images.width_stddev task.images.width_stddev
		workload.images.height_mean task.images.height_mean
		workload.images.height_stddev task.images.height_stddev
		workload.images.format task.images.format
		workload.audio.length_mean task.audio.seconds_mean
		workload.audio.length_stddev task.audio.seconds_stddev
		workload.audio.depths task.audio.depths
		workload.audio.sample_rates task.audio.sample_rates_khz
		workload.audio.channels task.audio.channels
		workload.sessions.count server.sessions.n_sessions
		workload.sessions.turns.mean server.sessions.turns_mean
		workload.sessions.turns.stddev server.sessions.turns_stddev
		workload.sessions.delay_ms.mean server.sessions.delay_mean_ms
		workload.sessions.delay_ms.stddev server.sessions.delay_stddev_ms
		workload.sessions.delay_ratio server.sessions.delay_ratio
		measurement.sensors measurement.sensors
		measurement.gpus measurement.gpus
		goodput server.traffic.goodput
		slo.ttft_ms server.traffic.slo.ttft_ms
		slo.tpot_ms server.traffic.slo.tpot_ms
		slo.percentile server.traffic.slo.percentile`
	runningServerFields = `endpoint.url endpoint.url
		endpoint.type endpoint.type
		endpoint.path endpoint.path
		endpoint.backend endpoint.backend
		endpoint.headers endpoint.headers`
	profileFields = `endpoint.streaming request.streaming
		endpoint.extra_inputs request.extra_inputs
		endpoint.request_timeout_seconds request.timeout_seconds
		workload.prompts task.dataset.n_entries
		traffic.warmup_requests server.warmup.n_requests`
	runFields = `engine engine
		serving_mode serving_mode
		model task.model
		workload.order task.dataset.order
		workload.prompts task.dataset.n_prompts
		launch.latency_profiling measurement.latency_profiling
		launch.runner runners.ENGINE
		launch.image images.ENGINE
		launch.engine_params ENGINE.engine_params
		launch.sampling_params ENGINE.sampling_params
		baseline.strategy measurement.baseline.strategy
		method.kind measurement.measurement_methodology
		method.discard_share measurement.warmup_discard_fraction
		method.detect measurement.steady_state_auto_detect
		limits.experiment_timeout_seconds study_execution.experiment_timeout_seconds
		limits.silence_timeout_seconds study_execution.stdout_silence_timeout_seconds`
	trafficFields = `traffic.rate server.traffic.rate
		traffic.concurrency_cap server.traffic.concurrency_cap
		traffic.requests server.traffic.window_requests
		traffic.window_seconds server.traffic.window_seconds
		traffic.burstiness server.traffic.burstiness
		traffic.seed server.traffic.seed
		traffic.speed server.traffic.speed
		traffic.stable_percent server.traffic.stability_percent`
	offlineFields = `traffic.requests task.dataset.n_prompts
		traffic.warmup_requests offline.warmup.n_prompts
		warmup.convergence.cv_threshold offline.warmup.cv_threshold
		warmup.convergence.window_size offline.warmup.window_size
		warmup.convergence.min_prompts offline.warmup.min_prompts
		warmup.convergence.max_prompts offline.warmup.max_prompts`
)

// A reversal is the settings being worked out from a config.json. Whatever it gets wrong is named
// in the new result, whose config.json is held against that one.
type reversal struct {
	*original
	settings spec.Settings
}

func (o *original) settingsFromConfig() spec.Settings {
	r := reversal{o, spec.Settings{}}
	r.set("task.random_seed", int(r.get("workload.random_seed").Int()))
	r.prompts()
	r.take(commonFields)
	if r.get("engine").Str == engine.Endpoint {
		r.take(runningServerFields)
	}
	// An engine that the run started had an exporter at its own address of that day.
	if engine.Lookup(r.get("engine").Str).MetricsPath == "" {
		r.take("measurement.server_metrics_urls measurement.server_metrics_urls")
	}
	if r.command() == "profile" {
		r.profile()
	} else {
		r.run()
	}
	return r.settings
}

func (r reversal) set(key string, value any) {
	r.settings[key] = spec.Setting{Value: value, Place: filepath.Join(r.dir, "config.json")}
}

func (r reversal) take(table string) {
	for line := range strings.Lines(table) {
		field, key, _ := strings.Cut(strings.TrimSpace(line), " ")
		value := r.get(field)
		if !isZero(value) {
			r.set(strings.ReplaceAll(key, "ENGINE", r.get("engine").Str), value.Value())
		}
	}
}

func isZero(value gjson.Result) bool {
	return slices.Contains([]string{"", "null", "false", "0", `""`, "{}", "[]"}, value.Raw)
}

func (r reversal) prompts() {
	file := r.get("workload.input_file").Str
	switch {
	case r.get("workload.trace").Bool():
		r.set("task.dataset.input_file", "payload:"+file)
	case r.get("workload.order").Exists():
		r.set("task.dataset.source", file)
		r.set("task.max_input_tokens", nil) // unless it had one
	case file != "":
		r.set("task.dataset.input_file", file)
	default:
		r.set("task.dataset.source", "synthetic")
	}
	r.set("task.max_output_tokens", nil)
}

func (r reversal) profile() {
	r.take(profileFields)
	r.traffic()
	r.set("task.models", []any{r.get("model").Str})
	r.take("models task.models")
	if r.get("random_model").Bool() {
		r.set("task.model_selection", "random")
	}
	if r.get("endpoint.streaming").Bool() {
		r.take("endpoint.stall_timeout_seconds request.stall_timeout_seconds")
	}
	r.set("measurement.baseline.duration_seconds", r.get("measurement.baseline_seconds").Num)
}

func (r reversal) traffic() {
	r.take(trafficFields)
	switch {
	case r.get("workload.sessions").Exists():
		r.take("traffic.concurrency server.sessions.concurrency")
	case r.get("traffic.burstiness").Exists():
		r.set("server.traffic.arrival", "gamma")
	case r.get("traffic.rate").Exists():
		r.set("server.traffic.arrival", "constant")
	case !r.get("traffic.speed").Exists():
		r.take("traffic.concurrency server.traffic.concurrency")
	}
	interval := r.get("traffic.interval_seconds")
	if interval.Exists() {
		r.set("server.traffic.interval_ms", 1000*interval.Num)
	}
}

func (r reversal) run() {
	r.take(runFields)
	name := r.get("engine").Str
	options := r.get("launch.llem_execution").Map()
	for _, option := range slices.Sorted(maps.Keys(options)) {
		r.set(name+".llem_execution."+option, options[option].Value())
	}
	if slices.Contains(engine.Lookup(name).OtherEndpointTypes, r.get("endpoint.type").Str) {
		r.take("endpoint.type ENGINE.endpoint_type")
	}
	r.set("measurement.baseline.enabled", r.get("measurement.baseline_seconds").Num > 0)
	r.take("measurement.baseline_seconds measurement.baseline.duration_seconds")
	if r.get("method.to_seconds").Exists() {
		r.set("measurement.measurement_window", []any{r.get("method.from_seconds").Num, r.get("method.to_seconds").Num})
	} else {
		r.take("method.from_seconds measurement.warmup_discard_seconds")
	}
	if r.get("serving_mode").Str == spec.Offline {
		r.offline()
	} else {
		r.server()
	}
}

func (r reversal) offline() {
	r.take(offlineFields)
	if !engine.Lookup(r.get("engine").Str).HasWorker() {
		r.take("traffic.concurrency offline.concurrency")
	}
	warmed := r.get("warmup").Exists() || r.get("traffic.warmup_requests").Num > 0
	r.set("offline.warmup.enabled", warmed)
	if warmed {
		r.set("offline.warmup.thermal_floor_seconds", r.get("warmup.rest_seconds").Num)
		r.set("offline.warmup.convergence_detection", r.get("warmup.convergence").Exists())
	}
}

func (r reversal) server() {
	r.traffic()
	r.set("server.traffic.ramp_exclusion_seconds", r.get("traffic.ramp_seconds").Num)
	r.take("warmup.rest_seconds server.cooldown_seconds")
	if r.get("warmup.until_steady").Bool() {
		r.set("server.warmup.mode", "composite")
		r.set("server.warmup.timeout_seconds", r.get("warmup.seconds").Num)
		return
	}
	r.set("server.warmup.mode", "fixed")
	r.set("server.warmup.duration_seconds", r.get("warmup.seconds").Num)
}
