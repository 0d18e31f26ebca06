package spec_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheSettingsInEffectAreAFileOfTheSameExperiment(t *testing.T) {
	inEffect := func(dir, text string) spec.Document {
		path := filepath.Join(dir, "given.yaml")
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		f, err := llem.ReadFile(path)
		testbench.Must(t, err)
		return f.Given().InEffect(path, noVariables, spec.Launch{})
	}
	for _, text := range []string{
		"serving_mode: offline\nengine: vllm\ntask: {model: gpt2, dataset: {n_prompts: 7}}\nvllm.engine_params: {enforce_eager: true}",
		"serving_mode: server\nengine: sim\nserver: {traffic: {rate: 2}}\nmeasurement: {sensors: [none]}",
		"serving_mode: server\nengine: vllm\ntask: {model: m, max_output_tokens: null}\nserver: {traffic: {concurrency: 2, slo: {ttft_ms: 9}}}",
	} {
		dir := t.TempDir()
		want, _, err := load(dir, text)
		testbench.Must(t, err)
		shown := inEffect(dir, text)
		got, _, err := load(dir, shown.YAML())
		testbench.Must(t, err)
		if spec.Text(got) != spec.Text(want) {
			t.Errorf("this is another experiment:\n%s", shown.YAML())
		}
		if len(got.Notes) > 0 {
			t.Errorf("got %v of\n%s", got.Notes, shown.YAML())
		}
		if seed := spec.Text(shown.Flat()["task.random_seed"]); seed != "42" {
			t.Errorf("the default seed is shown as %s", seed)
		}
	}
	if shown := inEffect(t.TempDir(), "engine: endpoint\ntask: {model: m}\nendpoint: {url: 'http://me:hunter2@127.0.0.1:1'}").YAML(); strings.Contains(shown, "hunter2") {
		t.Errorf("got %s", shown)
	}
}
