package store

import (
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	requestsFile   = "requests.parquet"
	unmeasuredFile = "warmup.parquet"
	timeseriesFile = "timeseries.parquet"
	telemetryFile  = "telemetry.parquet"
	servedFile     = "served.parquet"

	// Each table names its format in its metadata. timeseries.parquet also holds
	// there what the journal knew beyond the tables.
	tableFormat = "wattmark.table/1"
	formatKey   = "wattmark.format"
	runKey      = "wattmark.run"

	rowGroupRows = 1 << 16 // these two bound the writer's memory
	pageBytes    = 64 << 10
	batchRows    = 512
)

type runMetadata struct {
	journal.Run
	Origin time.Duration `json:"origin"`
}

func writeTables(dir string, run *result.Run) error {
	metadata, err := json.Marshal(runMetadata{run.Log.Run, run.Origin})
	if err != nil {
		return err
	}
	readings := PowerRows(run)
	states := stateRows(run)
	if run.Log.Header.DropReadings {
		readings, states = nil, nil
	}
	if err := writeTable(filepath.Join(dir, timeseriesFile), readings, parquet.KeyValueMetadata(runKey, string(metadata))); err != nil {
		return err
	}
	if err := writeTable(filepath.Join(dir, telemetryFile), states); err != nil {
		return err
	}
	if len(run.Result.Servers) > 0 {
		if err := writeTable(filepath.Join(dir, servedFile), servedRows(run)); err != nil {
			return err
		}
	}
	if run.Log.Unmeasured.Len() > 0 {
		if err := writeTable(filepath.Join(dir, unmeasuredFile), unmeasuredRows(run)); err != nil {
			return err
		}
	}
	return writeTable(filepath.Join(dir, requestsFile), RequestRows(run))
}

// ReadRun opens a finished folder. Its Log equals the journal that it was made
// from, so its figures can be computed again.
func ReadRun(dir string) (*result.Run, error) {
	summary, err := Read(dir)
	if err != nil {
		return nil, err
	}
	var metadata runMetadata
	err = openTable(filepath.Join(dir, timeseriesFile), func(file *parquet.File) error {
		stored, _ := file.Lookup(runKey)
		return json.Unmarshal([]byte(stored), &metadata)
	})
	if err != nil {
		return nil, err
	}
	run := &result.Run{Result: *summary, Log: &runlog.Log{Sensed: journal.Sensed{Run: metadata.Run}}, Origin: metadata.Origin}
	devices := devicePlaces(metadata.Devices)
	run.Log.Readings = storedReadings(dir, devices, run.Origin)
	run.Gauges = storedGauges(dir, devices, run.Origin)
	run.Log.States = convert(table[stateRow](dir, telemetryFile), func(row stateRow) journal.State {
		return row.state(devices[row.Device], run.Origin)
	})
	if len(summary.Servers) > 0 {
		run.Log.Served = convert(table[servedRow](dir, servedFile), func(row servedRow) journal.Served { return row.served(run.Origin) })
	}
	err = table[RequestRow](dir, requestsFile).Each(func(row RequestRow) error {
		run.Log.Requests.Add(row.request(run.Origin))
		run.Charges = append(run.Charges, row.charged())
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = table[RequestRow](dir, unmeasuredFile).Each(func(row RequestRow) error {
		run.Log.Unmeasured.Add(row.request(run.Origin))
		return nil
	})
	return run, err
}

func devicePlaces(devices []sensor.Device) map[string]int {
	places := map[string]int{}
	for i, d := range devices {
		places[d.ID] = i
	}
	return places
}
