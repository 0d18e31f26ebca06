package genaiperf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A file becomes experiments, or is refused by name.
func FuzzConfig(f *testing.F) {
	f.Add("model_names: a, b\nendpoint: {type: chat, streaming: on}\nperf_analyzer: {stimulus: {request_rate: 2.5}, measurement: {mode: interval, num: 9}}\n")
	f.Add("model_names: [m]\ninput: {extra: {a: [1]}, header: {X: y}, goodput: {request_latency: 5}}\nanalyze: {concurrency: {start: 1, stop: 8, step: 2}, request_rate: }\n")
	path := filepath.Join(f.TempDir(), "c.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		command, err := ReadConfig(path)
		switch {
		case err != nil:
		case command.Name == "analyze":
			_, err = command.Analysis(noVariables)
		default:
			_, err = command.Experiment(noVariables)
		}
		if err != nil && !strings.Contains(err.Error(), path) {
			t.Fatalf("the file is not named in: %v", err)
		}
	})
}
