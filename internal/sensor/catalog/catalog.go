// Package catalog is the one list of sensors. The choice of devices, doctor, the help and the
// reports all follow from it.
package catalog

import (
	"slices"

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

// Names lists their names.
func Names() (names []string) {
	for _, d := range All() {
		names = append(names, d.Name)
	}
	return names
}

// Title names a sensor in a sentence. One that this release does not know goes by its name.
func Title(name string) string {
	all := All()
	at := slices.IndexFunc(all, func(d sensor.Definition) bool { return d.Name == name })
	if at < 0 {
		return name
	}
	return all[at].Title
}
