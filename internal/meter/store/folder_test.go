package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func created(t *testing.T) *Folder {
	f, err := Create(t.TempDir(), "run", noon, map[string]int64{"seed": 1<<62 + 1})
	testbench.Must(t, err)
	t.Cleanup(f.Release)
	return f
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAFolderIsNeverReused(t *testing.T) {
	parent := t.TempDir()
	for _, want := range []string{"20260102-120000-org-m", "20260102-120000-org-m-2", "20260102-120000-org-m-3"} {
		dir, err := MakeDir(parent, "org/m", noon)
		testbench.Must(t, err)
		wantEqual(t, dir, filepath.Join(parent, want))
	}
}

func TestNoLabelLeadsOutOfTheParent(t *testing.T) {
	parent := t.TempDir()
	testbench.Property(t, func(r *rapid.T) {
		label := rapid.OneOf(rapid.String(), rapid.StringMatching(`[./\\a]{0,300}`)).Draw(r, "label")
		dir, err := MakeDir(parent, label, noon)
		testbench.Must(t, err)
		wantEqual(r, filepath.Dir(dir), parent)
		testbench.Must(t, os.Remove(dir))
	})
}

func TestARunThatCannotStartLeavesNoFolder(t *testing.T) {
	parent := t.TempDir()
	_, err := Create(parent, "run", noon, func() {})
	wantError(t, err, "no result folder can be made in "+parent)
	left, _ := os.ReadDir(parent)
	wantEqual(t, len(left), 0)
}

func TestAConfigKeepsEveryDigitOfASeed(t *testing.T) {
	var config map[string]any
	testbench.Must(t, ReadConfig(created(t).Dir, &config))
	wantEqual(t, config["seed"], json.Number("4611686018427387905"))
}

func TestOnlyAFolderThatNoRunHoldsCanBeClaimed(t *testing.T) {
	live := created(t)
	_, err := Claim(live.Dir)
	wantEqual(t, err, ErrBusy)

	live.Release()
	claimed, err := Claim(live.Dir)
	testbench.Must(t, err)
	claimed.Release()

	testbench.Must(t, os.Remove(filepath.Join(JournalDir(live.Dir), lockFile)))
	claimed, err = Claim(live.Dir)
	testbench.Must(t, err)
	claimed.Release()
}

func TestFinishingRemovesOnlyAJournalThatIsWhole(t *testing.T) {
	for damaged, kept := range []bool{false, true} {
		run := example()
		run.Log.Damaged = damaged
		dir := finished(t, run)
		wantEqual(t, Finished(dir), true)
		wantEqual(t, exists(JournalDir(dir)), kept)
	}
}

func TestAFolderThatCannotBeFinishedKeepsItsJournal(t *testing.T) {
	f := created(t)
	run := example()
	run.Log.Readings = func(func(journal.Reading) error) error { return errors.New("the disk has gone") }
	wantError(t, f.Finish(run), "wattmark report "+f.Dir)
	wantEqual(t, exists(JournalDir(f.Dir)), true)
	if _, err := Read(f.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading it gave %v", err)
	}
}

func TestASummaryThatCannotBeUsedIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, resultFile)
	const start = `{"format":"wattmark.result/1"`
	for text, want := range map[string]string{
		`{"format":"wattmark.result/2","status":7}`: "use a newer wattmark",
		`{"format":"wattmark.study/1"}`:             "is not a wattmark result",
		`{}`:                                        "is not a wattmark result",
		``:                                          "is damaged",
		start:                                       "is damaged",
		start + `}`:                                 "keys are missing",
		start + `,"status":7}`:                      "is damaged",
		start + `,"status":"complete","energy":{"j_per_output_token":{"value":1,"low":1,"high":1}}}`: "keys are missing",
	} {
		testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := Read(dir)
		wantError(t, err, want)
		wantError(t, err, path)
	}
}

func TestASummaryMayHaveAByteOrderMarkAndLaterKeys(t *testing.T) {
	dir := t.TempDir()
	text := "\uFEFF" + `{"format":"wattmark.result/1","status":"complete","later":[1]}`
	testbench.Must(t, os.WriteFile(filepath.Join(dir, resultFile), []byte(text), 0o600))
	got, err := Read(dir)
	testbench.Must(t, err)
	wantEqual(t, got.Status, journal.Complete)
}

func TestLocate(t *testing.T) {
	root := t.TempDir()
	for file := range strings.FieldsSeq(`
		one/finished/result.json one/notes/todo.txt
		live/run/journal/lock
		two/a/result.json two/b/result.json
		outside/1-try-1/result.json outside/2-try-2/result.json
		held/study/study.json held/study/runs/1/1-try-1/result.json held/study/runs/1/2-try-2/journal/lock`) {
		path := filepath.Join(root, file)
		testbench.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testbench.Must(t, os.WriteFile(path, nil, 0o600))
	}
	for given, want := range map[string]string{
		"one":               "one/finished",
		"one/finished":      "one/finished",
		"one/notes":         "one/notes",
		"live":              "live/run",
		"two":               "two",
		"outside":           "outside",
		"held":              "held/study",
		"held/study":        "held/study",
		"held/study/runs/1": "held/study/runs/1/2-try-2",
		"missing":           "missing",
	} {
		wantEqual(t, Locate(filepath.Join(root, given)), filepath.Join(root, want))
	}
}
