//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// sixPrompts asks for six replies to prompts of 16 tokens, after two that warm up. They are as long as countable's, for its reasons.
func sixPrompts(t testing.TB) string {
	return localDataset(t, 6) + "task.max_input_tokens=16 task.max_output_tokens=28 measurement.sensors=[cpu-model] offline.warmup.n_prompts=2 "
}

func tinyLlama(t testing.TB) string {
	return " engine=llamacpp llamacpp.engine_params.threads=1 llamacpp.engine_params.ctx_size=1024 task.model=" + testbench.TinyModel(t) + " "
}

// checkSix wants the result of sixPrompts, with loading and warm-up outside its window.
func checkSix(t *testing.T, res *result.Result, warmedUp bool) {
	t.Helper()
	checkSixOf(t, res, 16, 28, warmedUp)
}

func checkSixOf(t *testing.T, res *result.Result, inputTokens, outputTokens int, warmedUp bool) {
	t.Helper()
	c := res.Requests
	wantEqual(t, res.Status, journal.Complete)
	wantEqual(t, c.OK, 6)
	wantEqual(t, c.Sent, 6)
	wantEqual(t, c.Cold, 0)
	wantEqual(t, *c.InputTokens, 6*inputTokens)
	wantEqual(t, *c.OutputTokens, 6*outputTokens)
	wantEqual(t, *c.TokenSource, "usage")
	warmUp := unmeasured(t, res, journal.WarmUp)
	for _, r := range warmUp {
		if *r.End > 0 || !r.OK() {
			t.Errorf("a warm-up request ended %s into the window: %+v", r.End, r)
		}
	}
	first, last := math.Inf(1), 0.0
	for _, row := range requestRows(t, res.Dir) {
		first, last = min(first, row.StartS), max(last, *row.EndS)
	}
	wantEqual(t, first, 0)
	wantNear(t, last, *res.Window.Seconds, 1e-6)
	wantEqual(t, len(warmUp) > 0, warmedUp)
	tokens := *c.InputTokens + *c.OutputTokens
	if c.CachedTokens != nil {
		tokens -= *c.CachedTokens
	}
	f := res.Compute.FLOPs.Estimate
	wantKnown(t, f)
	wantEqual(t, f.Value, 2*float64(res.Setup.ActiveParameters)*float64(tokens))
	wantOther(t, res.Setup.EngineVersion, "")
	wantKnown(t, res.Energy.JPerOutputToken.Estimate)
	checkTables(t, res)
}

// It runs apart from the others, since importing torch would starve their sensors.
func TestAnExperimentOnTransformers(t *testing.T) {
	python, model := testbench.TransformersModel(t)
	env := []string{"WATTMARK_PYTHON=" + python, "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1", "PATH=" + t.TempDir()}
	for mode, c := range map[string]struct{ settings, through string }{
		"offline": {"transformers.llem_execution.batch_size=4 measurement.latency_profiling=true", "batch"},
		"server":  {"server.traffic.concurrency=2 server.traffic.window_requests=6 server.warmup.duration_seconds=0.2", "http"},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			// Short replies can be over before the kernel's count of CPU time has moved.
			prompts := strings.Replace(sixPrompts(t), "max_output_tokens=28", "max_output_tokens=96", 1)
			res := runSettings(t, env, prompts+c.settings+" serving_mode="+mode+" task.model="+model).wait(0).result()
			checkSixOf(t, res, 16, 96, true)
			s := res.Setup
			wantEqual(t, s.Engine, "transformers")
			wantEqual(t, s.Runner, "process")
			wantOther(t, s.Software["python"], "")
			wantOther(t, s.Software["torch"], "")
			wantEqual(t, s.Interface, c.through)
			wantKnown(t, res.LatencyMS.TTFT)
			wantKnown(t, res.LatencyMS.ITL)
		})
	}
}

func TestAnExperimentOnLlamaCpp(t *testing.T) {
	t.Parallel()
	res := runSettings(t, []string{"PATH=" + filepath.Dir(testbench.Program(t, "llama-server"))}, sixPrompts(t)+tinyLlama(t)).wait(0).result()
	checkSix(t, res, true)
	wantWarning(t, res, "offline_over_http", "4 at a time")
}

func TestAnExperimentOnOllama(t *testing.T) {
	t.Parallel()
	// A model in a file is never pulled. With no warm-up, only wattmark can have loaded it.
	settings := "engine=ollama ollama.engine_params.num_thread=1 offline.warmup.n_prompts=0 task.model="
	file, cache := testbench.TinyModel(t), t.TempDir()
	env := []string{"PATH=" + filepath.Dir(testbench.Program(t, "ollama")), "WATTMARK_CACHE=" + cache}
	res := runSettings(t, env, sixPrompts(t)+settings+file).wait(0).result()
	checkSix(t, res, false)
	wantEqual(t, warning(res, "cut_by_characters"), "")

	// The file is now in a store, and there it has a name.
	weights, err := os.ReadFile(file)
	testbench.Must(t, err)
	name := fmt.Sprintf("file-%.6x", sha256.Sum256(weights))
	byName := append(slices.Clone(env), "OLLAMA_MODELS="+filepath.Join(cache, "engines", "ollama", "models"))
	res = runSettings(t, byName, sixPrompts(t)+settings+name).wait(0).result()
	sameTokens(t, tokensOf(res), tokens{6 * 16, 6 * 28})
}

func TestAModelThatItsEngineCannotReadIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	start(t, nil, "run", "-m", testbench.TinyModel(t), "-d", "synthetic", "--dry-run").wait(2).says("add -e llamacpp")

	home := t.TempDir()
	env := []string{"PATH=" + testbench.NewDocker(t).Dir, "HF_ENDPOINT=" + newHub(t, nil).URL, "HF_HOME=" + home}
	start(t, env, "run", "-e", "llamacpp", "-m", "gpt2", "-d", "synthetic", "--prepare").wait(1).says("it has no GGUF file")
	weights, _ := filepath.Glob(home + "/hub/*/snapshots/*/*.bin")
	if len(weights) > 0 {
		t.Errorf("it fetched %v", weights)
	}
}

func TestSeveralEnginesInTheFlagMakeAStudy(t *testing.T) {
	t.Parallel()
	plan := start(t, nil, "run", "-m", testbench.TinyModel(t), "-e", "llamacpp,ollama", "-d", "synthetic", "--dry-run").wait(0)
	wantText(t, plan.stdout.String(), "llamacpp-", "ollama-")
}
