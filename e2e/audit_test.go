//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAGPUsEnergyIsNotThatOfAModelOnTheCPU(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "llama-server")
	testbench.Program(t, "ollama")
	gpu := strings.Fields(serve(t).metrics)
	six := strings.Replace(sixPrompts(t), "measurement.sensors=[cpu-model]", "", 1)
	for evidence, settings := range map[string]string{
		"llama.cpp uses no GPU":               tinyLlama(t),
		"Ollama has only 0 % of the model on": "engine=ollama ollama.engine_params.num_thread=1 task.model=" + testbench.TinyModel(t),
	} {
		res := runSettings(t, ownPath(), six+settings, gpu...).wait(0).result()
		wantNull(t, res.Energy.JPerOutputToken, evidence)
	}

	const flags = "-m tiny --baseline 0 --isl 20 --osl 24 --request-count 12 "
	ollama := testbench.Ollama(t)
	wantNull(t, profile(t, nil, ollama, flags, gpu...).wait(0).result().Energy.TotalJ, "--sensor auto,rapl")
	start(t, nil, append([]string{"record", "chat", "-m", "tiny", "-u", ollama}, gpu...)...).wait(1).says("--sensor auto,rapl")
	both := profile(t, nil, ollama, flags+"--sensor cpu-model", gpu...).wait(0).result()
	if both.Energy.TotalJ.Estimate == nil {
		t.Errorf("with the CPU counted too: %s", both.Energy.TotalJ.Reason)
	}
}

func TestAnEngineFindsTheProgramsBesideItsPython(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for name, script := range map[string]string{"python": `[ "$1" = -c ] || { ninja; exit 1; }`, "ninja": "echo the ninja beside it"} {
		testbench.Must(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	env := []string{"WATTMARK_PYTHON=" + filepath.Join(folder, "python"), "PATH=" + t.TempDir()}
	res := runSettings(t, env, "engine=vllm task.model=gpt2 runners.vllm=process"+localDataset(t, 2)).wait(1).result()
	wantText(t, res.EngineLog, "the ninja beside it")
}

func TestKernelsCompiledWhileMeasuringAreNoticed(t *testing.T) {
	t.Parallel()
	// A vLLM that compiles for the first batch that it is given.
	modules := t.TempDir()
	patch := fmt.Sprintf(`import sys
sys.path.insert(0, %q)
import vllm
plain = vllm.LLM.generate
def first(*args, **more):
    vllm.LLM.generate = plain
    print("WARNING Triton kernel JIT compilation during inference: _topk_kernel.")
    return plain(*args, **more)
vllm.LLM.generate = first
`, filepath.Join(testbench.Root(), "internal", "bench", "engine", "testdata", "engines"))
	testbench.Must(t, os.WriteFile(filepath.Join(modules, "sitecustomize.py"), []byte(patch), 0o600))
	env := append(ownPath(), "PYTHONPATH="+modules, "PYTHONDONTWRITEBYTECODE=1", "WATTMARK_PYTHON="+testbench.Python3(t))
	for warmUp, want := range map[string]bool{"0": true, "1": false} {
		settings := "engine=vllm task.model=gpt2 runners.vllm=process offline.warmup.n_prompts=" + warmUp + localDataset(t, 2)
		res := runSettings(t, env, settings).wait(0).result()
		if got := warning(res, "compiled_while_measuring") != ""; got != want {
			t.Errorf("after %s warm-up prompts: got %v", warmUp, res.Warnings)
		}
	}
}
