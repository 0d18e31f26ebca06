package genaiperf

import (
	"cmp"
	"slices"
	"strings"
)

// A kind is what a setting's value may be.
type kind int

const (
	derived kind = iota // shown in input_config, and no key of the file
	special             // read by code of its own
	text
	word // text in any letter case
	boolean
	whole
	decimal
	texts // a list, or one text with commas
	decimals
)

// A setting is a key of the config file, which is also the shape of input_config.
type setting struct {
	key, flag string
	kind      kind
	preset    any // GenAI-Perf's default; it shows none as ""
}

// settings is in the order of input_config.
func settings() []setting {
	return []setting{
		{"model_names", "model", texts, ""},
		{"subcommand", "", derived, "profile"},
		{"verbose", "verbose", derived, false},
		{"template_filename", "", derived, "genai_perf_config.yaml"},
		{"analyze.sweep_parameters", "", derived, ""},
		{"endpoint.model_selection_strategy", "model-selection-strategy", word, "round_robin"},
		{"endpoint.backend", "backend", word, "tensorrtllm"},
		{"endpoint.custom", "endpoint", text, ""},
		{"endpoint.type", "endpoint-type", word, "kserve"},
		{"endpoint.streaming", "streaming", boolean, false},
		{"endpoint.server_metrics_urls", "server-metrics-urls", texts, []string{"http://localhost:9400/metrics"}},
		{"endpoint.url", "url", text, "localhost:8001"},
		{"endpoint.grpc_method", "", text, ""},
		{"endpoint.service_kind", "", derived, ""},
		{"endpoint.output_format", "", derived, ""},
		{"perf_analyzer.path", "", text, "perf_analyzer"},
		{"perf_analyzer.verbose", "verbose", boolean, false},
		{"perf_analyzer.stimulus", "", special, ""},
		{"perf_analyzer.stability_percentage", "stability-percentage", decimal, 999},
		{"perf_analyzer.measurement.mode", "", special, "request_count"},
		{"perf_analyzer.measurement.num", "request-count", special, ""},
		{"perf_analyzer.warmup_request_count", "warmup-request-count", whole, 0},
		{"input.batch_size", "batch-size-text", whole, 1},
		{"input.extra", "extra-inputs", special, ""},
		{"input.goodput", "goodput", special, ""},
		{"input.header", "header", special, ""},
		{"input.file", "input-file", text, ""},
		{"input.num_dataset_entries", "num-dataset-entries", whole, 100},
		{"input.random_seed", "random-seed", whole, 0},
		{"input.audio.batch_size", "batch-size-audio", whole, 1},
		{"input.audio.length.mean", "audio-length-mean", decimal, 0},
		{"input.audio.length.stddev", "audio-length-stddev", decimal, 0},
		{"input.audio.format", "audio-format", word, "wav"},
		{"input.audio.depths", "audio-depths", decimals, []int{16}},
		{"input.audio.sample_rates", "audio-sample-rates", decimals, []int{16}},
		{"input.audio.num_channels", "audio-num-channels", whole, 1},
		{"input.image.width.mean", "image-width-mean", whole, 0},
		{"input.image.width.stddev", "image-width-stddev", whole, 0},
		{"input.image.height.mean", "image-height-mean", whole, 0},
		{"input.image.height.stddev", "image-height-stddev", whole, 0},
		{"input.image.batch_size", "batch-size-image", whole, 1},
		{"input.image.format", "image-format", word, "png"},
		{"input.output_tokens.mean", "output-tokens-mean", whole, ""},
		{"input.output_tokens.deterministic", "output-tokens-mean-deterministic", boolean, false},
		{"input.output_tokens.stddev", "output-tokens-stddev", whole, 0},
		{"input.synthetic_tokens.mean", "synthetic-input-tokens-mean", whole, 550},
		{"input.synthetic_tokens.stddev", "synthetic-input-tokens-stddev", whole, 0},
		{"input.prefix_prompt.num", "num-prefix-prompts", whole, 0},
		{"input.prefix_prompt.length", "prefix-prompt-length", whole, 100},
		{"input.sessions.num", "num-sessions", whole, 0},
		{"input.sessions.turns.mean", "session-turns-mean", whole, 1},
		{"input.sessions.turns.stddev", "session-turns-stddev", whole, 0},
		{"input.sessions.turn_delay.mean", "session-turn-delay-mean", whole, 0},
		{"input.sessions.turn_delay.ratio", "session-delay-ratio", decimal, 1},
		{"input.sessions.turn_delay.stddev", "session-turn-delay-stddev", whole, 0},
		{"input.prompt_source", "", derived, "synthetic"},
		{"input.synthetic_files", "", derived, []string{}},
		{"input.payload_file", "", derived, ""},
		{"output.artifact_directory", "artifact-dir", text, "artifacts"},
		{"output.checkpoint_directory", "checkpoint-dir", text, "checkpoint"},
		{"output.profile_export_file", "profile-export-file", text, "profile_export.json"},
		{"output.generate_plots", "generate-plots", boolean, false},
		{"output.enable_checkpointing", "enable-checkpointing", boolean, false},
		{"tokenizer.name", "tokenizer", text, ""},
		{"tokenizer.revision", "tokenizer-revision", text, "main"},
		{"tokenizer.trust_remote_code", "tokenizer-trust-remote-code", boolean, false},
		{"tokenizer._enable_debug_logging", "", derived, true},
		{"process.input_path", "", text, "aggregated"},
	}
}

// inputConfig is the command as GenAI-Perf's config, with its default for what is absent.
func (in Invocation) inputConfig() (config object) {
	inferred := in.inferred()
	for _, s := range settings() {
		values := []any{inferred[s.key], in.value(s.flag), s.preset}
		config = config.with(s.key, values[slices.IndexFunc(values, func(v any) bool { return v != nil })])
	}
	return config
}

// inferred has the settings that are not simply a flag's value.
func (in Invocation) inferred() map[string]any {
	route, format := in.route()
	load, level := in.stimulus()
	values := map[string]any{
		"analyze.sweep_parameters": in.sweepParameters(),
		"endpoint.custom":          strings.TrimLeft(cmp.Or(in.text("endpoint"), route), " /"),
		"endpoint.service_kind":    in.serviceKind(),
		"endpoint.output_format":   format,
		"perf_analyzer.stimulus":   object{{load, cmp.Or(level, any(""))}},
		"perf_analyzer.verbose":    in.Subcommand == "config" && in.on("verbose"),
		"tokenizer.name":           cmp.Or(in.text("tokenizer"), in.text("model")),
	}
	if in.swept() != nil {
		values["subcommand"] = "analyze"
	}
	if in.number("measurement-interval") > 0 {
		values["perf_analyzer.measurement.mode"], values["perf_analyzer.measurement.num"] = "interval", in.value("measurement-interval")
	}
	source, rest, found := strings.Cut(in.text("input-file"), ":")
	switch {
	case found && source == "synthetic":
		values["input.synthetic_files"] = strings.Split(rest, ",")
	case found && source == "payload":
		values["input.prompt_source"], values["input.payload_file"] = source, rest
	case source != "":
		values["input.prompt_source"] = "file"
	}
	return values
}

// route is the endpoint type's default path, and GenAI-Perf's name for its requests' format.
func (in Invocation) route() (path, format string) {
	name := in.endpointType()
	switch name {
	case "chat":
		return "v1/chat/completions", "openai_chat_completions"
	case "completions", "embeddings":
		return "v1/" + name, "openai_" + name
	case "multimodal", "vision":
		return "v1/chat/completions", "openai_multimodal"
	case "nvclip":
		return "v1/embeddings", name
	case "rankings":
		return "v1/ranking", name
	case "image_retrieval":
		return "v1/infer", name
	case "huggingface_generate":
		return ".", name
	case "generate":
		return "v2/models/" + in.text("model") + "/generate", "triton_generate"
	case "kserve":
		return "", in.backend()
	default:
		return "", name
	}
}
