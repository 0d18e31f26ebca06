package periods

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func testOptions(dir string) Options {
	ignore := func(string) {}
	return Options{
		Parent: dir, Header: journal.Header{Setup: journal.Setup{Command: "proxy", URL: "http://upstream"}}, Roll: time.Hour,
		Log: ignore, Progress: ignore, OnDisk: ignore, OnUnrecorded: func(time.Duration) {},
	}
}

// openPeriod starts a writer in dir, and returns it with its first period's folder.
func openPeriod(dir string, keep time.Duration) (*writer, string) {
	o := testOptions(dir)
	o.Keep = keep
	o.Header.Started = time.Now()
	a := newWriter(o)
	a.take(batch{opening: []journal.Record{{Header: &o.Header}}, now: time.Second})
	return a, a.periods[0].folder.Dir()
}

func TestOldPeriodsGoBeforeANewOneNeedsRoom(t *testing.T) {
	dir := t.TempDir()
	a, old := openPeriod(dir, 0)
	a.finishAll(time.Second, nil)
	aged := filepath.Join(dir, "20200101-000000-proxy")
	testbench.Must(t, os.Rename(old, aged))
	testbench.Must(t, os.Chtimes(aged, time.Time{}, time.Now().Add(-48*time.Hour)))
	a, _ = openPeriod(dir, 24*time.Hour)
	defer a.finishAll(time.Second, nil)
	if _, err := os.Stat(aged); err == nil {
		t.Error("it is still there")
	}
}

func TestAPeriodThatCouldNotBeFinishedIsFinishedLater(t *testing.T) {
	a, dir := openPeriod(t.TempDir(), 0)
	obstacle := filepath.Join(dir, "requests.parquet")
	testbench.Must(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
	a.finishAll(time.Second, nil)
	if store.Finished(dir) {
		t.Fatal("nothing stood in its way")
	}
	testbench.Must(t, os.RemoveAll(obstacle))
	testbench.Must(t, a.begin(batch{opening: []journal.Record{{Header: &a.Header}}, from: time.Second}))
	defer a.finishAll(2*time.Second, nil)
	if !store.Finished(dir) {
		t.Error("it was left as a journal")
	}
}

func TestAnOldPeriodInANewerFormatIsKept(t *testing.T) {
	dir := t.TempDir()
	newer := filepath.Join(dir, "20200101-000000-proxy")
	testbench.Must(t, os.Mkdir(newer, 0o700))
	testbench.Must(t, os.WriteFile(filepath.Join(newer, "result.json"), []byte(`{"format": "wattmark.result/2", "status": "complete", "setup": {"command": "proxy", "url": "http://upstream"}}`), 0o600))
	testbench.Must(t, os.Chtimes(newer, time.Time{}, time.Now().Add(-48*time.Hour)))
	a, _ := openPeriod(dir, 24*time.Hour)
	a.finishAll(time.Second, nil)
	if !store.Finished(newer) {
		t.Error("it was removed")
	}
}

func TestAPeriodThatCouldNotBeFinishedIsTriedAgainAtTheEnd(t *testing.T) {
	a, dir := openPeriod(t.TempDir(), 0)
	obstacle := filepath.Join(dir, "requests.parquet")
	testbench.Must(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
	a.finishAll(time.Second, nil)
	testbench.Must(t, os.RemoveAll(obstacle))
	a.take(batch{from: time.Second, now: 2 * time.Second, end: new(2 * time.Second)})
	if !store.Finished(dir) {
		t.Error("it is still not finished")
	}
}
