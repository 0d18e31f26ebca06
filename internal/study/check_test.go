//go:build unix

package study

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// amongModels makes a working folder with models of each kind, and options that reach no engine and no hub.
func amongModels(t *testing.T) Options {
	gguf := testbench.TinyModel(t)
	t.Chdir(t.TempDir())
	testbench.Must(t, os.Rename(gguf, "m.gguf"))
	for name, config := range map[string]string{
		"decoder": `{"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"], "n_positions": 1024}`,
		"encoder": `{"model_type": "bert", "architectures": ["BertModel"]}`,
	} {
		testbench.Must(t, os.Mkdir(name, 0o700))
		testbench.Must(t, os.WriteFile(filepath.Join(name, "config.json"), []byte(config), 0o600))
		testbench.Must(t, os.WriteFile(filepath.Join(name, "pytorch_model.bin"), nil, 0o600))
	}
	testbench.Must(t, os.WriteFile("short.txt", []byte("a b c\n"), 0o600))
	testbench.Must(t, os.WriteFile("long.txt", []byte(strings.Repeat("a ", 300)), 0o600))
	variables := map[string]string{"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": t.TempDir(), "WATTMARK_PYTHON": "./no-python"}
	t.Setenv("PATH", "")
	host := launch.Host{Getenv: func(name string) string { return variables[name] }, CacheDir: t.TempDir(), Downloads: io.Discard}
	return Options{Options: experiment.Options{Host: host}, Complete: func(*spec.Experiment) {}}
}

// checked gives a study's refusal, or else its notes.
func checked(t *testing.T, o Options, text string) string {
	testbench.Must(t, os.WriteFile("s.yaml", []byte(text+"\nserving_mode: offline"), 0o600))
	f, err := llem.ReadFile("s.yaml")
	testbench.Must(t, err)
	p, err := NewPlan(f, o.Host.Getenv)
	if err != nil {
		return "refused: " + err.Error()
	}
	notes, err := p.Check(t.Context(), o)
	if err != nil {
		return "refused: " + err.Error()
	}
	said := []string{"passed."}
	for _, n := range slices.Concat(p.Notes, notes) {
		said = append(said, n.Message)
	}
	return strings.Join(said, " ")
}

func TestAPlanFindsMistakes(t *testing.T) {
	o := amongModels(t)
	const madeUp = "\ntask.dataset.source: synthetic"
	for study, want := range map[string]string{
		"engine: vllm\ntask.model: m.gguf":                                                                   "refused: s.yaml, line 2: m.gguf is GGUF, and vllm takes",
		"engine: [vllm, llamacpp]\ntask.model: decoder":                                                      "refused: s.yaml, line 2: decoder has no GGUF weights, and llamacpp",
		"engine: ollama\ntask.model: m.gguf\nollama.model: decoder":                                          "refused: s.yaml, line 3: decoder has no GGUF weights, and ollama",
		"engine: llamacpp\ntask.model: short.txt":                                                            "passed. The model short.txt was not checked: short.txt is cut short, or is not a GGUF",
		"task.model: encoder":                                                                                "refused: s.yaml, line 1: encoder is an encoder",
		"task.model: org/absent":                                                                             "passed. The model org/absent was not checked",
		"task.model: decoder\ntask.max_output_tokens: 769" + madeUp:                                          "refused: s.yaml, line 2: a prompt of 256 tokens and a reply of 769 do not fit the 1024",
		"task.model: decoder\ntask.max_input_tokens: 2000":                                                   "passed. It may be that a prompt of 2000",
		"engine: llamacpp\ntask: {model: m.gguf, batch_size: 32}" + madeUp:                                   "refused: s.yaml, line 2: a prompt of 256 tokens and a reply of 256 do not fit the 256 tokens of context that llamacpp has with this model, for each of 32 slots",
		"engine: ollama\ntask: {model: m.gguf, dataset.source: long.txt}\nollama.engine_params.num_ctx: 300": "refused: s.yaml, line 3: a prompt of 256 tokens",

		"engine: [vllm, transformers]\ntask.model: decoder\nvllm:\n  engine_params:\n    max_num_seqs: 0\n    seed: 1\nsweep: {vllm.engine_params.dtype: [half, auto]}": "refused: s.yaml, line 5: vllm.engine_params.max_num_seqs is 0",
		"task.model: decoder\nsweep: {vllm.engine_params.max_num_seqs: [0, 8]}":                                                                                         "passed. The arguments of vllm were not checked by the engine itself: it is not installed here.",
		"engine: [llamacpp, ollama]\ntask: {model: m.gguf, exact_output: true}":                                                                                         "passed. The engine ollama cannot go on past the end of a reply",
		"engine: [llamacpp, ollama]\ntask.model: m.gguf\nllamacpp.endpoint_type: chat":                                                                                  "passed. A chat template is added to the prompts on llamacpp, and not on ollama",
		"engine: [llamacpp, endpoint]\ntask.model: m.gguf\nendpoint: {url: a:1, type: completions}":                                                                     "passed. The sampling is left to the engine on endpoint, and not on llamacpp",
	} {
		if got := checked(t, o, study); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", study, got, want)
		}
	}
	for _, sound := range []string{
		"task.model: decoder\ntask.max_output_tokens: 768\ntask.batch_size: 50" + madeUp,
		"engine: llamacpp\ntask: {model: m.gguf, batch_size: 16, max_input_tokens: 9000, dataset.source: short.txt}",
	} {
		if got := checked(t, o, sound); got != "passed." {
			t.Errorf("%s\ngot %s", sound, got)
		}
	}
}

func TestAProgramIsAskedAboutEachValueAndNotEachCell(t *testing.T) {
	o := amongModels(t)
	const parser = `#!/bin/sh
echo >> starts
case "$*" in *"--threads many"*) echo 'error while handling argument "--threads": stoi'; exit 1;; esac
echo "version: 1"`
	testbench.Must(t, os.WriteFile("llama-server", []byte(parser), 0o700))
	here, err := os.Getwd()
	testbench.Must(t, err)
	t.Setenv("PATH", here)
	const study = "task.model: m.gguf\nsweep:\n  llamacpp.engine_params.threads: [1, 2, %s]\n  llamacpp.engine_params.batch_size: [8, 16, 32]"

	got := checked(t, o, fmt.Sprintf(study, "3"))
	starts, _ := os.ReadFile("starts")
	if got != "passed." || len(starts) != 5 {
		t.Errorf("after %d starts, %s", len(starts), got)
	}
	got = checked(t, o, fmt.Sprintf(study, "many"))
	if want := `refused: s.yaml, line 3: llamacpp.engine_params.threads is refused by llamacpp: error while handling argument "--threads": stoi`; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestOneSettingHoldsOnEveryEngine(t *testing.T) {
	o := amongModels(t)
	p := mustPlan(t, `
engine: [transformers, vllm, sglang, tensorrt, llamacpp, ollama, sim]
task: {model: decoder, batch_size: 6, exact_output: true}
llamacpp.model: m.gguf
ollama: {model: "m:1b"}`)
	var got []string
	for i, name := range names(p) {
		cfg, err := p.Resolve(i, o)
		testbench.Must(t, err)
		batch, _ := cfg.Launch.BatchSize()
		got = append(got, spec.Text([]any{name, cfg.Model, batch, cfg.Slots(), cfg.Traffic.Concurrency, cfg.Workload.ExactOutput}))
	}
	want := []string{
		`["transformers","decoder",6,0,1,true]`, `["vllm","decoder",0,6,1,true]`, `["sglang","decoder",0,6,1,true]`, `["tensorrt","decoder",0,6,1,true]`,
		`["llamacpp","m.gguf",0,6,6,true]`, `["ollama","m:1b",0,6,6,false]`, `["sim","decoder",0,0,6,true]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf(" got %v\nwant %v", got, want)
	}
}

func TestAStudyGoesOnWithTheSamplingThatItBeganWith(t *testing.T) {
	o := amongModels(t)
	for _, recorded := range []map[string]float64{nil, {"temperature": 0}} {
		p := mustPlan(t, "engine: [llamacpp, ollama]\ntask.model: m.gguf")
		runs := runSet{Study: p.blank()}
		done := &result.Result{Status: journal.Complete}
		done.Setup.Sampling = recorded
		runs.results = []*result.Result{done}
		(&Series{plan: p, runs: runs, options: o}).keepEarlierSampling()
		for cell := range p.Cells {
			cfg, err := p.Resolve(cell, o)
			testbench.Must(t, err)
			if got := cfg.SamplingInEffect(); (got == nil) != (recorded == nil) {
				t.Errorf("after a run with %v, %s samples with %v", recorded, cfg.Engine, got)
			}
		}
	}
}
