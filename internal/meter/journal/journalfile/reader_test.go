package journalfile

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func opening() []journal.Record {
	return []journal.Record{
		{Header: &journal.Header{Started: time.Unix(1e9, 0).UTC()}},
		{Device: &sensor.Device{ID: "a"}},
		{Device: &sensor.Device{ID: "b"}},
	}
}

func reading(i int) journal.Record {
	return journal.Record{Reading: &journal.Reading{Device: i % 2, At: time.Duration(i), Joules: new(float64(i) / 3)}}
}

func readings(t *testing.T, log *runlog.Log) (rows []journal.Reading) {
	t.Helper()
	testbench.Must(t, log.Readings.Each(func(r journal.Reading) error {
		rows = append(rows, r)
		return nil
	}))
	return rows
}

// written returns a journal with ten readings, its one segment, and that's content.
func written(t *testing.T) (dir, segment string, content []byte) {
	dir = t.TempDir()
	w, err := Create(dir, opening(), func(err error) { t.Error(err) })
	testbench.Must(t, err)
	for i := range 10 {
		w.Append(reading(i))
	}
	testbench.Must(t, w.Close())
	segment = filepath.Join(dir, "000001.log")
	content, err = os.ReadFile(segment)
	testbench.Must(t, err)
	return dir, segment, content
}

func TestATornTailIsDroppedAtEveryByte(t *testing.T) {
	dir, segment, content := written(t)
	whole, err := Read(dir)
	testbench.Must(t, err)
	for cut := bytes.Index(content, []byte(`{"reading"`)); cut <= len(content); cut++ {
		// A power cut can leave zeros where the data never arrived.
		testbench.Must(t, os.WriteFile(segment, append(bytes.Clone(content[:cut]), make([]byte, cut%2*100)...), 0o600))
		log, err := Read(dir)
		want := bytes.Count(content[:cut], []byte("\n")) - 4
		if err != nil || log.Damaged != 0 || len(readings(t, log)) != want || want > 0 && !reflect.DeepEqual(readings(t, log), readings(t, whole)[:want]) {
			t.Fatalf("cut at %d: got %+v, %v; want %d readings", cut, log, err, want)
		}
	}
}

func TestDamageCostsOnlyItsLineAndIsCounted(t *testing.T) {
	dir, segment, content := written(t)
	for old, want := range map[string]string{`"at":4,`: "", `"at":9,`: "", `"id":"a"`: "opening records", `"started"`: "opening records"} {
		testbench.Must(t, os.WriteFile(segment, bytes.Replace(content, []byte(old), []byte(strings.ToUpper(old)), 1), 0o600))
		log, err := Read(dir)
		if want == "" && (err != nil || log.Damaged != 1 || len(readings(t, log)) != 9) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s damaged: got %+v, %v", old, log, err)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir, segment, content := written(t)
	testbench.Must(t, os.WriteFile(segment, bytes.Replace(content, []byte(format), []byte(formatName+"2"), 1), 0o600))
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "newer wattmark") {
		t.Errorf("got %v", err)
	}
}

func TestEveryScanOfAGrowingJournalSeesTheSameRows(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, append(opening(), reading(0)), nil)
	testbench.Must(t, err)
	log, err := Read(dir)
	testbench.Must(t, err)
	w.Append(reading(1))
	testbench.Must(t, w.Close())
	if got := readings(t, log); len(got) != 1 {
		t.Errorf("got %+v", got)
	}
}
