package genaiperf

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A file is refused by name, or becomes flags of which no value could be taken for another flag.
func FuzzConfig(f *testing.F) {
	f.Add("model_names: a, b\nendpoint: {type: chat, streaming: on}\nperf_analyzer: {stimulus: {request_rate: 2.5}, measurement: {mode: interval, num: 9}}\n")
	f.Add("model_names: [m]\ninput: {extra: {a: [1]}, header: {X: y}, goodput: {request_latency: 5}}\nanalyze: {concurrency: {start: 1, stop: 8, step: 2}, request_rate: }\n")
	path, flag := filepath.Join(f.TempDir(), "c.yaml"), regexp.MustCompile(`^--[a-z][a-z-]*=`)
	f.Fuzz(func(t *testing.T, text string) {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		command, args, err := ReadConfig(path)
		if err != nil && !strings.Contains(err.Error(), path) {
			t.Fatalf("the file is not named in: %v", err)
		}
		if err == nil && (command != "profile" && command != "analyze" || slices.ContainsFunc(args, func(arg string) bool { return !flag.MatchString(arg) })) {
			t.Fatalf("got %s %q", command, args)
		}
	})
}
