package sensor

import "slices"

// AnyPage is the name of the sensor that reads the metrics pages which are not DCGM's.
const AnyPage = "prometheus"

// An Address says where a sensor is read over HTTP. Results store it, with its URL masked.
type Address struct {
	Sensor string `json:"sensor"`
	URL    string `json:"url"`
	// Kind is what its readings cover, or "" if the page says that.
	Kind Kind `json:"kind,omitempty"`
	// Metric is the one to read of a page, in Unit, and Labels chooses among its series.
	Metric string            `json:"metric,omitempty"`
	Unit   string            `json:"unit,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

// Counted is those of a run's devices that are added up. A wall meter covers the others, so it is
// among them only if there are no others. Wall meters come last, so the rest keep their positions.
func Counted(devices []Device) []Device {
	firstWall := slices.IndexFunc(devices, func(d Device) bool { return d.Kind == Wall })
	if firstWall > 0 {
		return devices[:firstWall:firstWall]
	}
	return devices
}
