package doctor

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// fixFor is what to do about a warning, on the machine as it stands.
func (r *Report) fixFor(code notice.Code) string {
	rapl := setting.Sensor.To("rapl")
	return map[notice.Code]string{
		notice.SensorLost:         r.names.Sprintf("mend that, or leave the device out with %s", setting.GPUs),
		notice.SensorUnresolved:   "try again on a quieter host",
		notice.PowerAveraged:      "use a sensor with an energy counter or instant power, or measure for 30 s or more",
		notice.PowerAliasing:      "use a sensor with an energy counter",
		notice.SensorConflict:     "stop any exporter or logger that polls its counter, and if that changes nothing, check the card against a wall meter",
		notice.CounterUnusable:    "reload the driver, or accept the wider interval of integrated power",
		notice.CounterLosesEnergy: "measure for 8 s or more, and let no other program poll its counter if you rely on that",
		notice.ModuleScope:        r.names.Sprintf("for the GPU alone, use %s", setting.Sensor.To("nvidia-smi")),
		notice.CounterRestart:     "look in dmesg for a reset of the card",
		notice.SensorStuck:        "check under load that its power moves",
		notice.SensorGap:          "look for what keeps this host, or the exporter's, busy",
		notice.EdgeUnmeasured:     "make the sensor update more often",
		notice.Throttled:          "check its cooling and power limit, or quote the figures with them",
		notice.DeviceShared:       "stop what else uses the card before you measure",
		notice.HostBusy:           "measure on a quiet machine",
		notice.GPUUncertain:       r.names.Sprintf("name the cards by UUID, with %s", setting.GPUs),
		notice.Modelled:           r.names.Sprintf("for a measurement, use %s or a wall meter", rapl),
		notice.CPUOnly:            r.names.Sprintf("if there is a GPU, mend its driver or give its exporter with %s", setting.MetricsURLs),
		notice.IntegratedGPU:      r.names.Sprintf("use %s if the CPU does the work", rapl),
		notice.NvidiaSMIFallback:  "for the counter, use a Linux build with cgo, and put libnvidia-ml.so.1 on the library path",
	}[code]
}
