package record

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// stored is how many rows each profile in the file has.
func (b bench) stored(t *testing.T) map[string]int {
	t.Helper()
	book, err := estimate.Load(b.target.File)
	testbench.Must(t, err)
	rows := map[string]int{}
	for name, p := range book.Profiles {
		stem, _, _ := strings.Cut(name, "-") // less a draft's random ending
		rows[stem] = len(p.Rows())
	}
	return rows
}

func wantRows(t *testing.T, when string, got, want map[string]int) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s the file holds %v, want %v", when, got, want)
	}
}

// fourRuns calls during at the start of the third.
func (b bench) fourRuns(during func()) Plan {
	return Plan{Target: b.target, Runs: 4, Task: func(ctx context.Context, run int) (estimate.Size, error) {
		if run == 2 {
			during()
		}
		return b.work(ctx, run)
	}}
}

func TestAKillWouldFindTheFinishedRunsInTheFile(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		for _, c := range []struct {
			reset         bool
			during, after map[string]int
		}{
			{false, map[string]int{"p": 2}, map[string]int{"p": 4}},
			{false, map[string]int{"p": 6}, map[string]int{"p": 8}},
			{true, map[string]int{"p": 8, "p.unfinished": 2}, map[string]int{"p": 4}},
		} {
			b.target.Reset = c.reset
			_, err := Run(t.Context(), b.Recorder, b.fourRuns(func() { wantRows(t, "after two runs", b.stored(t), c.during) }))
			testbench.Must(t, err)
			wantRows(t, "at the end", b.stored(t), c.after)
		}
	})
}

func TestAWholePlanKeepsItsRunsOnlyIfItsCallerHasGone(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		for _, c := range []struct {
			cause error
			want  map[string]int
		}{{context.Canceled, nil}, {io.EOF, map[string]int{"p.unfinished": 2}}} {
			ctx, cancel := context.WithCancelCause(t.Context())
			plan := b.fourRuns(func() { cancel(c.cause) })
			plan.Whole = true
			if _, err := Run(ctx, b.Recorder, plan); err == nil {
				t.Error("it was not stopped")
			}
			cancel(nil)
			wantRows(t, "after "+c.cause.Error(), b.stored(t), c.want)
		}
	})
}

func TestRowsThatTheDiskRefusesAreGivenAsATable(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		obstacle := b.target.File + ".partial"
		_, err := Run(t.Context(), b.Recorder, b.fourRuns(func() { testbench.Must(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700)) }))
		unsaved, ok := errors.AsType[*Unsaved](err)
		if !ok {
			t.Fatalf("got %v", err)
		}
		wantRows(t, "with the disk failing", b.stored(t), map[string]int{"p": 2})

		_, err = Run(t.Context(), b.Recorder, b.fourRuns(func() { t.Error("it measured what it could not store") }))
		if err == nil {
			t.Error("a second recording was not refused")
		}

		testbench.Must(t, os.RemoveAll(obstacle))
		var table strings.Builder
		unsaved.WriteTable(&table)
		path := b.target.File + ".csv"
		testbench.Must(t, os.WriteFile(path, []byte(table.String()), 0o600))
		addTable(t, Target{File: b.target.File, Name: "rescued"}, path)
		wantRows(t, "after the rescue", b.stored(t), map[string]int{"p": 2, "rescued": 4})
	})
}
