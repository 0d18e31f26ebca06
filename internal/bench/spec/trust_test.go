package spec

import "testing"

func TestWhatNeedsTrust(t *testing.T) {
	type arguments = map[string]any
	for _, c := range []struct {
		path  string
		value any
		needs bool
	}{
		{"task.model", "Qwen/Qwen2.5-0.5B", false},
		{"task.model", "org/name-GGUF:Q4_K_M", false},
		{"task.model", "/models/a/b.gguf", false},
		{"task.model", "models/v1.5/b.gguf", false},
		{"task.dataset.source", "prompts.jsonl", false},
		{"runners.vllm", "container", false},
		{"server.traffic.rate", 4, false},
		{"vllm.engine_params", arguments{"dtype": "float16", "max_num_seqs": 8, "enforce_eager": true}, false},
		{"llamacpp.engine_params", arguments{"n_gpu_layers": -1}, false},

		{"endpoint.url", "localhost:8000", true},
		{"measurement.meters", []any{"bmc.example"}, true},
		{"measurement.server_metrics_urls", []any{"a.example"}, true},
		{"images.vllm", "theirs:1", true},
		{"runners.vllm", "container:theirs", true},
		{"cluster.slurm.setup", "true", true},
		{"cluster", "slurm", true},
		{"a.key.of.a.later.version", "text", true},
		{"task.model", "registry.example/library/m", true},
		{"vllm.engine_params", arguments{"trust_remote_code": true}, true},
		{"vllm.engine_params", arguments{"worker_cls": "theirs.Worker"}, true},
		{"vllm.engine_params", arguments{"dtype": "--trust-remote-code"}, true},
		{"llamacpp.engine_params", arguments{"threads": []any{1, "--rpc", "a.example"}}, true},
		{"ollama.engine_params", arguments{"OLLAMA_LIBRARY_PATH": "lib"}, true},
		{"transformers.engine_params", arguments{"attn_implementation": "their/kernel"}, true},
		{"transformers.sampling_params", arguments{"custom_generate": "theirs"}, true},
		{"passthrough_kwargs", arguments{"log_file": 1}, true},
	} {
		if got := NeedsTrust(c.path, c.value, false); (got != nil) != c.needs {
			t.Errorf("%s: %v gives %q", c.path, c.value, got)
		}
	}
	if NeedsTrust("task.model", "org/name", true) == nil {
		t.Error("a model whose code may run needs no trust")
	}
}
