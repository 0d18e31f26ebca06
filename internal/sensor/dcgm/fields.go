package dcgm

import (
	"maps"

	"github.com/wattmark/wattmark/internal/sensor"
)

// The fields that are not plain telemetry, by their names in the exporter's file.
const (
	fieldEnergy   = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
	fieldPower    = "DCGM_FI_DEV_POWER_USAGE"
	fieldInstant  = "DCGM_FI_DEV_POWER_USAGE_INSTANT"
	fieldLimit    = "DCGM_FI_DEV_POWER_MGMT_LIMIT"
	fieldEnforced = "DCGM_FI_DEV_ENFORCED_POWER_LIMIT"
	fieldSMActive = "DCGM_FI_PROF_SM_ACTIVE"
	fieldEngine   = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
	fieldThrottle = "DCGM_FI_DEV_CLOCKS_EVENT_REASONS"
)

// A Field is one line of the exporter's file.
type Field struct {
	Name, Kind, Help string
	metric           sensor.Metric // if it is one
	scale            float64       // to the metric's unit
}

// Disturbs reports whether each read of the field makes some cards' counters lose energy.
func (f Field) Disturbs() bool { return f.Name == fieldEnergy || f.Name == fieldInstant }

// Fields lists those that wattmark reads.
func Fields() []Field {
	const gauge, counter, perKB = "gauge", "counter", 1.0 / 1024
	return []Field{
		{fieldEnergy, counter, "Energy since the driver was loaded (mJ)", "", 0},
		{fieldPower, gauge, "Power; on newer cards the mean of a second (W)", "", 0},
		{fieldInstant, gauge, "Present power (W)", "", 0},
		{fieldLimit, gauge, "Power limit asked for (W)", sensor.PowerLimit, 1},
		{fieldEnforced, gauge, "Power limit in force (W)", sensor.PowerLimit, 1}, // the later field wins
		{"DCGM_FI_DEV_FB_USED", gauge, "Memory in use (MiB)", sensor.MemoryUsed, sensor.GBPerMiB},
		{"DCGM_FI_DEV_FB_FREE", gauge, "Memory free (MiB)", sensor.MemoryFree, sensor.GBPerMiB},
		{"DCGM_FI_DEV_FB_TOTAL", gauge, "Memory in all (MiB)", sensor.MemoryTotal, sensor.GBPerMiB},
		{"DCGM_FI_DEV_GPU_TEMP", gauge, "Temperature of the chip (C)", sensor.Temperature, 1},
		{"DCGM_FI_DEV_MEMORY_TEMP", gauge, "Temperature of the memory (C)", sensor.MemoryTemperature, 1},
		{"DCGM_FI_DEV_SM_CLOCK", gauge, "Multiprocessor clock (MHz)", sensor.ClockSM, 1},
		{"DCGM_FI_DEV_MEM_CLOCK", gauge, "Memory clock (MHz)", sensor.ClockMemory, 1},
		{"DCGM_FI_DEV_GPU_UTIL", gauge, "Time with a kernel running (%)", sensor.Utilization, 1},
		{fieldSMActive, gauge, "Busy share of the multiprocessors (0 to 1)", sensor.SMUtilization, 100},
		{fieldEngine, gauge, "Busy share of the compute engine (0 to 1)", "", 0},
		{"DCGM_FI_DEV_MEM_COPY_UTIL", gauge, "Time with memory in use (%)", sensor.CopyUtilization, 1},
		{"DCGM_FI_DEV_ENC_UTIL", gauge, "Use of the video encoder (%)", sensor.Encoder, 1},
		{"DCGM_FI_DEV_DEC_UTIL", gauge, "Use of the video decoder (%)", sensor.Decoder, 1},
		{"DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", counter, "Single-bit errors since the driver was loaded", sensor.SingleBitVolatile, 1},
		{"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", counter, "Double-bit errors since the driver was loaded", sensor.DoubleBitVolatile, 1},
		{"DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", counter, "Single-bit errors in the card's life", sensor.SingleBitLifetime, 1},
		{"DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", counter, "Double-bit errors in the card's life", sensor.DoubleBitLifetime, 1},
		{"DCGM_FI_DEV_XID_ERRORS", gauge, "Number of the last Xid error", sensor.LastXID, 1},
		{"DCGM_FI_DEV_POWER_VIOLATION", counter, "Time slowed by the power limit (ns)", sensor.PowerThrottled, 1},
		{"DCGM_FI_DEV_THERMAL_VIOLATION", counter, "Time slowed by heat (ns)", sensor.ThermalThrottled, 1},
		{fieldThrottle, gauge, "Why the clocks are held down (bits)", "", 0},
		{"DCGM_FI_DEV_RETIRED_SBE", counter, "Pages retired for single-bit errors", sensor.RetiredSingleBit, 1},
		{"DCGM_FI_DEV_RETIRED_DBE", counter, "Pages retired for double-bit errors", sensor.RetiredDoubleBit, 1},
		{"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", counter, "NVLink checksum errors in flow control", sensor.NVLinkFlitErrors, 1},
		{"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", counter, "NVLink checksum errors in data", sensor.NVLinkDataErrors, 1},
		{"DCGM_FI_PROF_PCIE_TX_BYTES", gauge, "PCIe traffic sent (bytes a second)", sensor.PCIeTransmit, perKB},
		{"DCGM_FI_PROF_PCIE_RX_BYTES", gauge, "PCIe traffic received (bytes a second)", sensor.PCIeReceive, perKB},
		{"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", counter, "PCIe packets sent again", sensor.PCIeReplays, 1},
		{"DCGM_FI_DRIVER_VERSION", "label", "The driver's version", "", 0},
		{"DCGM_FI_DEV_UUID", "label", "The UUID of the card or MIG slice", "", 0},
	}
}

// A selection maps the metric names that are wanted of a page to their fields.
type selection map[string]string

// otherNames is what else a page may call a field, since the exporter prints the name in
// its file: those of its 1.x-compatibility file, of DCGM 3, and of DCGM 4.6.
func otherNames() selection {
	return selection{
		"dcgm_total_energy_consumption": fieldEnergy,
		"dcgm_power_usage":              fieldPower,

		"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS": fieldThrottle,

		"DCGM_FI_DEV_BOARD_POWER_WATTS":                 fieldPower,
		"DCGM_FI_DEV_BOARD_POWER_RAW_WATTS":             fieldInstant,
		"DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS": fieldLimit,
		"DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS":  fieldEnforced,
		"DCGM_FI_PROF_SM_UTIL_RATIO":                    fieldSMActive,
		"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO":             fieldEngine,
		"DCGM_FI_DEV_GPU_UTIL_RATIO":                    "DCGM_FI_DEV_GPU_UTIL", // still in percent
		"DCGM_FI_DEV_GPU_TEMP_CELSIUS":                  "DCGM_FI_DEV_GPU_TEMP",
		"DCGM_FI_DEV_MEMORY_TEMP_CELSIUS":               "DCGM_FI_DEV_MEMORY_TEMP",
		"DCGM_FI_DEV_XID_ERROR":                         "DCGM_FI_DEV_XID_ERRORS",
		"DCGM_FI_DEV_PAGE_RETIRED_SBE_TOTAL":            "DCGM_FI_DEV_RETIRED_SBE",
		"DCGM_FI_DEV_PAGE_RETIRED_DBE_TOTAL":            "DCGM_FI_DEV_RETIRED_DBE",
		"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_TOTAL":       "DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL",
		"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_TOTAL":       "DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL",
		"DCGM_FI_DEV_PCIE_REPLAY_TOTAL":                 "DCGM_FI_DEV_PCIE_REPLAY_COUNTER",
	}
}

func allFields() selection {
	all := otherNames()
	for _, f := range Fields() {
		all[f.Name] = f.Name
	}
	return all
}

// energyFields is read on every poll.
func energyFields() selection {
	few := allFields()
	maps.DeleteFunc(few, func(_, field string) bool { return !givesEnergy(field) })
	return few
}

func givesEnergy(field string) bool {
	return field == fieldEnergy || field == fieldPower || field == fieldInstant
}
