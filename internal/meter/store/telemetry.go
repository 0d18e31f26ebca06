package store

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// stateRow is a row of telemetry.parquet. A map holds the metrics, since each
// sensor has its own few.
type stateRow struct {
	TimeS         float64            `parquet:"time_s"`
	Device        string             `parquet:"device,dict"`
	Metrics       map[string]float64 `parquet:"metrics"`
	ThrottleKnown bool               `parquet:"throttle_known"`
	Throttle      []string           `parquet:"throttle,list"`
	Processes     []sensor.Process   `parquet:"processes,list"`
	SliceActivity map[string]float64 `parquet:"slice_activity"`
}

func stateRows(r *result.Run) journal.Table[stateRow] {
	return convert(r.Log.States, func(s journal.State) stateRow {
		row := stateRow{
			TimeS: (s.At - r.Origin).Seconds(), Device: r.Log.Devices[s.Device].ID, Metrics: make(map[string]float64, len(s.Metrics)),
			ThrottleKnown: s.Throttle != nil, Throttle: s.Throttle, Processes: s.Processes, SliceActivity: s.Activity,
		}
		for metric, v := range s.Metrics {
			row.Metrics[string(metric)] = v
		}
		return row
	})
}

// state is the inverse of stateRows.
func (row stateRow) state(device int, origin time.Duration) journal.State {
	s := journal.State{Device: device, At: timeAt(row.TimeS, origin)}
	s.Metrics = make(map[sensor.Metric]float64, len(row.Metrics))
	s.Processes = row.Processes
	s.Activity = row.SliceActivity
	for metric, v := range row.Metrics {
		s.Metrics[sensor.Metric(metric)] = v
	}
	if row.ThrottleKnown {
		s.Throttle = append([]string{}, row.Throttle...)
	}
	return s
}
