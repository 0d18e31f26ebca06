package store

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// example is a run of two devices, with a row of every kind.
func example() *result.Run {
	log := &runlog.Log{
		Sensed: journal.Sensed{
			Run: journal.Run{Header: journal.Header{Started: time.Unix(1e9, 0).UTC()}, Devices: []sensor.Device{{ID: "a"}, {ID: "b"}}},
			Readings: journal.Rows([]journal.Reading{
				{Device: 0, Since: 1, At: 2, Joules: new(3.5)},
				{Device: 1, Since: 4, At: time.Hour + 5, Watts: new(0.0)},
			}),
			States: journal.Rows([]journal.State{
				{Device: 1, At: 6, State: sensor.State{Metrics: map[sensor.Metric]float64{sensor.Temperature: 40, sensor.MemoryUsed: 2}, Throttle: []string{}}},
				{Device: 0, At: 7},
				{Device: 0, At: 8, State: sensor.State{Metrics: map[sensor.Metric]float64{sensor.Temperature: 50}}},
			}),
		},
		Requests:   runlog.RequestsOf(journal.Request{Phase: journal.Measured, End: new(time.Second), OutputTokens: new(8)}),
		Unmeasured: runlog.RequestsOf(journal.Request{Phase: journal.WarmUp, CutOff: true}),
	}
	return &result.Run{Log: log, Origin: time.Minute, Result: result.Result{Format: result.Format, Status: journal.Complete}}
}

func finished(t *testing.T, run *result.Run) (dir string) {
	f := created(t)
	testbench.Must(t, f.Finish(run))
	return f.Dir
}

func reread(t *testing.T, run *result.Run) *result.Run {
	stored, err := ReadRun(finished(t, run))
	testbench.Must(t, err)
	return stored
}

func rowsOf[Row any](t *testing.T, table journal.Table[Row]) (rows []Row) {
	testbench.Must(t, table.Each(func(row Row) error {
		rows = append(rows, row)
		return nil
	}))
	return rows
}

func listOf(requests runlog.Requests) (list []journal.Request) {
	for _, r := range requests.All() {
		list = append(list, r)
	}
	return list
}

func wantEqual(t rapid.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), says) {
		t.Errorf("got %v, want an error with %q", err, says)
	}
}

func TestTheTablesGiveTheLogBack(t *testing.T) {
	want := example().Log
	got := reread(t, example()).Log
	wantEqual(t, got.Run, want.Run)
	wantEqual(t, rowsOf(t, got.Readings), rowsOf(t, want.Readings))
	wantEqual(t, listOf(got.Requests), listOf(want.Requests))
	wantEqual(t, listOf(got.Unmeasured), listOf(want.Unmeasured))
	// An empty map or list may come back as nil, but for Throttle, where nil is "not known".
	states := rowsOf(t, got.States)
	wantEqual(t, fmt.Sprint(states), fmt.Sprint(rowsOf(t, want.States)))
	wantEqual(t, states[0].Throttle, []string{})
	wantEqual(t, states[1].Throttle, []string(nil))
}

func TestGaugesReadByColumnAreThoseOfTheRows(t *testing.T) {
	gauges := func(run *result.Run) (values []string) {
		metrics := []sensor.Metric{sensor.Power, sensor.Temperature}
		testbench.Must(t, run.EachGauge(metrics, func(device, metric int, at time.Duration, value float64) {
			values = append(values, fmt.Sprint(device, metric, at, value))
		}))
		return values
	}
	want := []string{"1 1 6ns 40", "0 1 8ns 50"}
	wantEqual(t, gauges(example()), want)
	wantEqual(t, gauges(reread(t, example())), want)
}

func TestReadingsSurviveAcrossRowGroups(t *testing.T) {
	var want []journal.Reading
	for i := range rowGroupRows + batchRows + 1 {
		want = append(want, journal.Reading{Device: i % 2, At: time.Duration(i), Joules: new(float64(i))})
	}
	run := example()
	run.Log.Readings = journal.Rows(want)
	if !reflect.DeepEqual(rowsOf(t, reread(t, run).Log.Readings), want) {
		t.Error("the readings changed")
	}
}

func TestAnyRequestSurvivesItsRow(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		const fortnight = 14 * 24 * time.Hour
		moment := rapid.Map(rapid.Int64Range(0, int64(fortnight)), func(n int64) time.Duration { return time.Duration(n) })
		config := rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{reflect.TypeFor[time.Duration](): moment.AsAny()}}
		want := rapid.MakeCustom[journal.Request](config).Draw(t, "request")
		if want.CutOff {
			want.Error = ""
		}
		origin := moment.Draw(t, "origin")
		row := RowOf(want, origin)
		if rapid.Bool().Draw(t, "continues") {
			row.handOver()
		}
		wantEqual(t, row.request(origin), want)
	})
}

func TestAChargeThatIsNotKnownIsNull(t *testing.T) {
	run := example()
	run.Charges = []result.Charge{{TotalJ: 5, AboveIdleJ: math.NaN(), PrefillJ: 2}}
	row := rowsOf(t, RequestRows(reread(t, run)))[0]
	wantEqual(t, []*float64{row.TotalJ, row.AboveIdleJ, row.PrefillJ, row.DecodeJ}, []*float64{new(5.0), nil, new(2.0), new(3.0)})
}

func TestDroppedReadingsAreInNoTable(t *testing.T) {
	run := example()
	run.Log.Header.DropReadings = true
	log := reread(t, run).Log
	wantEqual(t, len(rowsOf(t, log.Readings)), 0)
	wantEqual(t, len(rowsOf(t, log.States)), 0)
}

// readAll opens a folder, and scans each of its tables.
func readAll(dir string) error {
	run, err := ReadRun(dir)
	if err != nil {
		return err
	}
	return errors.Join(
		run.Log.Readings.Each(func(journal.Reading) error { return nil }),
		run.Log.States.Each(func(journal.State) error { return nil }),
		run.EachGauge(nil, nil),
	)
}

func TestOnlyTheOptionalTablesMayBeMissing(t *testing.T) {
	for name, optional := range map[string]bool{requestsFile: false, timeseriesFile: false, telemetryFile: true, unmeasuredFile: true} {
		dir := finished(t, example())
		testbench.Must(t, os.Remove(filepath.Join(dir, name)))
		if optional {
			testbench.Must(t, readAll(dir))
		} else {
			wantError(t, readAll(dir), name+" cannot be read")
		}
	}
}

func TestATableOfANewerFormatIsRefused(t *testing.T) {
	dir := finished(t, example())
	testbench.Must(t, fileio.Replace(filepath.Join(dir, requestsFile), func(w io.Writer) error {
		return parquet.Write(w, []RequestRow{{}}, parquet.KeyValueMetadata(formatKey, "wattmark.table/2"))
	}))
	wantError(t, readAll(dir), "a newer wattmark")
}

func TestATableThatIsCutShortIsNamed(t *testing.T) {
	dir := finished(t, example())
	testbench.Property(t, func(r *rapid.T) {
		name := rapid.SampledFrom([]string{requestsFile, timeseriesFile, telemetryFile, unmeasuredFile}).Draw(r, "table")
		path := filepath.Join(dir, name)
		whole, err := os.ReadFile(path)
		testbench.Must(t, err)
		cut := rapid.IntRange(0, len(whole)-1).Draw(r, "cut")
		testbench.Must(t, os.WriteFile(path, whole[:cut], 0o600))
		err = readAll(dir)
		testbench.Must(t, os.WriteFile(path, whole, 0o600))
		unreadable, ok := errors.AsType[Unreadable](err)
		if !ok {
			r.Fatalf("got %v", err)
		}
		wantError(t, unreadable, path)
	})
}
