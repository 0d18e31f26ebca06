package figures

import (
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// Telemetry is what one device showed in the window, besides its energy.
type Telemetry struct {
	ID string `json:"id"`
	// Metrics has every metric for a GPU, nil where it was not observed.
	Metrics map[sensor.Metric]*stats.Summary `json:"metrics"`
	Units   map[sensor.Metric]string         `json:"units"`
	// BaselineTemperatureC is its mean temperature while idle power was measured.
	BaselineTemperatureC *float64 `json:"baseline_temperature_c"`
	// Throttled gives the share of the window for each reason that held its clocks
	// down. It is empty if none did, and nil if the sensor does not say.
	Throttled map[string]float64 `json:"throttled"`
	Processes []sensor.Process   `json:"processes"`
}
