// Package catalog lists the sensors that the library carries. Package fullcatalog adds the
// command's.
package catalog

import (
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/amd"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
	"github.com/wattmark/wattmark/internal/sensor/rapl"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// All lists the sensors, best first: where two see one device, the first counts.
func All() []sensor.Definition {
	return []sensor.Definition{
		nvml.Definition(),
		smi.Definition(),
		amd.Definition(),
		dcgm.Definition(),
		rapl.Definition(),
		cpumodel.Definition(),
	}
}
