//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// noWaits is where every test's experiment begins.
const noWaits = "serving_mode=offline measurement.baseline.enabled=false offline.warmup.n_prompts=0 offline.warmup.thermal_floor_seconds=0 " +
	"server.warmup.mode=fixed server.warmup.duration_seconds=0 server.traffic.ramp_exclusion_seconds=0 "

// settingsFile writes an experiment from words such as task.model=gpt2, of which the last wins.
func settingsFile(t testing.TB, settings string) string {
	t.Helper()
	document := map[string]any{}
	for word := range strings.FieldsSeq(noWaits + settings) {
		path, text, _ := strings.Cut(word, "=")
		section, keys := document, strings.Split(path, ".")
		for _, key := range keys[:len(keys)-1] {
			if section[key] == nil {
				section[key] = map[string]any{}
			}
			section = section[key].(map[string]any)
		}
		var value any
		testbench.Must(t, yaml.Unmarshal([]byte(text), &value))
		section[keys[len(keys)-1]] = value
	}
	text, err := yaml.Marshal(document)
	testbench.Must(t, err)
	file := filepath.Join(t.TempDir(), "experiment.yaml")
	testbench.Must(t, os.WriteFile(file, text, 0o600))
	return file
}

// runSettings starts `wattmark run --json` on those settings.
func runSettings(t testing.TB, env []string, settings string, flags ...string) *run {
	t.Helper()
	return start(t, env, append([]string{"run", "--json", settingsFile(t, settings)}, flags...)...)
}

// longPrompts differ from their first letter on, and have some 400 characters each.
func longPrompts(n int) (prompts []string) {
	for i := range n {
		prompts = append(prompts, fmt.Sprintf("%c%c%s", 'a'+i%26, 'a'+i/26, strings.Repeat(" the quick brown fox", 20)))
	}
	return prompts
}

// localDataset is the settings that measure n of those prompts, and leave others for warm-up.
func localDataset(t testing.TB, n int) string {
	file := filepath.Join(t.TempDir(), "prompts.txt")
	testbench.Must(t, os.WriteFile(file, []byte(strings.Join(longPrompts(n+4), "\n")), 0o600))
	return fmt.Sprintf(" task.dataset.source=%s task.dataset.n_prompts=%d ", file, n)
}

// unmeasured is a run's stored requests of one phase, with times from the window's start.
func unmeasured(t testing.TB, res *result.Result, phase journal.Phase) (requests []journal.Request) {
	t.Helper()
	stored, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	for _, r := range stored.Log.Unmeasured.All() {
		if r.Phase == phase {
			r.Start, r.End = r.Start-stored.Origin, new(*r.End-stored.Origin)
			requests = append(requests, r)
		}
	}
	return requests
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
