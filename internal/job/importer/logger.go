package importer

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// This file knows the usual loggers by their headers.

// A logger is the program that wrote a power log.
type logger struct {
	vendor string // of the GPUs that it reads; "" if the program is not known
	// power has its columns of power, the best first. Without a unit they are in watts.
	power []string
	// meanings and units are for its columns whose titles would mislead, or say too little.
	meanings, units map[string]string
	// fields gives the names of --query-gpu for its columns of telemetry.
	fields map[string]string
	// howTo says how to have it log power and the time.
	howTo string
}

func (l logger) known() bool { return l.vendor != "" }

func nvidiaQuery() logger {
	return logger{
		vendor: sensor.NVIDIA, power: []string{smi.Instant, smi.Plain, smi.Average},
		howTo: "have nvidia-smi log timestamp and power.draw.instant",
	}
}

func nvidiaDmon() logger {
	return logger{
		vendor: sensor.NVIDIA, power: []string{"pwr"},
		fields: map[string]string{
			"gtemp": "temperature.gpu", "mtemp": "temperature.memory", "sm": "utilization.gpu", "mem": "utilization.memory",
			"enc": "utilization.encoder", "dec": "utilization.decoder", "mclk": "clocks.mem", "pclk": "clocks.sm", "fb": "memory.used",
		},
		howTo: "log with nvidia-smi dmon -o DT, and p among any letters of -s",
	}
}

func dcgmDmon() logger {
	return logger{
		vendor: sensor.NVIDIA, power: []string{"powinst", "power"},
		meanings: map[string]string{"entity": isDevice, "powinst": isPower, "totec": isEnergy},
		units:    map[string]string{"totec": "mJ"},
		howTo:    "log field 155 with dcgmi dmon, and put the time before each line",
	}
}

func amdSMI() logger {
	return logger{
		vendor: sensor.AMD, power: []string{"socket_power", "current_socket_power", "average_socket_power", "power_usage", "power"},
		meanings: map[string]string{"xcp": isPartition},
		units:    map[string]string{"total_energy_consumption": "J"},
		howTo:    "log with amd-smi monitor --power-usage --watch 1 --csv",
	}
}

func rocmSMI() logger {
	return logger{
		vendor: sensor.AMD, power: []string{"current_socket_graphics_package_power", "average_graphics_package_power", "avg_pwr", "power"},
		meanings: map[string]string{
			"avg_pwr": isPower, "card_series": isModel, "pci_bus": isBus,
			"gpu_id": isUnused, "device_id": isUnused, // they name the model
			"energy_counter": isUnused, // in ticks; Accumulated Energy is the same in microjoules
		},
		howTo: "log with: while true; do date +%s.%N; rocm-smi --showpower --showuse --csv; sleep 1; done",
	}
}

// aiperfTelemetry is for gpu_telemetry_export.jsonl, whose NVIDIA fields have had two names.
func aiperfTelemetry(vendor string) logger {
	const data = "telemetry_data."
	l := logger{
		vendor:   vendor,
		power:    []string{data + "nvidia_power_usage", data + "gpu_power_usage", data + "amd_power"},
		meanings: map[string]string{"gpu_model_name": isModel, "pci_bus_id": isBus, "dcgm_url": isSource, "telemetry_source_url": isSource},
		units:    map[string]string{},
		fields: map[string]string{
			data + "nvidia_gpu_utilization": "utilization.gpu", data + "gpu_utilization": "utilization.gpu", data + "amd_gfx_activity": "utilization.gpu",
			data + "nvidia_temperature": "temperature.gpu", data + "gpu_temperature": "temperature.gpu", data + "amd_temperature": "temperature.gpu",
			data + "sm_clock_frequency": "clocks.sm", data + "power_management_limit": "power.limit",
		},
		howTo: "give AIPerf a source of GPU telemetry that has power",
	}
	for _, maker := range []string{"", "nvidia_", "amd_"} {
		l.units[data+maker+"energy_consumption"] = "megajoules"
	}
	return l
}

// loggerOf goes by titles that only one program prints.
func loggerOf(all columns) logger {
	has := func(names ...string) bool {
		return slices.ContainsFunc(all, func(c column) bool { return slices.Contains(names, c.name) })
	}
	mentions := func(part string) bool {
		return slices.ContainsFunc(all, func(c column) bool { return strings.Contains(c.name, part) })
	}
	switch {
	case has("gpu_uuid") && mentions("telemetry_data.amd_"):
		return aiperfTelemetry(sensor.AMD)
	case has("gpu_uuid") && mentions("telemetry_data."):
		return aiperfTelemetry(sensor.NVIDIA)
	case mentions(smi.Plain):
		return nvidiaQuery()
	case has("gtemp"), has("gpu") && has("pwr", "pclk", "sm", "fb", "rxpci", "pviol"):
		return nvidiaDmon()
	case has("entity") && slices.ContainsFunc(all, func(c column) bool { return c.title == "#Entity" }):
		return dcgmDmon()
	case mentions("graphics_package_power"), has("energy_counter") && has("accumulated_energy"), has("sclk") && has("pwr_cap"):
		return rocmSMI()
	case has("gpu") && (mentions("socket_power") || mentions("gfx") || has("xcp", "total_energy_consumption", "hotspot_temperature", "pwr_cap")):
		return amdSMI()
	}
	return logger{}
}

// orLogAgain adds the way out that a known logger offers.
func (l logger) orLogAgain(err *notice.Error) error {
	if !l.known() {
		return err
	}
	return err.Fix("%s", l.howTo)
}
