//go:build unix

package runner

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAContainerIsRememberedUntilItIsRemoved(t *testing.T) {
	cache, daemon := t.TempDir(), filepath.Join(t.TempDir(), "up")
	w := NewWorkspace(cache)
	if _, err := w.Start(Command{Args: []string{"true"}}, nil, []string{"test", "-e", daemon}); err != nil {
		t.Fatal(err)
	}
	w.Close()
	whileDown := Sweep(cache)
	if err := os.WriteFile(daemon, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if onceUp, again := Sweep(cache), Sweep(cache); whileDown != 0 || onceUp != 1 || again != 0 {
		t.Errorf("the sweeps cleared %d, %d and %d", whileDown, onceUp, again)
	}
}
