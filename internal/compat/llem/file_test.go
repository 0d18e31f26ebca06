package llem

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func variables(pairs ...string) func(string) string {
	return func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}
}

// load takes a file as far as run would before it starts anything.
func load(dir, text string, env ...string) (e spec.Experiment, s *spec.Study, err error) {
	path := filepath.Join(dir, "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return e, nil, err
	}
	f, err := ReadFile(path)
	switch {
	case err != nil:
	case f.IsStudy():
		s, err = f.Study(variables(env...), func(spec.Experiment) error { return nil }, func(spec.Experiment) {})
	default:
		e, err = f.Experiment(variables(env...))
	}
	return e, s, err
}

const plainFile = "serving_mode: offline\nengine: vllm\ntask:\n  model: gpt2\n  dataset:\n    n_prompts: 7\noffline:\n  warmup: {n_prompts: 2}\nvllm:\n  engine_params: {enforce_eager: true}\n"

func TestAFileAsPeopleSaveIt(t *testing.T) {
	dir := t.TempDir()
	want, _, err := load(dir, plainFile)
	testbench.Must(t, err)
	if want.Traffic.Requests != 7 || want.Traffic.WarmupRequests != 2 || want.Launch.Params["enforce_eager"] != true || want.Warmup.RestSeconds != 60 || len(want.Notes) > 0 {
		t.Fatalf("got %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainFile)
	for name, text := range map[string]string{
		"BOM and CRLF":  "\uFEFF" + strings.ReplaceAll(plainFile, "\n", "\r\n"),
		"UTF-16":        utf16,
		"other case":    strings.NewReplacer("engine: vllm", "Engine: vLLM", "task", "TASK", "true", "Yes").Replace(plainFile),
		"markers":       "# A title\n---\n" + plainFile + "---\n",
		"quoted values": strings.NewReplacer("7", `"7"`, "2}", "'2'}").Replace(plainFile) + `output: {save_timeseries: "true"}`,
		"older names":   strings.NewReplacer("offline:\n", "measurement:\n", "{n_prompts", "{n_warmup", "engine_params", "engine").Replace(plainFile) + "lora: null\n",
		"dotted keys":   "serving_mode: offline\nengine: vllm\ntask.model: gpt2\ntask.dataset.n_prompts: 7\noffline.warmup.n_prompts: 2\nvllm.engine_params.enforce_eager: true",
		"anchors":       "x-t: &t {model: gpt2, dataset: {n_prompts: 1}}\n" + strings.Replace(plainFile, "  model: gpt2", "  <<: *t", 1),
	} {
		if got, _, err := load(dir, text); err != nil || !reflect.DeepEqual(got.Redacted(), want.Redacted()) {
			t.Errorf("%s: got %v, %+v", name, err, got)
		}
	}
}

func TestTextKeepsItsSpelling(t *testing.T) {
	_, s, err := load(t.TempDir(), "study_name: 1.10\nstudy_execution: {n_cycles: '2'}\nsweep: {task.model: [0123, 1e3]}")
	testbench.Must(t, err)
	if a, b := s.Cells[0].Settings, s.Cells[1].Settings; a["study_name"].Value != "1.10" || a["task.model"].Value != "0123" || b["task.model"].Value != "1e3" {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestWhatIsAssumedOrUnusedIsSaid(t *testing.T) {
	for text, want := range map[string]string{
		"serving_mode: offline\nengine: ollama\ntask.model: m\nollama: {engine_params: {num_ctxx: 5, OLLAMA_X: 1}}": "has no num_ctxx,",
		"task: {model: m}": "read as offline",
		plainFile + "measurement: {baseline: {duration_seconds: 1}}":   "under the usual floor of 5 s",
		plainFile + "measurement: {measurement_window: [1, 2]}":        "measurement.measurement_window do not apply",
		plainFile + "server: {traffic: {rate: 1}}\nsglang.engine.a: 1": "server, sglang do not apply",
		plainFile + "runners: {vllm: local}\nimages: {vllm: x}":        "images.vllm is not used",
	} {
		if e, _, err := load(t.TempDir(), text); err != nil || len(e.Notes) != 1 || !strings.Contains(e.Notes[0].Message, want) {
			t.Errorf("%q: got %v, %v", text, err, e.Notes)
		}
	}
}

func TestOurVariablesGoBeforeLLenergyMeasures(t *testing.T) {
	e, _, err := load(t.TempDir(), plainFile+"runners: {vllm: process}", "LLEM_RUNNER_VLLM", "docker:a", "LLEM_IMAGE_VLLM", "b", "WATTMARK_IMAGE_VLLM", "c", "LLEM_DOCKER_GPUS", "device=MIG-1")
	if l := e.Launch; err != nil || l.Runner != "container" || l.Image != "c" || l.DockerGPUs != "device=MIG-1" {
		t.Errorf("got %v, %+v", err, l)
	}
}

func bomb(leaf string, levels int) string {
	lines := []string{"x-0: &a0 " + leaf}
	for i := 1; i <= levels; i++ {
		lines = append(lines, fmt.Sprintf("x-%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestRefusals(t *testing.T) {
	const m = "task: {model: m}\n"
	var merges, axes string
	for i := 1; i < 30; i++ {
		merges += fmt.Sprintf("x-%d: &m%[1]d {<<: [*m%d, *m%[2]d, *m%[2]d]}\n", i, i-1)
		axes += fmt.Sprintf("  vllm.engine_params.a%d: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]\n", i)
	}
	var dotted strings.Builder
	for i := range maxMerges + 2 {
		fmt.Fprintf(&dotted, "passthrough_kwargs.a%d: 1, ", i)
	}
	for _, c := range [][2]string{
		{"", "is empty"},
		{"task:\n\tmodel: m", "is not valid YAML (line 2"},
		{"task:\n  modell: m", "line 2: task.modell is not a known key; the nearest is task.model"},
		{m + "n_prompts: 5", "line 2: n_prompts is not a known key; the nearest is task.dataset.n_prompts"},
		{m + "sweeps: {}", "the nearest is sweep"},
		{m + "transformers: {dtype: float16}", "line 2: transformers.dtype is now spelt transformers.engine_params.dtype"},
		{m + "lora: {path: x}", "merge the adapter"},
		{m + "engine: vllm\nengine: sglang", `line 3: "engine" is already on line 2`},
		{m + "task.model: n", "line 2: task.model is already given"},
		{m + "engine: vlm", `line 2: engine is "vlm"; give one of transformers`},
		{m + "measurement: {baseline: {duration_seconds: '1,5'}}", "with a decimal point"},
		{m + "task.max_input_tokens: [1, 2]", "move it under sweep"},
		{m + "serving_mode: server", "a server needs traffic"},
		{m + "engine: endpoint", "endpoint: {url: HOST:PORT}"},
		{m + "engine: vllm\nvllm: {engine_params: {hf_token: hunter2}}", "put a hub token in HF_TOKEN"},
		{m + "engine: llamacpp\nllamacpp: {engine_params: {hf-token: hunter2}}", "put a hub token in HF_TOKEN"},
		{m + "engine: llamacpp\nllamacpp: {sampling_params: {prompt: hi}}", "cannot set prompt"},
		{m + "---\n" + m, "line 2: a second document"},
		{m + "---\n---\n" + m, "line 3: a second document"},
		{"```yaml\n" + m + "```", "remove the lines of ```"},
		{"engine:\u00a0vllm\n" + m, "no-break spaces"},
		{m + "# caf\xe9\n", "save it as UTF-8"},
		{m + "passthrough_kwargs: {temperature: 0,7}", "line 2: a comma splits a value"},
		{m + "transformers.sampling_params.temperature: 0,7", "line 2: temperature must be a number"},
		{m + "passthrough_kwargs: {a: {{ b }} }", "line 2: a list or a map stands where a key should"},
		{m + "task.dataset.n_prompts: 0100", "line 2: a number that begins with 0"},
		{m + "task.dataset.n_prompts: '1,000'", "must be a whole number"},
		{m + "base: absent.yaml", "line 2: the base"},
		{m + "base: f.yaml", "round in a circle"},
		{m + "sweep: {task.modell: [a]}", "line 2: task.modell is not a known key"},
		{m + "sweep: {g: [{task.modell: a}]}", "task.modell is not a known key"},
		{m + "sweep: {task.random_seed: [1], task: {random_seed: [2]}}", "already swept"},
		{m + "sweep: {g: [{}, 1]}", "mixes alternatives"},
		{m + "sweep: {task.random_seed: []}", "has no values"},
		{m + "sweep: {task.random_seed: [a, b]}", "none of the study's 2 cells is valid"},
		{m + "sweep: {study_execution.n_cycles: [1, 2]}", "the same for the whole study"},
		{m + "experiments: [{study_name: x}]", "the same for the whole study"},
		{m + "sweep: {task.random_seed: {min: 1, max: 2}}", "a range is"},
		{m + "sweep: {task.random_seed: {min: 3, max: 2, num: 2}}", "swap them"},
		{m + "sweep: {task.random_seed: {log: {min: 0, max: 2, num: 2}}}", "above 0"},
		{m + "sweep: {task.random_seed: {pow2: {min: 5, max: 7}}}", "no power of two"},
		{m + "cluster: {slurm: {}, kubernetes: {}}", "one cluster"},
		{m + "cluster: {pbs: {}}", "cluster.pbs is not a known key"},

		// Each of these would take minutes, or all memory, to expand.
		{m + "sweep: {task.random_seed: {min: 1, max: 2000000000, num: 2000000000}}", "past the limit of 100000 cells"},
		{m + "sweep: {task.random_seed: {min: 1, max: 1000, num: 1000}, task.max_input_tokens: {min: 1, max: 1000, num: 1000}}", "has 1e+06 cells, and the limit is 100000"},
		{m + "sweep:\n" + axes, "has 1e+29 cells"},
		{m + "study_execution: {n_cycles: 1000}\nsweep: {task.random_seed: {min: 1, max: 1001, num: 1001}}", "1001000 runs"},
		{m + "vllm.engine_params.a: " + strings.Repeat("x", 900_000) + "\nsweep: {task.random_seed: {min: 1, max: 1000, num: 1000}}", "over 200 MB"},
		{m + bomb("x", 20) + "passthrough_kwargs: {a: *a20}", "with its aliases"},
		{m + bomb("x", 20) + "sweep: {vllm.engine_params.a: *a20}", "with its aliases"},
		{m + bomb(strings.Repeat("x", 500_000), 4) + "passthrough_kwargs: {a: *a4}", "with its aliases"},
		{m + "x-0: &m0 {a: 1}\n" + merges + "passthrough_kwargs: *m29", "with its aliases"},
		{"{" + dotted.String() + "}", "over 1000 of the engines' arguments"},
		{"sweep: {" + dotted.String() + "}", "over 1000 keys in a cell"},
		{m + "sweep: &s {a: *s}", "deep"},
		{m + "passthrough_kwargs: " + strings.Repeat("{a: ", 100) + strings.Repeat("}", 100), "deep"},
		{m + "passthrough_kwargs: " + strings.Repeat("[", 100_000), "over 32 deep"},
		{m + "? passthrough_kwargs" + strings.Repeat(".a", 100_000) + "\n: 1", "over 32 deep"},
		{m + strings.Repeat("#", 2<<20), "over 1 MiB"},
		{"\xff\xfe" + strings.Repeat("#\x00", 600_000), "over 1 MiB"},
	} {
		if _, _, err := load(t.TempDir(), c[0]); err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q: got %v; want %q", c[0], err, c[1])
		}
	}
}

func TestNoFilePanics(t *testing.T) {
	dir, words := t.TempDir(), []string{"sweep", "experiments", "base", "cluster", "slurm", "min", "max", "num", "log", "pow2", "<<", "vllm.g", "vllm.engine_params.a", "task", "engine"}
	words = append(words, spec.Paths()...)
	var value func(depth int) *rapid.Generator[any]
	section := func(depth int) *rapid.Generator[any] {
		return rapid.MapOfN(rapid.SampledFrom(words), value(depth-1), 0, 3).AsAny()
	}
	value = func(depth int) *rapid.Generator[any] {
		leaf := rapid.SampledFrom([]any{nil, true, 0, -1, 2, 0.5, 1e300, "", "vllm", "server", "a,b", uint64(1) << 63})
		if depth == 0 {
			return leaf
		}
		return rapid.OneOf(leaf, rapid.SliceOfN(value(depth-1), 0, 3).AsAny(), section(depth))
	}
	file := section(4)
	testbench.Property(t, func(t *rapid.T) {
		text, _ := yaml.Marshal(map[string]any{"task.model": "m", rapid.SampledFrom(words[:4]).Draw(t, "key"): file.Draw(t, "value")})
		if _, _, err := load(dir, string(text)); err != nil && !strings.Contains(err.Error(), "f.yaml") {
			t.Fatalf("%s: the error does not name the file: %v", text, err)
		}
	})
}

func TestAStudyStoresNoSecret(t *testing.T) {
	_, s, err := load(t.TempDir(), "engine: endpoint\ntask: {model: m}\nendpoint: {url: 'me:hunter2@127.0.0.1:1', sampling_params: {api_key: hunter2}}\n"+
		"measurement: {server_metrics_urls: ['127.0.0.1:1/metrics?key=hunter2']}\nsweep: {task.random_seed: [1, x]}")
	testbench.Must(t, err)
	if stored := fmt.Sprint(s.Cells[0].Config, s.Skipped); strings.Contains(stored, "hunter2") || !strings.Contains(stored, "127.0.0.1:1") || s.Cells[0].Settings.Secret() == "" {
		t.Errorf("got %s", stored)
	}
}

func TestAStudyStoresNoPrompt(t *testing.T) {
	e, s, err := load(t.TempDir(), "engine: endpoint\ntask: {model: m}\nendpoint: {url: '127.0.0.1:1', sampling_params: {system: Bluebird}}\nsweep: {task.random_seed: [1, x]}")
	testbench.Must(t, err)
	e.Endpoint.ExtraInputs, e.Launch.Sampling = map[string]any{"system": "Bluebird"}, map[string]any{"suffix": "Bluebird"}
	stored := fmt.Sprint(s.Cells[0].Config, s.Skipped, e.Redacted())
	if strings.Contains(stored, "Bluebird") {
		t.Errorf("got %s", stored)
	}
	forNode := s.Cells[0].Settings
	if !strings.Contains(fmt.Sprint(forNode), "Bluebird") {
		t.Errorf("a node would get %v", forNode)
	}
	if forNode.Secret() != "" {
		t.Error("a prompt is taken for a credential, which a cluster refuses")
	}
	if !forNode.HoldsPrompt() {
		t.Error("the prompt is not noticed")
	}
}

func TestSettingsReachANodeAsTheyWere(t *testing.T) {
	sent := spec.Settings{"vllm.engine_params": {Value: map[string]any{"tensor_parallel_size": 2, "share": 0.5, "on": "yes", "odd": "$(a) <é\u2028😀> \"\n", "none": nil}}}
	data, err := json.Marshal(sent)
	testbench.Must(t, err)
	var got spec.Settings
	if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got["vllm.engine_params"].Value, sent["vllm.engine_params"].Value) {
		t.Errorf("got %v, %#v", err, got)
	}
}

func TestThePublishedSchema(t *testing.T) {
	path := filepath.Join(testbench.Root(), "docs", "experiment.schema.json")
	published, err := os.ReadFile(path)
	testbench.Must(t, err)
	var compact bytes.Buffer
	testbench.Must(t, json.Compact(&compact, published))
	if current, _ := json.Marshal(Schema()); !bytes.Equal(current, compact.Bytes()) {
		t.Errorf("it is out of date; run: go run ./cmd/wattmark run --schema > docs/experiment.schema.json")
	}
	schema := jsonschema.NewCompiler().MustCompile(path)
	validate := func(text string) error {
		var document any
		testbench.Must(t, yaml.Unmarshal([]byte(text), &document))
		return schema.Validate(document)
	}
	if validate("task: {modell: m}") == nil || validate("experiments: [{engine: vlm}]") == nil {
		t.Error("it takes a slip")
	}
	models, err := engine.AssignModels([]string{`a "b"`, "c.gguf"}, engine.Names())
	testbench.Must(t, err)
	starter := Starter(models, engine.Names(), true)
	if _, s, err := load(t.TempDir(), starter); err != nil || validate(starter) != nil || len(s.Skipped) > 0 || len(s.Notes) != 1 || !s.Notes.Has(runcode.EngineCannot) || s.Cells[0].Settings["task.model"].Value != `a "b"` {
		t.Errorf("the starter: got %v, %v, %.300v", err, validate(starter), fmt.Sprint(s))
	}
	files, _ := filepath.Glob(filepath.Join(testbench.Data(t, "../configs"), "*.yaml"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		testbench.Must(t, err)
		testbench.Must(t, validate(string(text)))
	}
}
