// Package setting lists the settings that messages name, so that the code behind a message need
// not know whether its user gives flags, a file or a library's options.
//
// A constant's value is the name of the setting's flag, or its key in a file if it has no flag.
// That is how notice.Names is filled, from a command's flags or from the table in package spec.
// Those that nothing in the library names are in package runsetting.
package setting

import "github.com/wattmark/wattmark/internal/notice"

// What is counted.
const (
	Sensor      notice.Setting = "sensor"
	GPUs        notice.Setting = "gpus"
	MetricsURLs notice.Setting = "server-metrics-urls"
	Meter       notice.Setting = "meter"
	CPUWatts    notice.Setting = "cpu-watts"
	Baseline    notice.Setting = "baseline"
)

// What energy costs.
const (
	Price           notice.Setting = "price"
	CarbonIntensity notice.Setting = "carbon-intensity"
	PUE             notice.Setting = "pue"
)

// What is sent, as far as the facts of a journal name it.
const (
	Streaming   notice.Setting = "streaming"
	Tokenizer   notice.Setting = "tokenizer"
	ExactOutput notice.Setting = "output-tokens-mean-deterministic"
)

// The load, and the window.
const (
	Concurrency      notice.Setting = "concurrency"
	ConcurrencyCap   notice.Setting = "server.traffic.concurrency_cap"
	WarmupRequests   notice.Setting = "warmup-request-count"
	Method           notice.Setting = "measurement.measurement_methodology"
	LatencyProfiling notice.Setting = "measurement.latency_profiling"
	Repeat           notice.Setting = "repeat"
	From             notice.Setting = "from"
	To               notice.Setting = "to"
)
