package spec

import (
	"math"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// This file is the half of the table that says what is started, measured and kept.

const gpuIndices = "study_execution.gpu_indices"

// The keys that change the cards.
const (
	PowerLimitKey = "gpu.power_limit_w"
	ClockKey      = "gpu.clock_mhz"
)

func experimentKeys() []key {
	return []key{
		word("version", "A label of your own, which changes nothing", nil),
		word("study_name", "Names the result folder, in place of the model", nil),
		word("label", "Names an experiment in a study's tables and charts. A key in braces, or its last part, stands for its value. It may change on a resume", nil),
		choice("serving_mode", "A fixed set of prompts (offline), or traffic to a server", Offline, Server),
		choice("engine", "What serves the model", engine.Names()...).
			runFlag(experimentFlags, "--engine -e").saying("the `engine`, or for a study several with commas between"),
		choice("sampling_preset", "Defaults for sampling_params: temperature 0 (deterministic), 1 with top_p 0.95 (standard), 0.8 with top_p 0.9 and repetition_penalty 1.1 (creative), or 0.3 (factual)", "deterministic", "standard", "creative", "factual").unset(),
		mapping("passthrough_kwargs", "Further engine_params, for whichever engine runs; its own go over them"),

		choice("measurement.energy_sampler", "LLenergyMeasure's name for the sensors: zeus adds rapl to auto, codecarbon adds cpu-model, and null reads none", "auto", "nvml", "zeus", "codecarbon", "none").orNull().
			runFlag(sharedFlags, "--sensor").setting("auto"),
		words("measurement.sensors", "The sensors to read, as --sensor names them, in place of energy_sampler").
			sharedFlag("--sensor"),
		words("measurement.gpus", "The cards that the engine gets, and that count: by index, UUID, MIG UUID or PCI address").
			sharedFlag("--gpus"),
		words("measurement.server_metrics_urls", "The addresses of DCGM or AMD exporters, Triton or macmon to read").
			sharedFlag("--server-metrics-urls --server-metrics-url"),
		words("measurement.meters", "Redfish controllers, and metrics of Prometheus pages, as --meter takes them").
			sharedFlag("--meter"),
		toggle("measurement.latency_profiling", "Have an offline engine time its first and last tokens", false),
		choice("measurement.measurement_methodology", "Which part of the run the figures cover; if nothing would be left, they cover all of it", "total", "windowed", "steady_state"),
		words("measurement.measurement_window", "For windowed: [from, to], in seconds from the run's start"),
		amount("measurement.warmup_discard_fraction", "For steady_state: the share of the run to leave out at its start", 0.1, 0, 0.95),
		wait("measurement.warmup_discard_seconds", "For steady_state: the seconds to leave out, in place of a share", nil),
		toggle("measurement.steady_state_auto_detect", "For steady_state: begin where power comes within 5 % of the second half's median, and stays there for a fifth of the run", false),
		toggle("measurement.baseline.enabled", "Measure idle power, with the engine loaded", true),
		wait("measurement.baseline.duration_seconds", "How long to measure idle power", 30).inProfile(ShortBaseline.Seconds()).
			sharedFlag("--baseline").timedIn(time.Second),
		choice("measurement.baseline.strategy", "Whether an earlier baseline of the same setup may stand in: with a check of 5 s now and then (validated), unchecked (cached), or never (fresh)", "validated", "cached", "fresh"),
		wait("measurement.baseline.cache_ttl_seconds", "For how long an earlier baseline may stand in", 7200),
		count("measurement.baseline.validation_interval", "For validated: check the earlier baseline on every Nth use", 5, 1, maxRequests),
		amount("measurement.baseline.drift_threshold", "For validated: the relative change in idle power that has it measured again", 0.1, 0, 1),

		amount(PowerLimitKey, "The power limit of the engine's NVIDIA cards during the run, in watts. It needs --change-gpus and root, unless they have it already", nil, 1, 10_000).
			fills(func(d *draft) any { return &d.GPU.PowerLimitW }),
		count(ClockKey, "The graphics clock at which the engine's NVIDIA cards are locked during the run. It needs --change-gpus and root", nil, 100, 10_000).
			fills(func(d *draft) any { return &d.GPU.ClockMHz }),

		count("offline.concurrency", "Prompts in flight at once, for an engine that takes them over HTTP. llama.cpp's default is its parallel, or 4, and Ollama's its OLLAMA_NUM_PARALLEL", 1, 1, maxConcurrency),
		toggle("offline.warmup.enabled", "Send unmeasured prompts first", true),
		count("offline.warmup.n_prompts", "How many unmeasured prompts to send first; unless it is 0, it is raised to the measured batch or concurrency", 5, 0, maxRequests),
		wait("offline.warmup.thermal_floor_seconds", "The rest between the warm-up and the measurement; unless it is given, it ends once the cards are steady", 60),
		toggle("offline.warmup.convergence_detection", "Go on warming up, one prompt at a time, until their latency is steady", false),
		amount("offline.warmup.cv_threshold", "For convergence_detection: the coefficient of variation of latency that counts as steady", 0.05, 0, 10),
		count("offline.warmup.window_size", "For convergence_detection: over how many prompts latency must be steady", 3, 2, maxRequests),
		count("offline.warmup.min_prompts", "For convergence_detection: the fewest prompts to send", 5, 1, maxRequests),
		count("offline.warmup.max_prompts", "For convergence_detection: the most prompts to send", 20, 1, maxRequests),

		choice("server.warmup.mode", "Warm up with traffic until the cards are steady (composite), or for a time", "composite", "fixed"),
		wait("server.warmup.timeout_seconds", "For composite: the longest warm-up", 900),
		wait("server.warmup.duration_seconds", "For fixed: the warm-up's length", 300),
		wait("server.cooldown_seconds", "The rest between the warm-up and the ramp", 0),

		word("output.results_dir", "The folder in which each run makes its own", "results").
			sharedFlag("--output"),
		toggle("output.save_timeseries", "Keep the sensors' readings; without them, the power and telemetry tables are empty", true),

		wait("study_execution.experiment_timeout_seconds", "The most time for loading and generating, on top of the planned waits; 0 lifts it", 600),
		wait("study_execution.stdout_silence_timeout_seconds", "Give up on an engine that neither prints nor answers for this long; 0 never does", 0),
		amount("study_execution.wall_clock_timeout_hours", "The most time for the whole run, or study, image pulls included; it starts again on a resume", nil, 0.0001, maxSeconds/3600).
			runFlag(experimentFlags, "--timeout").saying("stop after this long in all, such as 30m; a bare number is hours").timedIn(time.Hour),
		words(gpuIndices, "The host's cards that the engine may use, by nvidia-smi's numbers; it gives way to measurement.gpus and WATTMARK_DOCKER_GPUS"),
		toggle("study_execution.skip_preflight", "Do not check the runner and the engine first", false).
			runFlag(experimentFlags, "--skip-preflight"),
		count("study_execution.n_cycles", "How often a study runs each experiment; over 1, it makes a study of one", 3, 1, maxCycles).
			runFlag(studyFlags, "--cycles").saying("run each experiment `N` times (default 3 for a study)"),
		choice("study_execution.experiment_order", "The `order` of a study's runs: shuffle, sequential, interleave, reverse or latin_square", Shuffle, Sequential, Interleave, Reverse, LatinSquare).
			runFlag(studyFlags, "--order"),
		count("study_execution.shuffle_seed", "Seeds the order of a study's runs, in place of the study's content", nil, 0, math.MaxUint32),
		wait("study_execution.experiment_gap_seconds", "The rest between a study's runs; unless it is given, it ends once the cards are steady", 60).
			runFlag(studyFlags, "--no-gaps").setting(0).saying("do not rest between a study's runs"),
		wait("study_execution.cycle_gap_seconds", "The rest between cycles; in the sequential order, if it is given, between experiments. Unless it is given, it ends once the cards are steady", 300).
			runFlag(studyFlags, "--no-gaps").setting(0),
		count("study_execution.max_consecutive_failures", "Pause after this many failed runs in a row, and stop if the next fails too; 1 stops at once, 0 never", 10, 0, maxRuns).
			runFlag(studyFlags, "--fail-fast").setting(1).saying("stop a study at its first failure").
			runFlag(studyFlags, "--no-circuit-breaker").setting(0).saying("go on however many runs fail in a row"),
		wait("study_execution.circuit_breaker_cooldown_seconds", "The pause after max_consecutive_failures", 60),
		toggle("study_execution.reuse_engine", "Keep a server loaded between those runs of a cycle that differ only in their traffic", true).
			runFlag(studyFlags, "--no-reuse").setting(false).saying("start the engine anew for every run"),
		mapping(RelocateKey, "Where the files that other settings name are, as NAME: PATH; it changes no experiment's id. A folder's settings.yaml has it"),
		toggle("study_execution.deduplicate_equivalent", "Run cells that come to the same experiment once", true).
			runFlag(studyFlags, "--no-dedup").setting(false).saying("run a study's equivalent experiments too"),
	}
}

func engineKeys() []key {
	all := []key{
		count("transformers.llem_execution.batch_size", "Prompts in a batch", 1, 1, maxConcurrency),
		toggle("transformers.llem_execution.torch_compile", "Compile the model", false).unset(),
		word("transformers.llem_execution.torch_compile_mode", "The mode of torch.compile", nil),
		word("transformers.llem_execution.torch_compile_backend", "The backend of torch.compile, in place of inductor", nil),
		toggle("transformers.llem_execution.allow_tf32", "Allow TF32 arithmetic", false).unset(),
		toggle("transformers.llem_execution.autocast_enabled", "Generate under autocast", false).unset(),
		word("transformers.llem_execution.autocast_dtype", "The dtype of autocast: float16 or bfloat16", nil),
	}
	for _, name := range engine.Names() {
		all = append(all, mapping(name+".sampling_params", "The engine's own sampling arguments"))
		if name == engine.Endpoint {
			continue
		}
		all = append(all,
			mapping(name+".engine_params", "The engine's own arguments"),
			word("runners."+name, "Where the engine runs: process, container or apptainer; the last two may be followed by :IMAGE", nil),
			word("images."+name, "An image in place of the engine's default", nil))
		e := engine.Lookup(name)
		if len(e.OtherEndpointTypes) > 0 {
			types := append([]string{e.EndpointType}, e.OtherEndpointTypes...)
			all = append(all, choice(name+".endpoint_type", "The API through which the engine's server is driven", types...))
		}
	}
	return all
}

// OfStudy reports whether a key is the whole study's, so that no one cell may set it.
func OfStudy(path string) bool {
	if rest, ok := strings.CutPrefix(path, "study_execution."); ok {
		return !strings.HasSuffix(rest, "_timeout_seconds")
	}
	return path == "study_name" || path == "version" || path == "output.results_dir" || strings.HasPrefix(path, "cluster.") || onlyScores(path)
}
