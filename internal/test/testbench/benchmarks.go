package testbench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A Peer is another benchmark, ready to send streamed requests to one server of the test's, under the
// model name sim. It has the real model's tokenizer, and looks for nothing at any other address.
type Peer struct {
	Command []string
	// Env is all that it needs of an environment, but for HOME.
	Env []string
	// Dir is the folder of its reports, and Log the file there that has its requests.
	Dir, Log string
}

func newPeer(t testing.TB, variable, program, url, log string) Peer {
	t.Helper()
	path := filepath.Join(filepath.Dir(Python(t, variable)), program)
	dir := t.TempDir()
	// AIPerf cannot load a tokenizer from a folder under HF_HUB_OFFLINE, so the server stands for the hub.
	env := []string{"PATH=/usr/bin:/bin", "HF_ENDPOINT=" + url, "HF_HUB_DISABLE_TELEMETRY=1"}
	return Peer{Command: []string{path}, Env: env, Dir: dir, Log: filepath.Join(dir, log)}
}

// AIPerf is `aiperf profile` on the chat route, with flags that give its load. It reads neither GPU
// telemetry nor server metrics unless they ask for it. Its summary is profile_export_aiperf.json.
func AIPerf(t testing.TB, url string, flags ...string) Peer {
	t.Helper()
	p := newPeer(t, "WATTMARK_TEST_AIPERF_PYTHON", "aiperf", url, "profile_export.jsonl")
	p.Command = append(p.Command, "profile", "-m", "sim", "-u", url, "--tokenizer", ChatModel(t),
		"--endpoint-type", "chat", "--streaming", "--ui", "none", "--artifact-dir", p.Dir)
	if !slices.Contains(flags, "--gpu-telemetry") {
		p.Command = append(p.Command, "--no-gpu-telemetry")
	}
	if !slices.Contains(flags, "--server-metrics") {
		p.Command = append(p.Command, "--no-server-metrics")
	}
	p.Command = append(p.Command, flags...)
	// It adds these to any that are named, and they are otherwise fixed ports of localhost.
	p.Env = append(p.Env, fmt.Sprintf(`AIPERF_GPU_DEFAULT_DCGM_ENDPOINTS=["%s/metrics"]`, url))
	return p
}

// GuideLLM is `guidellm run` on a route such as /v1/completions, with flags that give its --profile,
// --constraint and --data. Its log holds its summary too.
func GuideLLM(t testing.TB, url, route string, flags ...string) Peer {
	t.Helper()
	p := newPeer(t, "WATTMARK_TEST_GUIDELLM_PYTHON", "guidellm", url, "benchmarks.json")
	p.Command = append(p.Command, "run", "--backend", "kind=openai_http,model=sim,target="+url+",request_format="+route,
		"--tokenizer", "kind=huggingface_auto,model="+ChatModel(t), "--output", "kind=json,path="+p.Log, "--disable-console-interactive")
	p.Command = append(p.Command, flags...)
	return p
}

// VLLMBench is `vllm bench serve` with random prompts on the completions route. Its log holds its summary too.
func VLLMBench(t testing.TB, url string, flags ...string) Peer {
	t.Helper()
	p := newPeer(t, "WATTMARK_TEST_VLLM_PYTHON", "vllm", url, "vllm.json")
	p.Command = append(p.Command, "bench", "serve", "--base-url", url, "--model", "sim", "--tokenizer", ChatModel(t),
		"--dataset-name", "random", "--save-result", "--save-detailed", "--result-filename", p.Log)
	p.Command = append(p.Command, flags...)
	p.Env = append(p.Env, VLLMEnv()...)
	return p
}

// InferencePerf is inference-perf with 20 tokens in and 16 out, on the completions route. load is that
// section of its file. Its summaries are stage_N_lifecycle_metrics.json.
func InferencePerf(t testing.TB, url, load string) Peer {
	t.Helper()
	const settings = `load: %s
api: {type: completion, streaming: true}
server: {type: vllm, model_name: sim, base_url: %q, ignore_eos: true}
tokenizer: {pretrained_model_name_or_path: %q}
data:
  type: random
  input_distribution: {min: 20, max: 20, mean: 20, std_dev: 0, total_count: 1000}
  output_distribution: {min: 16, max: 16, mean: 16, std_dev: 0, total_count: 1000}
report: {request_lifecycle: {per_request: true}}
storage: {local_storage: {path: %q}}
`
	p := newPeer(t, "WATTMARK_TEST_INFERENCE_PERF_PYTHON", "inference-perf", url, "per_request_lifecycle_metrics.json")
	file := filepath.Join(t.TempDir(), "settings.yaml")
	Must(t, os.WriteFile(file, fmt.Appendf(nil, settings, load, url, ChatModel(t), p.Dir), 0o600))
	p.Command = append(p.Command, "-c", file)
	return p
}
