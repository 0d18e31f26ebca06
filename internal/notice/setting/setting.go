// Package setting lists the settings that messages name, so that the code behind a message need
// not know whether its user gives flags, a file or a library's options.
//
// A constant's value is the name of the setting's flag, or its key in a file if it has no flag.
// That is how notice.Names is filled, from a command's flags or from the table in package spec.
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
	Output      notice.Setting = "output"
	NoLock      notice.Setting = "no-lock"
	ChangeGPUs  notice.Setting = "change-gpus"
)

// What energy costs.
const (
	Price           notice.Setting = "price"
	CarbonIntensity notice.Setting = "carbon-intensity"
	PUE             notice.Setting = "pue"
)

// The server, and what it is sent.
const (
	URL          notice.Setting = "url"
	Model        notice.Setting = "model"
	EndpointType notice.Setting = "endpoint-type"
	Route        notice.Setting = "endpoint"
	ExtraInputs  notice.Setting = "extra-inputs"
	Backend      notice.Setting = "backend"
	Streaming    notice.Setting = "streaming"
	ImageHeight  notice.Setting = "image-height-mean"
	ImageWidth   notice.Setting = "image-width-mean"
	TextBatch    notice.Setting = "batch-size-text"
	Dataset      notice.Setting = "dataset"
	InputFile    notice.Setting = "input-file"
	Tokenizer    notice.Setting = "tokenizer"
	ExactOutput  notice.Setting = "output-tokens-mean-deterministic"
)

// The load, and the window.
const (
	Concurrency      notice.Setting = "concurrency"
	RequestRate      notice.Setting = "request-rate"
	ConcurrencyCap   notice.Setting = "server.traffic.concurrency_cap"
	WarmupRequests   notice.Setting = "warmup-request-count"
	RequestTimeout   notice.Setting = "request-timeout"
	StallTimeout     notice.Setting = "stall-timeout"
	Timeout          notice.Setting = "timeout"
	Method           notice.Setting = "measurement.measurement_methodology"
	LatencyProfiling notice.Setting = "measurement.latency_profiling"
	Repeat           notice.Setting = "repeat"
	From             notice.Setting = "from"
	To               notice.Setting = "to"
)

// What is read from results.
const (
	Format    notice.Setting = "format"
	FailAbove notice.Setting = "fail-above"
	FailBelow notice.Setting = "fail-below"
)
