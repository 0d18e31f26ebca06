package spec

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// This file lists every key of an experiment file. The checks, the defaults and the
// JSON Schema all come from that one list.

// The kinds of value, by their names in JSON Schema.
const (
	text, boolean, integer, number, list, object = "string", "boolean", "integer", "number", "array", "object"
)

type key struct {
	path, kind, help string
	fallback         any
	low, high        float64
	choices          []string
	nullable         bool // null is a value of its own, and not just the lack of one
}

func word(path, help string, fallback any) key {
	return key{path: path, kind: text, help: help, fallback: fallback}
}

// choice defaults to the first.
func choice(path, help string, choices ...string) key {
	return key{path: path, kind: text, help: help, fallback: choices[0], choices: choices}
}

func flag(path, help string, fallback bool) key {
	return key{path: path, kind: boolean, help: help, fallback: fallback}
}

func count(path, help string, fallback any, low, high float64) key {
	return key{path: path, kind: integer, help: help, fallback: fallback, low: low, high: high}
}

func amount(path, help string, fallback any, low, high float64) key {
	return key{path: path, kind: number, help: help, fallback: fallback, low: low, high: high}
}

func wait(path, help string, fallback any) key { return amount(path, help, fallback, 0, maxSeconds) }

func (k key) orNull() key {
	k.nullable = true
	return k
}

func (k key) unset() key {
	k.fallback = nil
	return k
}

// keys is built once, since a study looks into it for each setting of each cell.
var keys = sync.OnceValue(listKeys)

var keysByPath = sync.OnceValue(func() map[string]key {
	byPath := map[string]key{}
	for _, k := range keys() {
		byPath[k.path] = k
	}
	return byPath
})

func listKeys() []key {
	all := []key{
		word("version", "A label of your own, which changes nothing", nil),
		word("study_name", "Names the result folder, in place of the model", nil),
		choice("serving_mode", "A fixed set of prompts, or traffic to a server", Offline, Server),
		choice("engine", "What serves the model", engine.Names()...),
		word("endpoint.url", "The address of a server that is already running, for engine: endpoint", nil),
		choice("endpoint.type", "Its API", "chat", "completions", "ollama"),
		choice("sampling_preset", "Defaults for sampling_params", "deterministic", "standard", "creative", "factual").unset(),
		{path: "passthrough_kwargs", kind: object, help: "Further engine_params, for whichever engine runs"},

		word("task.model", "A hub id or a path; for Ollama, also one of its own names", nil),
		count("task.max_input_tokens", "Prompts are cut to this; null lifts it", 256, 1, maxTokens).orNull(),
		count("task.max_output_tokens", "The most tokens in a reply; null lifts it", 256, 1, maxTokens).orNull(),
		count("task.random_seed", "Seeds the sampling, the order of prompts and the arrivals", 42, 0, math.MaxInt32),
		word("task.dataset.source", "aienergyscore, synthetic, another hub dataset, or a JSONL, CSV, text or Parquet file", "aienergyscore"),
		count("task.dataset.n_prompts", "How many prompts to use", 100, 1, maxRequests),
		choice("task.dataset.order", "Their order", "interleaved", "grouped", "shuffled"),
		flag("task.dataset.repeat_prompts", "Send prompts exactly as they are, even if a cache may answer them", false),
		count("task.dataset.prompt_salt", "A result's setup.prompt_salt, to begin the prompts as that run did", nil, 0, MaxSalt),

		choice("measurement.energy_sampler", "LLenergyMeasure's name for the sensors; null reads none", "auto", "nvml", "zeus", "codecarbon", "none").orNull(),
		{path: "measurement.sensors", kind: list, help: "As --sensor, in place of energy_sampler"},
		{path: "measurement.gpus", kind: list, help: "As --gpus: the cards that the engine gets, and that count"},
		{path: "measurement.server_metrics_urls", kind: list, help: "As --server-metrics-urls"},
		flag("measurement.latency_profiling", "Have an offline engine time its first and last tokens", false),
		choice("measurement.measurement_methodology", "Which part of the run the figures cover", "total", "windowed", "steady_state"),
		{path: "measurement.measurement_window", kind: list, help: "For windowed: [from, to], in seconds from the run's start"},
		amount("measurement.warmup_discard_fraction", "For steady_state: the share of the run to leave out at its start", 0.1, 0, 0.95),
		wait("measurement.warmup_discard_seconds", "For steady_state: the seconds to leave out, in place of a share", nil),
		flag("measurement.steady_state_auto_detect", "For steady_state: begin where power levels off", false),
		flag("measurement.baseline.enabled", "Measure idle power, with the engine loaded", true),
		wait("measurement.baseline.duration_seconds", "For how long", 30),
		choice("measurement.baseline.strategy", "Whether an earlier baseline of the same setup may stand in", "validated", "cached", "fresh"),
		wait("measurement.baseline.cache_ttl_seconds", "For how long it may", 7200),
		count("measurement.baseline.validation_interval", "For validated: check it on every Nth use", 5, 1, maxRequests),
		amount("measurement.baseline.drift_threshold", "For validated: the change that has it measured again", 0.1, 0, 1),

		count("offline.concurrency", "Prompts in flight at once, for an engine that takes them over HTTP", 1, 1, maxConcurrency),
		flag("offline.warmup.enabled", "Send unmeasured prompts first", true),
		count("offline.warmup.n_prompts", "How many", 5, 0, maxRequests),
		wait("offline.warmup.thermal_floor_seconds", "The rest between them and the measurement", 60),
		flag("offline.warmup.convergence_detection", "Go on, one prompt at a time, until their latency is steady", false),
		amount("offline.warmup.cv_threshold", "The coefficient of variation that counts as steady", 0.05, 0, 10),
		count("offline.warmup.window_size", "Over how many prompts", 3, 2, maxRequests),
		count("offline.warmup.min_prompts", "The fewest of those to send", 5, 1, maxRequests),
		count("offline.warmup.max_prompts", "The most", 20, 1, maxRequests),

		amount("server.traffic.rate", "Requests a second, whatever the server's speed", nil, minRate, maxRate),
		count("server.traffic.concurrency", "Requests in flight at once, in place of a rate", nil, 1, maxConcurrency),
		choice("server.traffic.arrival", "How a rate's requests are spaced", "poisson", "gamma"),
		amount("server.traffic.burstiness", "For gamma: the coefficient of variation of the gaps", 1, 0.01, 20),
		count("server.traffic.concurrency_cap", "The most in flight at a rate; the rest wait, and that counts as latency", nil, 1, maxConcurrency),
		amount("server.traffic.window_seconds", "How long to measure", 240, 0.1, maxSeconds),
		count("server.traffic.window_requests", "How many requests to measure, in place of a time", nil, 1, maxRequests),
		wait("server.traffic.ramp_exclusion_seconds", "Traffic before the window, which is not counted", 30),
		count("server.traffic.seed", "Seeds the arrivals, in place of task.random_seed", nil, 0, math.MaxInt32),
		amount("server.traffic.slo.ttft_ms", "The limit on time to first token", nil, 0, 1e9),
		amount("server.traffic.slo.tpot_ms", "The limit on time between tokens", nil, 0, 1e9),
		amount("server.traffic.slo.percentile", "The share of requests that must keep to each", 0.99, 0.01, 1),
		choice("server.warmup.mode", "Send traffic until the cards are steady, or for a time", "composite", "fixed"),
		wait("server.warmup.timeout_seconds", "For composite: the longest", 900),
		wait("server.warmup.duration_seconds", "For fixed: how long", 300),
		wait("server.cooldown_seconds", "The rest between warm-up and the ramp", 0),

		word("output.results_dir", "The folder in which each run makes its own", "results"),
		flag("output.save_timeseries", "Keep the sensors' readings", true),
		wait("study_execution.experiment_timeout_seconds", "The most time for loading and generating, on top of the planned waits; 0 lifts it", 600),
		wait("study_execution.stdout_silence_timeout_seconds", "Give up on an engine that neither prints nor answers for this long; 0 never does", 0),
		amount("study_execution.wall_clock_timeout_hours", "The most time for the whole run, or study", nil, 0.0001, maxSeconds/3600),
		{path: gpuIndices, kind: list, help: "The host's cards that the engine may use, by nvidia-smi's numbers"},
		flag("study_execution.skip_preflight", "Do not check the runner and the engine first", false),
		count("study_execution.n_cycles", "How often a study runs each experiment; over 1, it makes a study of one", 3, 1, maxCycles),
		choice("study_execution.experiment_order", "The order of a study's runs", Shuffle, Sequential, Interleave, Reverse, LatinSquare),
		count("study_execution.shuffle_seed", "Seeds that order, in place of the study's content", nil, 0, math.MaxUint32),
		wait("study_execution.experiment_gap_seconds", "The rest between runs", 60),
		wait("study_execution.cycle_gap_seconds", "The rest between cycles; in the sequential order, if it is given, between experiments", 300),
		count("study_execution.max_consecutive_failures", "Pause after this many in a row, and stop if the next fails too; 1 stops at once, 0 never", 10, 0, maxRuns),
		wait("study_execution.circuit_breaker_cooldown_seconds", "That pause", 60),
		flag("study_execution.deduplicate_equivalent", "Run cells that come to the same experiment once", true),

		count("transformers.llem_execution.batch_size", "Prompts in a batch", 1, 1, maxConcurrency),
		flag("transformers.llem_execution.torch_compile", "Compile the model", false).unset(),
		word("transformers.llem_execution.torch_compile_mode", "torch.compile's mode", nil),
		word("transformers.llem_execution.torch_compile_backend", "torch.compile's backend", nil),
		flag("transformers.llem_execution.allow_tf32", "Allow TF32 arithmetic", false).unset(),
		flag("transformers.llem_execution.autocast_enabled", "Generate under autocast", false).unset(),
		word("transformers.llem_execution.autocast_dtype", "Its dtype", nil),
	}
	all = append(all, clusterKeys()...)
	for _, name := range engine.Names() {
		all = append(all, key{path: name + ".sampling_params", kind: object, help: "The engine's own sampling arguments"})
		if name != engine.Endpoint {
			all = append(all, key{path: name + ".engine_params", kind: object, help: "The engine's own arguments"},
				word("runners."+name, "process, container or apptainer; the last two may be followed by :IMAGE", nil),
				word("images."+name, "An image in place of the default", nil))
		}
	}
	return all
}

func lookup(path string) (key, bool) {
	k, ok := keysByPath()[path]
	return k, ok
}

// within finds the key that a path is, or for an engine's argument lies in.
func within(path string) (k key, inner string, ok bool) {
	for end := len(path); end > 0; end = strings.LastIndex(path[:end], ".") {
		k, ok = lookup(modernize(strings.ToLower(path[:end])))
		if ok {
			inner = strings.TrimPrefix(path[end:], ".")
			return k, inner, inner == "" || k.kind == object
		}
	}
	return key{}, "", false
}

// ofStudy reports whether a key is the whole study's, so that no one cell may set it.
func ofStudy(path string) bool {
	if rest, ok := strings.CutPrefix(path, "study_execution."); ok {
		return !strings.HasSuffix(rest, "_timeout_seconds")
	}
	return path == "study_name" || path == "version" || path == "output.results_dir" || strings.HasPrefix(path, "cluster.")
}

func isSection(path string) bool {
	return slices.ContainsFunc(keys(), func(k key) bool { return strings.HasPrefix(k.path, path+".") })
}

// check returns a value in the form that Resolve takes. It quotes none that is free text.
func (k key) check(v any) (any, error) {
	n, isNumber := Number(v)
	_, isList := v.([]any)
	switch s, isText := v.(string); {
	case v == nil:
		return nil, nil
	case k.kind == text && k.choices != nil && !isList:
		s = strings.ToLower(strings.TrimSpace(s))
		if slices.Contains(k.choices, s) {
			return s, nil
		}
		return nil, fmt.Errorf("%s is %.40q; give one of %s", k.path, fmt.Sprint(v), strings.Join(k.choices, ", "))
	case k.kind == text && (isNumber || isText && strings.TrimSpace(s) != ""):
		return strings.TrimSpace(fmt.Sprint(v)), nil
	case k.kind == integer && isNumber && n == math.Trunc(n), k.kind == number && isNumber:
		return n, check(bound{k.path, n, k.low, k.high})
	case k.kind == list && (isText || isNumber):
		return strings.Split(strings.ReplaceAll(fmt.Sprint(v), " ", ""), ","), nil
	case k.kind == boolean && isText && (s == "on" || s == "off"):
		return s == "on", nil
	}
	switch typed := v.(type) {
	case bool:
		if k.kind == boolean {
			return v, nil
		}
	case map[string]any:
		if k.kind == object {
			return v, nil
		}
	case []any:
		if items := make([]string, len(typed)); k.kind == list {
			for i, item := range typed {
				items[i] = strings.TrimSpace(fmt.Sprint(item))
			}
			return items, nil
		}
	}
	if isList && k.kind != object {
		return nil, fmt.Errorf("%s takes one value; to try several, move it under sweep", k.path)
	}
	wanted := map[string]string{text: "some text", boolean: "true or false", integer: "a whole number", number: "a number, with a decimal point and no unit", list: "a list, as in [a, b]", object: "keys and values"}
	return nil, fmt.Errorf("%s must be %s", k.path, wanted[k.kind])
}
