package study

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// These tests are of the settings that LLenergyMeasure defines. e2e holds whole plans to its own.

const offlineGPT2 = "serving_mode: offline\ntask: {model: gpt2}\n"

func experimentOf(t *testing.T, text string, variables map[string]string) (spec.Experiment, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "e.yaml")
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	f, err := llem.ReadFile(path)
	testbench.Must(t, err)
	return f.Experiment(func(name string) string { return variables[name] })
}

func TestGPUIndicesPlaceTheEngineOrSayWhyNot(t *testing.T) {
	for name, c := range map[string]struct {
		more       string
		variables  map[string]string
		gpus, note string
	}{
		"alone":                {gpus: `"device=2,3"`},
		"with no sensor":       {more: "measurement: {energy_sampler: null}", gpus: `"device=2,3"`},
		"under the variable":   {variables: map[string]string{"LLEM_DOCKER_GPUS": "device=1"}, gpus: "device=1", note: "LLEM_DOCKER_GPUS chooses"},
		"under our own key":    {more: "measurement: {gpus: [0]}", note: "measurement.gpus chooses"},
		"beside visible ones":  {variables: map[string]string{meter.CUDAVisible: "0"}, gpus: `"device=2,3"`, note: "keeps to CUDA_VISIBLE_DEVICES"},
		"for a running server": {more: "engine: endpoint\nendpoint: {url: 'server:1'}", note: "does not place"},
		"for simulated cards":  {more: "engine: sim", note: "does not place"},
	} {
		t.Run(name, func(t *testing.T) {
			e, err := experimentOf(t, offlineGPT2+"study_execution: {gpu_indices: [2, 3]}\n"+c.more, c.variables)
			testbench.Must(t, err)
			if e.Launch.DockerGPUs != c.gpus {
				t.Errorf("the engine gets %q, want %q", e.Launch.DockerGPUs, c.gpus)
			}
			var messages []string
			for _, n := range e.Notes {
				messages = append(messages, n.Message)
			}
			notes := strings.Join(messages, " ")
			if !strings.Contains(notes, c.note) || (notes == "") != (c.note == "") {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
		})
	}
}

func TestGPUIndicesReachEachRunAndNotItsID(t *testing.T) {
	free := mustPlan(t, offlineGPT2+"study_execution: {n_cycles: 2}")
	pinned := mustPlan(t, offlineGPT2+"study_execution: {n_cycles: 2, gpu_indices: [1]}")
	if pinned.Cells[0].ID != free.Cells[0].ID {
		t.Errorf("the id is %s, and was %s", pinned.Cells[0].ID, free.Cells[0].ID)
	}
	e, err := pinned.Cells[0].Settings.Resolve("", false, noVariables)
	testbench.Must(t, err)
	if e.Launch.DockerGPUs != `"device=1"` {
		t.Errorf("the run gets %q", e.Launch.DockerGPUs)
	}
}

func TestLLenergyMeasuresSettingsThatAreRefused(t *testing.T) {
	for text, fix := range map[string]string{
		"study_execution: {gpu_indices: []}":                                                        "list some cards",
		"study_execution: {gpu_indices: [-1]}":                                                      "line 3: study_execution.gpu_indices takes the numbers",
		"study_execution: {gpu_indices: [1, 1]}":                                                    "each once",
		"study_execution: {gpu_indices: [1]}\ncluster: {slurm: {partition: gpu}}":                   "the scheduler gives",
		"engine: vllm\nvllm: {engine_params: {attention: flash_attn}}":                              "attention: {backend: flash_attn}",
		"engine: vllm\nvllm: {engine_params: {attention: {}, attention_config: {}}}":                "keep one",
		"engine: vllm\nvllm: {engine_params: {gpu_memory_utilization: 90}}":                         "is 90; give a value that is above 0, and at most 1",
		"engine: tensorrt\ntensorrt: {engine_params: {engine_path: engines/gpt2}}":                  "set backend: tensorrt",
		"transformers: {engine_params: {dtype: float32, attn_implementation: flash_attention_2}}":   "give dtype: bfloat16",
		"transformers: {engine_params: {num_beams: 2}, sampling_params: {num_return_sequences: 3}}": "over num_beams",
	} {
		_, err := planIn(t.TempDir(), offlineGPT2+text)
		if err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%s: got %v, want %q", text, err, fix)
		}
	}
}

func TestLLenergyMeasuresArgumentsBecomeTheEngines(t *testing.T) {
	type object = map[string]any
	for _, c := range []struct {
		engine, written, model string
		params                 object
	}{
		{"vllm", "attention: {backend: flashinfer}", "gpt2", object{"attention_config": object{"backend": "flashinfer"}}},
		{"tensorrt", "fast_build: false", "gpt2", object{}},
		{"tensorrt", "backend: trt, engine_path: /engines/a", "/engines/a", object{"backend": "trt", "tokenizer": "gpt2"}},
		{"transformers", "dtype: float16", "gpt2", object{"dtype": "float16", "device_map": "auto"}},
		{"transformers", "dtype: float16, device_map: cpu", "gpt2", object{"dtype": "float16", "device_map": "cpu"}},
	} {
		text := offlineGPT2 + "engine: " + c.engine + "\n" + c.engine + ": {engine_params: {" + c.written + "}}"
		e, err := experimentOf(t, text, map[string]string{"LLEM_TRANSFORMERS_DEFAULT_DEVICE_MAP": "auto"})
		testbench.Must(t, err)
		if e.Model != c.model {
			t.Errorf("%s: the model is %s, want %s", c.written, e.Model, c.model)
		}
		if !reflect.DeepEqual(e.Launch.Params, c.params) {
			t.Errorf("%s: got %v, want %v", c.written, e.Launch.Params, c.params)
		}
	}
}

func TestAnOptionOfWhatIsOffIsNamed(t *testing.T) {
	e, err := experimentOf(t, offlineGPT2+"transformers: {llem_execution: {torch_compile: false, torch_compile_mode: max-autotune}}", nil)
	testbench.Must(t, err)
	if len(e.Notes) != 1 || !strings.Contains(e.Notes[0].Message, "settings transformers.llem_execution.torch_compile_mode do") {
		t.Errorf("got %v", e.Notes)
	}
}

func TestTheSequentialOrderHasACycleGapOnRequest(t *testing.T) {
	for _, c := range []struct {
		seeds, more string
		gaps        []float64
	}{
		{"1, 2", "", []float64{5, 5, 5}},
		{"1, 2", "cycle_gap_seconds: 9", []float64{5, 9, 5}},
		{"1", "cycle_gap_seconds: 9", []float64{9}},
	} {
		p := mustPlan(t, offlineGPT2+"sweep: {task.random_seed: ["+c.seeds+"]}\n"+
			"study_execution: {n_cycles: 2, experiment_order: sequential, experiment_gap_seconds: 5, "+c.more+"}")
		var gaps []float64
		for i, next := range p.turns[1:] {
			gaps = append(gaps, p.gap(p.turns[i], next).most)
		}
		if !slices.Equal(gaps, c.gaps) {
			t.Errorf("%+v: got %v", c, gaps)
		}
	}
}

func TestTheStarterThatSweepsNothing(t *testing.T) {
	got := names(mustPlan(t, llem.Starter(map[string]string{"transformers": "gpt2", "vllm": "gpt2"}, []string{"transformers", "vllm"}, false)))
	if want := []string{"transformers", "vllm"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
