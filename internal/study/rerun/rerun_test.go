package rerun

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func noVariables(string) string { return "" }

func write(t testing.TB, path, text string) string {
	testbench.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func resolve(t *testing.T, s spec.Settings, profile bool) spec.Experiment {
	t.Helper()
	cfg, err := s.Single("s.yaml", noVariables)
	if profile {
		cfg, err = s.Profile(nil, noVariables)
	}
	testbench.Must(t, err)
	return cfg
}

func read(t *testing.T, text string) spec.Settings {
	f, err := llem.ReadFile(write(t, filepath.Join(t.TempDir(), "s.yaml"), text))
	testbench.Must(t, err)
	return f.Settings
}

func TestARunsSettingsComeBackFromEitherOfItsFiles(t *testing.T) {
	const server = "task.models: [a, b]\nendpoint: {url: 127.0.0.1:1, type: chat}\n"
	prompts := write(t, filepath.Join(t.TempDir(), "p.jsonl"), `{"text": "a"}`)
	for _, text := range []string{
		server,
		server + "request: {streaming: true, extra_inputs: {top_k: 3}}\nserver.traffic: {rate: 5, arrival: poisson, concurrency: 3, interval_ms: 2000, goodput: {request_latency: 9}}",
		server + "server.sessions: {n_sessions: 4, concurrency: 2, turns_mean: 3, delay_mean_ms: 10}\ntask: {n_prefixes: 2, max_output_tokens: 7, exact_output: true}",
		server + "task.dataset.input_file: payload:" + prompts + "\nserver.traffic.speed: 2",
		"engine: sim\nserving_mode: server",
		"engine: transformers\ntask: {model: m, max_input_tokens: null, dataset: {source: " + prompts + ", order: shuffled, n_prompts: 3}}\ntransformers.llem_execution.batch_size: 2",
		"engine: vllm\nserving_mode: server\ntask.model: m\nimages.vllm: mine:1\nvllm.engine_params: {max_num_seqs: 4}\nserver.traffic: {rate: 2, slo: {ttft_ms: 50}}\n" +
			"measurement: {measurement_methodology: windowed, measurement_window: [1, 9]}",
		"engine: llamacpp\ntask.model: m\noffline: {concurrency: 2, warmup: {convergence_detection: true}}\nmeasurement.baseline.enabled: false",
	} {
		profile := strings.HasPrefix(text, server)
		cfg := resolve(t, read(t, text), profile)
		config, err := json.Marshal(cfg.Redacted())
		testbench.Must(t, err)
		for from, settings := range map[string]spec.Settings{
			spec.StoredFile: read(t, cfg.Stored().YAML()),
			"config.json":   (&original{config: config}).settingsFromConfig(),
		} {
			changes := strings.Join(settingChanges(config, resolve(t, settings, profile).Redacted()), "")
			if changes != "" {
				t.Errorf("from the %s of\n%s\n%s", from, text, changes)
			}
		}
	}
}

func TestFieldsThatFlagsGaveKeepTheirTypesAndLoseTheirSecrets(t *testing.T) {
	given := read(t, "task.models: [a]\nendpoint: {url: 127.0.0.1:1, type: chat}")
	given["request.extra_inputs"] = spec.ByFlag("extra-inputs", spec.Pairs{"top_k:3", `{"stop": "7", "top_p": 0.5}`, "user_key:12345"})
	given["endpoint.headers"] = spec.ByFlag("header", spec.Pairs{"X-Team: blue"})
	stored := read(t, resolve(t, given, true).Stored().YAML())
	got := spec.Text(stored["request.extra_inputs"].Value) + spec.Text(stored["endpoint.headers"].Value)
	if got != `{"stop":"7","top_k":3,"top_p":0.5,"user_key":"REDACTED"}{"X-Team":"REDACTED"}` {
		t.Error(got)
	}
}

func TestEachKindOfDifferenceIsNamed(t *testing.T) {
	setup := func(mark string) result.Setup {
		return result.Setup{
			Setup: journal.Setup{
				Model: "m.gguf", Weights: "files:" + mark, Dataset: "/" + mark + "/p.txt@" + mark, Wattmark: mark, EngineVersion: mark,
				Software: map[string]string{"kernel": mark, "python": mark, "torch": mark},
				Sampling: map[string]map[string]float64{"b": {"temperature": 0}}[mark],
			},
			Hardware: []result.Hardware{{Name: mark, Driver: &mark, PowerLimitW: new(700.0)}},
		}
	}
	cfg := spec.Experiment{Traffic: spec.Traffic{Rate: 1}}.Redacted()
	config, err := json.Marshal(cfg)
	testbench.Must(t, err)
	f := &Folder{originals: map[string]*original{"": {config: config, status: journal.Complete, setup: setup("a")}}}
	if same := f.Differences("", cfg, setup("a")); same != nil {
		t.Errorf("the same run differs by %v", same)
	}
	cfg.Traffic.Rate = 2
	found := f.Differences("", cfg, setup("b"))
	for _, want := range []string{
		"weights of m.gguf were files:a and are now files:b", "prompts were /a/p.txt@a", "wattmark was a", "engine's version was a", "kernel was a", "python was a",
		"torch was a and is now b", "driver was a", "1 × a at 700 W and is now 1 × b", "traffic.rate was 1 and is now 2",
		"sampling was the engine's own",
	} {
		if !strings.Contains(spec.Text(found), want) {
			t.Errorf("no %q in %v", want, found)
		}
	}
	if !found.Has(runcode.RerunHardware) || len(found) != 5 {
		t.Errorf("got %v", found)
	}
}

func TestInputsAreFoundWhereTheyNowAre(t *testing.T) {
	root := t.TempDir()
	old := write(t, filepath.Join(root, "old", "m.gguf"), "")
	copied := write(t, filepath.Join(root, "copy", "m.gguf"), "")
	theirs := write(t, filepath.Join(root, "mine", "q4", "m.gguf"), "")
	write(t, filepath.Join(root, "mine", "m.gguf"), "")
	f := &Folder{Dir: filepath.Join(root, "copy", "results", "study"), inputs: spec.Inputs{"m.gguf": old, old: old, "/gone/q4/m.gguf": "/gone/q4/m.gguf", "/gone/x": "/gone/x"}}
	for _, c := range []struct{ name, lookIn, want string }{
		{"m.gguf", "", copied},
		{old, "", old},
		{"/gone/q4/m.gguf", filepath.Join(root, "mine"), theirs},
		{"/gone/x", root, ""},
	} {
		if got := f.Find(c.name, strings.Fields(c.lookIn)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	f.File = &llem.File{Settings: spec.Settings{}}
	f.inputs = spec.Inputs{"/a/m.gguf": "/a/m.gguf", "/b/m.gguf": "/b/m.gguf"}
	if _, _, err := f.FindInputs(nil); err == nil || !strings.Contains(err.Error(), "could be either") {
		t.Errorf("two models were taken for one file: %v", err)
	}
}

// FuzzConfig wants a stranger's config.json to be refused or resolved, and never to panic.
func FuzzConfig(f *testing.F) {
	released, err := os.ReadFile(filepath.Join(testbench.Root(), "testdata", "released", "formats-1", "run", "config.json"))
	testbench.Must(f, err)
	f.Add(released)
	f.Add([]byte(`{"command": "run", "engine": "vllm", "model": [], "launch": {"engine_params": 3, "llem_execution": {"a": {}}}, "traffic": {"rate": -1}}`))
	f.Fuzz(func(t *testing.T, config []byte) {
		settings := (&original{config: config}).settingsFromConfig()
		cfg, err := settings.Profile(nil, noVariables)
		if err != nil {
			cfg, err = settings.Single("", noVariables)
		}
		if err == nil && (cfg.Traffic.Rate < 0 || cfg.Traffic.Concurrency < 0) {
			t.Errorf("got %+v", cfg.Traffic)
		}
	})
}
