package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheSettingsInEffectAreAFileOfTheSameExperiment(t *testing.T) {
	inEffect := func(dir, text string) Document {
		path := filepath.Join(dir, "given.yaml")
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		f, err := ReadFile(path)
		testbench.Must(t, err)
		return f.InEffect(variables(), Launch{})
	}
	for _, text := range []string{
		plainFile,
		"serving_mode: server\nengine: sim\nserver: {traffic: {rate: 2}}\nmeasurement: {sensors: [none]}",
		"serving_mode: server\nengine: vllm\ntask: {model: m, max_output_tokens: null}\nserver: {traffic: {concurrency: 2, slo: {ttft_ms: 9}}}",
	} {
		dir := t.TempDir()
		want, _, err := load(dir, text)
		testbench.Must(t, err)
		shown := inEffect(dir, text)
		got, _, err := load(dir, shown.YAML())
		if testbench.Must(t, err); got.essence() != want.essence() || len(got.Notes) > 0 || Text(shown.Flat()["task.random_seed"]) != "42" {
			t.Errorf("got %v of\n%s", got.Notes, shown.YAML())
		}
	}
	if shown := inEffect(t.TempDir(), "engine: endpoint\ntask: {model: m}\nendpoint: {url: 'http://me:hunter2@127.0.0.1:1'}").YAML(); strings.Contains(shown, "hunter2") {
		t.Errorf("got %s", shown)
	}
}
