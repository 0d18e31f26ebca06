package result

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Charge is one request's part of the energy, NaN where that is not known.
type Charge struct{ TotalJ, AboveIdleJ, PrefillJ float64 }

// Run is a whole result: the summary and what it was computed from.
type Run struct {
	Result Result
	Log    *runlog.Log
	// Origin is the window's start on the log's clock. The tables count from it.
	Origin time.Duration
	// Charges has an entry for each of Log.Requests, or none if energy is not known.
	Charges []Charge

	// Gauges, if it is set, is a quicker way to the values in Log.States.
	Gauges GaugeReader
}

// A GaugeReader gives every value of some metrics, each by its place among them.
type GaugeReader func(metrics []sensor.Metric, each func(device, metric int, at time.Duration, value float64)) error

// EachGauge gives every value of some metrics, each by its place among them.
func (r *Run) EachGauge(metrics []sensor.Metric, each func(device, metric int, at time.Duration, value float64)) error {
	if r.Gauges != nil {
		return r.Gauges(metrics, each)
	}
	return r.Log.States.Each(func(s journal.State) error {
		for i, metric := range metrics {
			if v, ok := s.Metrics[metric]; ok {
				each(s.Device, i, s.At, v)
			}
		}
		return nil
	})
}

// coldLoad is the load time past which a request waited for its model. Ollama
// reports a few to some tens of milliseconds for one that is already loaded.
const coldLoad = 250 * time.Millisecond

// Cold reports whether the server loaded the model for this request.
func Cold(r journal.Request) bool { return r.ModelLoad != nil && *r.ModelLoad > coldLoad }

// Continues reports whether a request of passing traffic ended after the period that log is of.
func Continues(log *runlog.Log, r journal.Request) bool {
	closed := log.Header.Facts.PassingTraffic && log.Window != nil && log.Window.To != nil
	return closed && r.End != nil && *r.End > *log.Window.To
}
