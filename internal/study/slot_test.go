package study

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestANewerJournalIsNotTakenForAnEmptyAttempt(t *testing.T) {
	for text, want := range map[string]error{"wattmark.journal/9\n": journalfile.ErrNewer, "": nil} {
		slotDir := t.TempDir()
		dir := store.JournalDir(filepath.Join(slotDir, tryLabel+"1"))
		testbench.Must(t, os.MkdirAll(dir, 0o700))
		testbench.Must(t, os.WriteFile(filepath.Join(dir, "000001.log"), []byte(text), 0o600))
		if res, _, err := latest(slotDir, false); res != nil || !errors.Is(err, want) {
			t.Errorf("%q: got %v, %v", text, res, err)
		}
	}
}
