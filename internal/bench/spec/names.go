package spec

import (
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// Names is how the experiment's user spells its settings.
func (e Experiment) Names() notice.Names {
	if e.Command != "run" {
		return e.Measurement.Names
	}
	return notice.Names{
		setting.Sensor:           "--sensor",
		setting.GPUs:             "--gpus",
		setting.MetricsURLs:      "--server-metrics-urls",
		setting.CPUWatts:         "--cpu-watts",
		setting.Baseline:         "--baseline",
		setting.NoLock:           "--no-lock",
		setting.URL:              "endpoint.url",
		setting.Model:            "task.model",
		setting.EndpointType:     "endpoint.type",
		setting.ExactOutput:      "the sampling parameter ignore_eos",
		setting.Concurrency:      "server.traffic.concurrency",
		setting.RequestRate:      "server.traffic.rate",
		setting.ConcurrencyCap:   "server.traffic.concurrency_cap",
		setting.WarmupRequests:   "measurement.warmup",
		setting.Method:           "measurement.measurement_methodology",
		setting.LatencyProfiling: "measurement.latency_profiling",
	}
}
