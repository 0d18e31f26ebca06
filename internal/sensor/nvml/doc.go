// Package nvml reads NVIDIA cards through the driver's management library. The
// library is loaded at run time, so the program starts where there is no driver.
// It changes none of a card's settings.
package nvml

import (
	"context"

	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "nvml"

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{
		Name: Name, Title: "NVML", Reads: sensor.GPU, Vendor: sensor.NVIDIA, Auto: true, Unbuilt: !Built,
		Open: func(_ context.Context, m sensor.Machine) (sensor.Source, error) { return Open(m.Host) },
	}
}
