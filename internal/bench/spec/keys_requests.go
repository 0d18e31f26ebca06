package spec

import (
	"math"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
)

// This file is the half of the table that says what is sent, where, and when. Each of these
// settings is a key of a file and, but for a few that only a file needs, a flag of profile.

// The keys that several rules read.
const (
	endpointType    = "endpoint.type"
	endpointHeaders = "endpoint.headers"
	streaming       = "request.streaming"
	extraInputs     = "request.extra_inputs"
	datasetSource   = "task.dataset.source"
	inputFile       = "task.dataset.input_file"
	inputTokens     = "task.max_input_tokens"
	outputTokens    = "task.max_output_tokens"
	tokenizerName   = "task.tokenizer.name"
	concurrency     = "server.traffic.concurrency"
	requestRate     = "server.traffic.rate"
	arrival         = "server.traffic.arrival"
	burstiness      = "server.traffic.burstiness"
	smoothness      = "server.traffic.smoothness"
	requestCount    = "server.traffic.window_requests"
	fixedSchedule   = "server.traffic.fixed_schedule"
)

// The ways in which a rate's requests are spaced.
const (
	poisson  = "poisson"
	gamma    = "gamma"
	constant = "constant"
)

func serverKeys() []key {
	const shortestTimeout = 0.001
	unsupportedType := func(name string) error {
		_, err := protocol.Abilities(strings.ToLower(name))
		return err
	}
	return []key{
		word("task.model", "The `model`: a hub id or a path; for Ollama or a running server, the name that it knows", nil).
			runFlag(experimentFlags, "--model -m"),
		words("task.models", "Several models of a running server, which take turns, in place of {task.model}").
			flag(serverFlags, "--model -m --model-names").saying("the model's `name` on the server; or several, which take turns"),
		choice("task.model_selection", "The `order` in which several models take turns: round_robin or random", "round_robin", "random").
			flag(serverFlags, "--model-selection-strategy"),
		word("endpoint.url", "The address of a server that is already running, for engine: endpoint", nil).
			flag(serverFlags, "--url -u").saying("the server's `address` (default localhost:8000; 8001 for kserve, 11434 for ollama); repeat it to spread the requests over several").
			repeatedAs(endpointURLs),
		words(endpointURLs, "Several running servers of the same models, in place of {endpoint.url}. They take the requests in turn, and a conversation keeps to one"),
		choice(endpointType, "The `type` of the running server's API: "+strings.Join(protocol.Types(), ", "), protocol.Types()...).
			explainedBy(unsupportedType).inProfile("kserve").
			flag(serverFlags, "--endpoint-type"),
		choice("endpoint.backend", "A Triton model's `backend`: tensorrtllm or vllm; without one, the model's inputs tell", "tensorrtllm", "vllm").unset().
			flag(serverFlags, "--backend").orBlank().
			fills(func(d *draft) any { return &d.Endpoint.Backend }),
		word("endpoint.path", "A `route` in place of the endpoint type's own, such as api/chat", nil).
			flag(serverFlags, "--endpoint --custom-endpoint").orBlank().
			fills(func(d *draft) any { return &d.Endpoint.Path }),
		toggle(streaming, "Stream replies, which gives the time to the first token", true).inProfile(false).
			flag(serverFlags, "--streaming").
			fills(func(d *draft) any { return &d.Endpoint.Streaming }),
		mapping(endpointHeaders, "Headers for every request to a running server, as NAME: VALUE. Only their names are stored, and a study that has any cannot go to a cluster").
			flag(serverFlags, "--header -H").saying("a `'Name: value'` header for every request; repeatable"),
		mapping(extraInputs, "Fields for every request, in the API's own terms. They go over sampling_params").
			flag(serverFlags, "--extra-inputs").saying("a `name:value` field, or a JSON object, for every request; repeatable"),
		amount("request.timeout_seconds", "Fail a request that takes longer than this; in offline mode there is no limit by default", RequestTimeout.Seconds(), shortestTimeout, maxSeconds).
			flag(serverFlags, "--request-timeout --request-timeout-seconds").saying("fail a request that takes longer").timedIn(time.Second).
			fills(func(d *draft) any { return &d.Endpoint.RequestTimeoutSeconds }),
		amount("request.stall_timeout_seconds", "Fail a stream with this long between two tokens", StallTimeout.Seconds(), shortestTimeout, maxSeconds).
			flag(serverFlags, "--stall-timeout").timedIn(time.Second).
			fills(func(d *draft) any { return &d.Endpoint.StallTimeoutSeconds }),
	}
}

func loadKeys() []key {
	const dayInMS = 86_400_000
	return []key{
		count(concurrency, "Requests in flight at once, in place of a rate", nil, 1, maxConcurrency).inProfile(1).
			flag(loadFlags, "--concurrency").saying("requests in flight at once (default 1); with {server.traffic.rate}, the most in flight, and the rest wait"),
		amount(requestRate, "Requests a second, whatever the server's speed", nil, minRate, maxRate).
			flag(loadFlags, "--request-rate"),
		count("server.traffic.concurrency_cap", "The most requests in flight at a rate; the rest wait, and that counts as latency", nil, 1, maxConcurrency),
		choice("server.traffic.arrival", "The `pattern` by which a rate's requests are spaced: constant, poisson or gamma", poisson, gamma, constant).inProfile(constant).
			flag(loadFlags, "--arrival-pattern --request-rate-mode"),
		amount(burstiness, "For gamma arrivals: the coefficient of variation of the gaps, so that more is burstier", 1, 0.01, 20),
		amount(smoothness, "For gamma arrivals: the distribution's shape, so that 1 is Poisson and less is burstier. It is 1 over the square of a file's burstiness", nil, 0.0025, 10_000).
			flag(loadFlags, "--arrival-smoothness --vllm-burstiness"),
		count("server.traffic.seed", "Seeds a rate's arrivals, in place of {task.random_seed}", nil, 0, math.MaxInt32).
			flag(loadFlags, "--arrival-seed"),
		toggle(fixedSchedule, "Take {task.dataset.input_file} for a trace, and send it at its own times; payload:FILE says so too", false).
			flag(loadFlags, "--fixed-schedule"),
		amount("server.traffic.speed", "Send a trace this many times faster than it was recorded", 1, 0.001, 1e6).
			flag(loadFlags, "--speed --synthesis-speedup-ratio"),
		amount("server.traffic.window_seconds", "How long to measure a server's traffic", 240, 0.1, maxSeconds),
		count(requestCount, "How many requests to measure, in place of a time; of a trace, all by default", nil, 1, maxRequests).
			flag(loadFlags, "--request-count --num-requests").saying("requests to measure (default twice the concurrency, and at least 10; all of a trace)"),
		amount("server.traffic.interval_ms", "Measure three intervals this long, in place of a window", nil, 10, dayInMS).
			flag(loadFlags, "--measurement-interval -p").saying("measure three intervals this long, in place of a count; a bare number is ms").timedIn(time.Millisecond),
		amount("server.traffic.stability_percent", "Go on, for up to ten intervals, until the last three agree to this `percent`", 999, 0.01, 1e6).
			flag(loadFlags, "--stability-percentage -s"),
		wait("server.traffic.ramp_exclusion_seconds", "Traffic before the window, which is not counted. Intervals, conversations and a whole trace have none", 30).inProfile(0),
		count(warmupCount, "Unmeasured requests to send first; unless server.warmup.mode is given too, they are the whole warm-up", nil, 0, maxRequests).
			flag(loadFlags, "--warmup-request-count --num-warmup-requests").saying("unmeasured requests to send first").
			fills(func(d *draft) any { return &d.Traffic.WarmupRequests }),
		amount("server.traffic.slo.ttft_ms", "The SLO's limit on the time to the first token, in `ms`", nil, 0, 1e9).
			flag(loadFlags, "--slo-ttft").timedIn(time.Millisecond),
		amount("server.traffic.slo.tpot_ms", "The SLO's limit on a request's mean time between tokens, in `ms`", nil, 0, 1e9).
			flag(loadFlags, "--slo-tpot").timedIn(time.Millisecond),
		amount("server.traffic.slo.percentile", "The `share` of requests that must keep to each of the SLO's limits", 0.99, 0.01, 1).
			flag(loadFlags, "--slo-percentile"),
		mapping("server.traffic.goodput", "Limits that a good request keeps to, as METRIC: LIMIT, such as time_to_first_token: 200. Times are in ms").
			flag(loadFlags, "--goodput -g").saying("`METRIC:LIMIT`s that a good request keeps to, such as time_to_first_token:200"),
	}
}

func promptKeys() []key {
	return []key{
		word(datasetSource, "The `prompts`: aienergyscore, synthetic, another hub dataset, or a JSONL, CSV, text or Parquet file", "aienergyscore").inProfile(synthetic).
			runFlag(experimentFlags, "--dataset -d"),
		count("task.dataset.n_prompts", "How many of a dataset's prompts to use; in offline mode, how many requests to send", 100, 1, maxRequests).
			runFlag(experimentFlags, "--n-prompts -n"),
		choice("task.dataset.order", "The order of a dataset's prompts: the file's own (interleaved), by its source column (grouped), or as Python's random.shuffle gives for the seed", "interleaved", "grouped", "shuffled"),
		word(inputFile, "In place of a dataset: a file of prompts that are sent whole and may name images, a folder of such files, or payload:TRACE", nil).
			flag(promptFlags, "--input-file").saying("a `file` of prompts or requests (JSON, JSONL, CSV, text or Parquet), a folder of them, or payload:TRACE"),
		count(inputTokens, "A dataset's prompts are cut to this many tokens, and made-up ones have that many on average; null lifts it", 256, 1, maxTokens).orNull().inProfile(550).
			flag(promptFlags, "--synthetic-input-tokens-mean --isl --prompt-input-tokens-mean").saying("tokens in a made-up prompt; also --isl"),
		count("task.input_tokens_stddev", "The standard deviation of a made-up prompt's tokens", 0, 0, maxTokens).
			flag(promptFlags, "--synthetic-input-tokens-stddev --isl-stddev --prompt-input-tokens-stddev").
			fills(func(d *draft) any { return &d.Workload.InputTokens.Stddev }),
		count(outputTokens, "The most tokens in a reply, unless a line of {task.dataset.input_file} gives its own; null lifts it", 256, 1, maxTokens).orNull().inProfile(nil).
			flag(promptFlags, "--output-tokens-mean --osl --prompt-output-tokens-mean").saying("the most tokens in a reply; also --osl (default: the server's choice)"),
		count("task.output_tokens_stddev", "The standard deviation of a reply's tokens, around {task.max_output_tokens}", 0, 0, maxTokens).
			flag(promptFlags, "--output-tokens-stddev --osl-stddev --prompt-output-tokens-stddev").
			fills(func(d *draft) any { return &d.Workload.OutputTokens.Stddev }),
		toggle("task.exact_output", "Have each reply go on to its limit, which any engine but Ollama can", false).
			flag(promptFlags, "--output-tokens-mean-deterministic").
			fills(func(d *draft) any { return &d.Workload.ExactOutput }),
		count("task.dataset.n_entries", "Use only this many of the prompts in {task.dataset.input_file}, or repeat this many made-up ones; with 0, none repeats", 0, 0, maxRequests).
			flag(promptFlags, "--num-dataset-entries --num-prompts").
			fills(func(d *draft) any { return &d.Workload.Prompts }),
		count("task.n_prefixes", "Begin each prompt with one of this many prefixes", 0, 0, maxRequests).
			flag(promptFlags, "--num-prefix-prompts --prompt-prefix-pool-size --prefix-prompt-pool-size").
			fills(func(d *draft) any { return &d.Workload.Prefixes }),
		count("task.prefix_tokens", "The tokens that a prefix adds to a prompt", 100, 0, maxTokens).
			flag(promptFlags, "--prefix-prompt-length --prompt-prefix-length").
			fills(func(d *draft) any { return &d.Workload.PrefixTokens }),
		count("task.texts_per_request", "Texts in a request, or passages in a ranking", 1, 1, maxBatch).
			flag(promptFlags, "--batch-size-text -b --batch-size --prompt-batch-size").
			fills(func(d *draft) any { return &d.Workload.Batch }),
		word(tokenizerName, "The `tokenizer` to count by: a tokenizer.json, its folder, a hub id or a GGUF file; without one, the server counts", nil).
			flag(promptFlags, "--tokenizer").orBlank().
			fills(func(d *draft) any { return &d.Workload.Tokenizer }),
		word("task.tokenizer.revision", "The tokenizer's `revision` on the hub: a branch, tag or commit", nil).
			flag(promptFlags, "--tokenizer-revision").orBlank().
			fills(func(d *draft) any { return &d.Workload.TokenizerRevision }),
		count("task.random_seed", "Seeds the sampling, the order of prompts and the arrivals", 42, 0, math.MaxInt32).
			inProfileWithin(nil, math.MinInt64, math.MaxInt64).
			runFlag(experimentFlags, "--random-seed").
			flag(promptFlags, "--random-seed").saying("seeds the prompts, their lengths and the arrivals (default: a new one, kept in config.json)"),
		count("task.dataset.prompt_salt", "A result's setup.prompt_salt, to begin the prompts as that run did; without it, a running server gets a new one", nil, 0, MaxSalt).
			runFlag(experimentFlags, "--prompt-salt").
			flag(promptFlags, "--prompt-salt"),
		toggle("task.dataset.repeat_prompts", "Send prompts exactly as they are, even if a cache may answer them", false).
			runFlag(experimentFlags, "--repeat-prompts").
			flag(promptFlags, "--repeat-prompts"),
	}
}

func sessionKeys() []key {
	const longestDelayMS = 1000 * maxSeconds
	return []key{
		count("server.sessions.n_sessions", "Hold this many conversations: made up, or those of a trace, which starts over at its end", 0, 0, maxRuns).
			flag(sessionFlags, "--num-sessions --conversation-num --num-conversations").
			fills(func(d *draft) any { return &d.sessions.Count }),
		count("server.sessions.concurrency", "Conversations at once; giving it with a trace holds the trace's own", 1, 1, maxConcurrency).
			flag(sessionFlags, "--session-concurrency"),
		count("server.sessions.turns_mean", "Turns in a conversation", 1, 1, workload.MaxTurns).
			flag(sessionFlags, "--session-turns-mean --conversation-turn-mean").
			fills(func(d *draft) any { return &d.sessions.Turns.Mean }),
		count("server.sessions.turns_stddev", "The standard deviation of a conversation's turns", 0, 0, workload.MaxTurns).
			flag(sessionFlags, "--session-turns-stddev --conversation-turn-stddev").
			fills(func(d *draft) any { return &d.sessions.Turns.Stddev }),
		count("server.sessions.delay_mean_ms", "The `ms` between a reply and the next turn", 0, 0, longestDelayMS).
			flag(sessionFlags, "--session-turn-delay-mean --conversation-turn-delay-mean").
			fills(func(d *draft) any { return &d.sessions.DelayMS.Mean }),
		count("server.sessions.delay_stddev_ms", "The standard deviation of the delay before a turn, in `ms`", 0, 0, longestDelayMS).
			flag(sessionFlags, "--session-turn-delay-stddev --conversation-turn-delay-stddev").
			fills(func(d *draft) any { return &d.sessions.DelayMS.Stddev }),
		amount("server.sessions.delay_ratio", "Scales the delays between the turns of a trace", 1, 0, 1000).
			flag(sessionFlags, "--session-delay-ratio --conversation-turn-delay-ratio").
			fills(func(d *draft) any { return &d.sessions.DelayRatio }),
	}
}

func mediaKeys() []key {
	const longestSide = 8192 // above the width of 8K video
	return []key{
		count("task.images.width_mean", "Send made-up images of this many `pixels` across", 0, 0, longestSide).
			flag(mediaFlags, "--image-width-mean").
			fills(func(d *draft) any { return &d.images.WidthMean }),
		count("task.images.width_stddev", "The standard deviation of the images' width", 0, 0, longestSide).
			flag(mediaFlags, "--image-width-stddev").
			fills(func(d *draft) any { return &d.images.WidthStddev }),
		count("task.images.height_mean", "The made-up images' height, in `pixels`", 0, 0, longestSide).
			flag(mediaFlags, "--image-height-mean").
			fills(func(d *draft) any { return &d.images.HeightMean }),
		count("task.images.height_stddev", "The standard deviation of the images' height", 0, 0, longestSide).
			flag(mediaFlags, "--image-height-stddev").
			fills(func(d *draft) any { return &d.images.HeightStddev }),
		choice("task.images.format", "The made-up images' `format`: png or jpeg", "png", "jpeg").
			flag(mediaFlags, "--image-format").orBlank().
			fills(func(d *draft) any { return &d.images.Format }),
		count("task.images.images_per_request", "Images in a request", 1, 1, maxBatch).
			flag(mediaFlags, "--batch-size-image --image-batch-size").
			fills(func(d *draft) any { return &d.Workload.ImageBatch }),
		amount("task.audio.seconds_mean", "Send made-up audio clips of this many `seconds`, from 0.1", 0, 0, maxSeconds).
			flag(mediaFlags, "--audio-length-mean").
			fills(func(d *draft) any { return &d.audio.LengthMean }),
		amount("task.audio.seconds_stddev", "The standard deviation of a clip's length", 0, 0, maxSeconds).
			flag(mediaFlags, "--audio-length-stddev").
			fills(func(d *draft) any { return &d.audio.LengthStddev }),
		word("task.audio.format", "The audio's `format`, which must be wav", "wav").
			flag(mediaFlags, "--audio-format").orBlank().
			fills(func(d *draft) any { return &d.audio.Format }),
		numbers("task.audio.depths", "The audio's bit `depths` to draw from: 8, 16, 24 or 32", Integer, 16, 8, 32).
			flag(mediaFlags, "--audio-depths").
			fills(func(d *draft) any { return &d.audio.Depths }),
		numbers("task.audio.sample_rates_khz", "The audio's sample `rates` to draw from, in kHz", Real, 16, 1, 384).
			flag(mediaFlags, "--audio-sample-rates").
			fills(func(d *draft) any { return &d.audio.SampleRates }),
		count("task.audio.channels", "The audio's channels: 1 or 2", 1, 1, 2).
			flag(mediaFlags, "--audio-num-channels").
			fills(func(d *draft) any { return &d.audio.Channels }),
		count("task.audio.clips_per_request", "Audio clips in a request", 1, 1, maxBatch).
			flag(mediaFlags, "--batch-size-audio --audio-batch-size").
			fills(func(d *draft) any { return &d.Workload.AudioBatch }),
	}
}
