package study

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestWhatANewerVersionStoredIsRefusedAndKept(t *testing.T) {
	for name, content := range map[string]string{
		"study.json":                    `{"format": "wattmark.study/2", "runs": 5}`,
		"SLOT/try-1/result.json":        `{"format": "wattmark.result/2", "energy": 5}`,
		"SLOT/try-1/journal/000001.log": "wattmark.journal/2\n",
	} {
		p := mustPlan(t, "engine: sim\nsweep: {task.max_output_tokens: [8, 16]}")
		p.ResultsDir = t.TempDir()
		r, release, err := p.take(Options{})
		testbench.Must(t, err)
		testbench.Must(t, r.Write())
		release()
		path := filepath.Join(r.Dir, strings.Replace(name, "SLOT", Slot(0, r.Runs[0]), 1))
		testbench.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))

		_, openErr := Open(r.Dir)
		_, _, resumeErr := p.take(Options{Resume: true})
		for _, err := range []error{openErr, resumeErr} {
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "use a newer wattmark") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if kept, _ := os.ReadFile(path); string(kept) != content {
			t.Errorf("%s became %q", name, kept)
		}
	}
}

func TestANewerTaskIsRefusedAsSuch(t *testing.T) {
	_, err := Work(t.Context(), []byte(`{"format": "wattmark.task/2", "file": 5}`), t.TempDir(), Options{})
	if err == nil || !strings.Contains(err.Error(), "use the same version") {
		t.Errorf("got %v", err)
	}
}
