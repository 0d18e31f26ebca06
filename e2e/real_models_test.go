//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file runs trained models on real engines. Each takes both cores, so none is parallel.

type tokens struct{ In, Out int }

func tokensOf(res *result.Result) tokens {
	return tokens{*res.Requests.InputTokens, *res.Requests.OutputTokens}
}

func sameTokens(t *testing.T, got, want tokens) {
	t.Helper()
	if got != want {
		t.Errorf("got the tokens %+v, want %+v", got, want)
	}
}

// withHub is the test's own environment, which reaches the hub, but with none of its caches or default URLs.
func withHub(t *testing.T) []string {
	elsewhere := slices.DeleteFunc(apart(t.TempDir()), func(setting string) bool { return strings.HasPrefix(setting, "HF_ENDPOINT=") })
	hub := []string{"HF_ENDPOINT=https://huggingface.co", "HF_HUB_CACHE=" + t.TempDir()}
	return slices.Concat(hub[:1], os.Environ(), elsewhere, hub[1:])
}

// countedByVLLM reads the files in which its Prometheus counters outlive it.
func countedByVLLM(t *testing.T, python, folder string) tokens {
	const read = `import json, sys
from prometheus_client.multiprocess import MultiProcessCollector
print(json.dumps({m.name: sum(s.value for s in m.samples) for m in MultiProcessCollector(None, sys.argv[1]).collect()}))`
	printed, err := exec.CommandContext(t.Context(), python, "-c", read, folder).Output()
	testbench.Must(t, err)
	counters := gjson.ParseBytes(printed).Map()
	return tokens{int(counters["vllm:prompt_tokens"].Int()), int(counters["vllm:generation_tokens"].Int())}
}

// allTokens is a run's, with those of its warm-up.
func allTokens(t *testing.T, res *result.Result) tokens {
	stored, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	sum := tokensOf(res)
	for _, r := range stored.Log.Unmeasured.All() {
		sum.In += *r.InputTokens
		sum.Out += *r.OutputTokens
	}
	return sum
}

func wantJoulesPerToken(t *testing.T, res *result.Result, requests int) {
	t.Helper()
	figure := res.Energy.JPerOutputToken
	if figure.Estimate == nil || figure.Estimate.Value <= 0 {
		t.Fatalf("no joules per token: %s", figure.Reason)
	}
	if res.Requests.OK != requests {
		t.Errorf("want %d requests to succeed; got %+v", requests, res.Requests)
	}
	t.Logf("%s %s: %.3g J per output token, for %+v", res.Setup.Engine, res.Setup.EngineVersion, figure.Estimate.Value, tokensOf(res))
}

func TestRealVLLMTakesTheFirstMeasurement(t *testing.T) {
	python := testbench.Python(t, "WATTMARK_TEST_VLLM_PYTHON")
	env := slices.Concat(withHub(t), testbench.VLLMEnv(), []string{"WATTMARK_PYTHON=" + python})
	changes := fmt.Sprintf(`base: %q
runners: {vllm: process}
vllm.engine_params.dtype: %s
task: {dataset: {source: %q, n_prompts: 6}, max_output_tokens: 24}
measurement: {sensors: [cpu-model], baseline: {duration_seconds: 1}}
offline: {warmup: {n_prompts: 1, thermal_floor_seconds: 0}}
`, firstMeasurement(t), testbench.VLLMDtype, testbench.Data(t, "prompts/aienergyscore.jsonl"))
	measure := func(t *testing.T, more string) (*result.Result, tokens) {
		counters := t.TempDir()
		file := fileOf(t, "first.yaml", changes+more)
		res := start(t, append(env, "PROMETHEUS_MULTIPROC_DIR="+counters), "run", file, "--json").wait(0).result()
		return res, countedByVLLM(t, python, counters)
	}

	t.Run("offline", func(t *testing.T) {
		res, _ := measure(t, "")
		wantJoulesPerToken(t, res, 6)
	})
	// That one compiled the model, as vLLM does by default, which takes half a minute.
	const eager = "vllm.engine_params.enforce_eager: true\n"
	// Its batch API keeps counters only where it keeps token times.
	t.Run("offline, with token times", func(t *testing.T) {
		res, counted := measure(t, eager+"measurement.latency_profiling: true\n")
		wantJoulesPerToken(t, res, 6)
		sameTokens(t, allTokens(t, res), counted)
		if res.LatencyMS.TTFT == nil {
			t.Error("no time to the first token")
		}
	})
	t.Run("as a server", func(t *testing.T) {
		res, counted := measure(t, eager+`serving_mode: server
server: {traffic: {concurrency: 2, window_requests: 6, ramp_exclusion_seconds: 0}, warmup: {mode: fixed, duration_seconds: 0}}
`)
		wantJoulesPerToken(t, res, 6)
		sameTokens(t, allTokens(t, res), counted)
	})
}

func TestRealVLLMServesRepliesWithNoLimit(t *testing.T) {
	python := testbench.Python(t, "WATTMARK_TEST_VLLM_PYTHON")
	env := slices.Concat(ownPath(), testbench.VLLMEnv(), []string{"WATTMARK_PYTHON=" + python})
	settings := "engine=vllm task.model=" + testbench.ChatModel(t) + localDataset(t, 2) +
		"task.max_input_tokens=16 task.max_output_tokens=null serving_mode=server server.traffic.concurrency=2 server.traffic.window_requests=2 " +
		"vllm.engine_params.enforce_eager=true vllm.engine_params.max_model_len=56 vllm.sampling_params.ignore_eos=true vllm.engine_params.dtype=" + testbench.VLLMDtype
	res := runSettings(t, env, settings, strings.Fields(serve(t).metrics)...).wait(0).result()
	sameTokens(t, tokensOf(res), tokens{2 * 16, 2 * 40})
	wantNull(t, res.Energy.TotalJ, "this build of vLLM computes on the CPU")
}

// The chat template makes 37 tokens of this question, and the model answers it in a sentence.
const question = "What is the capital of France?"

// checkChat asks that question three times, in both ways, and returns the sum of the tokens reported.
func checkChat(t *testing.T, url, flags string) (sum tokens) {
	const limit, templated = 200, 37
	for _, streaming := range []string{"", " --streaming"} {
		res := profile(t, nil, url, flags+streaming+" -m chat --sensor cpu-model --baseline 0 --request-count 3 --extra-inputs temperature:0 --repeat-prompts",
			"--osl", fmt.Sprint(limit), "--input-file", fileOf(t, "question.txt", question)).wait(0).result()
		wantJoulesPerToken(t, res, 3)
		wantEqual(t, warning(res, "other_clients"), "")
		got := tokensOf(res)
		if got.In != 3*templated {
			t.Errorf("%s: the prompts have %d tokens, want %d", streaming, got.In, 3*templated)
		}
		if got.Out >= 3*limit {
			t.Errorf("%s: the replies did not end by themselves", streaming)
		}
		sum.In += got.In
		sum.Out += got.Out
	}
	return sum
}

// One start serves them all, as each takes a minute.
func TestRealVLLMUnderProfileTheProxyAndWatch(t *testing.T) {
	testbench.Python(t, "WATTMARK_TEST_VLLM_PYTHON")
	watchAcrossARestart(t, "chat", testbench.VLLMAt, profileAndProxyVLLM)
}

// profileAndProxyVLLM returns the tokens that their clients counted.
func profileAndProxyVLLM(t *testing.T, engine string) tokens {
	counters := func() tokens {
		return tokens{counterOf(t, engine, "vllm:prompt_tokens_total"), counterOf(t, engine, "vllm:generation_tokens_total")}
	}
	direct := checkChat(t, engine, "--endpoint-type chat")
	typed := checkTypedRoutes(t, engine)
	direct = tokens{direct.In + typed.In, direct.Out + typed.Out}
	sameTokens(t, direct, counters())

	p := startProxy(t, nil, engine, "--sensor cpu-model --baseline 0")
	for path, body := range map[string]string{
		"/v1/chat/completions": `"messages":[{"role":"user","content":"` + question + `"}],"max_tokens":12`,
		"/v1/completions":      `"prompt":"` + question + `","max_tokens":12,"n":2`,
		"/v1/responses":        `"input":"` + question + `","max_output_tokens":12`,
	} {
		for _, stream := range []bool{false, true} {
			reply := p.send("POST", path, fmt.Sprintf(`{"model":"chat",%s,"stream":%t}`, body, stream), "Content-Type", "application/json")
			if receipt := p.own("requests/" + reply.id()); receipt.Get("token_source").Str != "usage" {
				t.Errorf("%s, streamed %t: got %s", path, stream, receipt.Raw)
			}
		}
	}
	sums := p.sums()
	p.stop()
	// vLLM's counter has a prompt once for each of its replies, and its usage has it once.
	const secondReplies = 2 * 7
	proxied := tokens{direct.In + int(sums["input_tokens_total"]) + secondReplies, direct.Out + int(sums["output_tokens_total"])}
	sameTokens(t, proxied, counters())
	return proxied
}

func TestRealChatOnLlamaCpp(t *testing.T) {
	engine := testbench.ChatLlamaCpp(t)
	checkTypedRoutes(t, engine)
	w := watch(t, engine)
	got := checkChat(t, w.url, "--endpoint-type chat")
	input, output := w.counted()
	sameTokens(t, got, tokens{input, output})
}

func TestRealStudyRanksOneModelOnFourEngines(t *testing.T) {
	python := testbench.Python(t, "WATTMARK_TEST_VLLM_PYTHON")
	env := slices.Concat(ownPath(), testbench.VLLMEnv(), []string{"WATTMARK_PYTHON=" + python, "OMP_NUM_THREADS=1"})
	// Two of the prompts are longer than this, and two shorter.
	const prompts, promptTokens, replyTokens = 4, 48, 12
	converted := testbench.ChatGGUF(t)
	gguf := testbench.WithPreTokenizer(t, converted)
	study := fmt.Sprintf(`serving_mode: offline
engine: [vllm, transformers, llamacpp, ollama]
task:
  model: %q
  dataset: {source: %q, n_prompts: %d}
  max_input_tokens: %d
  max_output_tokens: %d
  exact_output: true
  batch_size: 2
llamacpp: {model: %[6]q}
ollama: {model: %[6]q}
measurement: {sensors: [cpu-model], baseline: {enabled: false}}
offline: {warmup: {n_prompts: 1, thermal_floor_seconds: 0}}
study_execution: {n_cycles: 1}
`, testbench.ChatModel(t), testbench.Data(t, "prompts/aienergyscore.jsonl"), prompts, promptTokens, replyTokens, gguf)

	slips := fileOf(t, "slips.yaml", study+`vllm.engine_params.dtype: flaot16
transformers.engine_params.dtype: flaot16
llamacpp.engine_params:
  cache_type_k: q9
  threads: 1
`)
	start(t, env, "study", "plan", slips).wait(2).
		says("slips.yaml, line 15: vllm.engine_params.dtype is refused by vllm").
		says("slips.yaml, line 16: transformers.engine_params.dtype is refused by transformers").
		says("slips.yaml, line 18: llamacpp.engine_params.cache_type_k is refused by llamacpp")

	unlike := fileOf(t, "unlike.yaml", strings.ReplaceAll(study, gguf, converted))
	plan := start(t, env, "study", "plan", unlike, "--json").wait(0)
	wantText(t, plan.stdout.String(), "as their tokenizers differ", "ollama cannot go on past the end of a reply")

	const quick = "vllm.engine_params: {enforce_eager: true, dtype: " + testbench.VLLMDtype + "}\ntransformers.engine_params.dtype: float32\n" +
		"llamacpp.engine_params.threads: 1\nollama.engine_params.num_thread: 1\n"
	r := newLab(t, study+quick+"quality: {agreement: true}\n", env...).run().wait(0)
	t.Log(&r.stderr)
	stored := r.study()
	var inputs []int
	for _, run := range stored.Runs {
		res, err := folder.OpenResult(filepath.Join(stored.Dir, *run.Dir))
		testbench.Must(t, err)
		got := tokensOf(res)
		t.Logf("%s: %+v", res.Setup.Engine, got)
		wantAbove(t, res.Quality.Score(result.Agreement).Estimate.Value, 0) // their arithmetic differs, so not all do
		if res.Setup.Engine != "ollama" {                                   // where one ends before its first word
			wantWordsInEachReply(t, res.Dir, prompts)
		}
		inputs = append(inputs, got.In)
		const wantOut = prompts * replyTokens
		if got.Out > wantOut || got.Out < wantOut && res.Setup.Engine != "ollama" {
			t.Errorf("%s wrote %d tokens, want %d", res.Setup.Engine, got.Out, wantOut)
		}
		if !maps.Equal(res.Setup.Sampling, map[string]float64{"temperature": 0, "repetition_penalty": 1}) {
			t.Errorf("%s sampled with %v", res.Setup.Engine, res.Setup.Sampling)
		}
	}

	if 100*slices.Max(inputs) > 102*slices.Min(inputs) || slices.Max(inputs) > prompts*promptTokens {
		t.Errorf("the input tokens are %v; want them cut, and within 2 %% of each other", inputs)
	}

	cells := stored.Experiments
	var ranks []int
	slices.SortFunc(cells, func(a, b aggregate.Experiment) int {
		return cmp.Compare(a.Summary.JPerOutputToken.Estimate.Value, b.Summary.JPerOutputToken.Estimate.Value)
	})
	for _, cell := range cells {
		if cell.Summary.Rank != nil {
			ranks = append(ranks, *cell.Summary.Rank)
		}
	}
	if !slices.Equal(ranks, []int{1, 2, 3, 4}) {
		t.Errorf("by rising energy, the ranks are %v", ranks)
	}
}
