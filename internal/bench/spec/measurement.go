package spec

import (
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/secret"
)

// Measurement is what is counted, and what it costs. Every measuring command has one.
type Measurement struct {
	Sensors     []string `json:"sensors,omitempty"` // none at all means auto, unless there are MetricsURLs
	GPUs        []string `json:"gpus,omitempty"`    // none means all
	MetricsURLs []string `json:"server_metrics_urls,omitempty"`
	// DefaultMetricsURL is where an exporter is looked for when none is given.
	DefaultMetricsURL string `json:"default_metrics_url,omitempty"`
	// SysRoot is where Linux's sysfs is, if not at /sys.
	SysRoot string `json:"sysfs,omitempty"`
	// Visible has those of VisibilityVariables that are set, where GPUs follow them.
	Visible map[string]string `json:"visible_devices,omitempty"`
	// AddCPU counts RAPL too, if it can be read.
	AddCPU          bool          `json:"add_cpu,omitempty"`
	CPUWatts        float64       `json:"cpu_watts,omitempty"` // cpu-model's rating; 0 lets it assume one
	BaselineSeconds float64       `json:"baseline_seconds"`
	Rates           journal.Rates `json:"rates,omitzero"`
}

// The environment variables by which GPU runtimes hide and number cards.
const (
	CUDAVisible = "CUDA_VISIBLE_DEVICES"
	CUDAOrder   = "CUDA_DEVICE_ORDER"
	HIPVisible  = "HIP_VISIBLE_DEVICES"
	ROCrVisible = "ROCR_VISIBLE_DEVICES"
)

// VisibilityVariables lists them.
func VisibilityVariables() []string { return []string{CUDAVisible, CUDAOrder, HIPVisible, ROCrVisible} }

// Check returns the first setting that is out of range, naming the flag.
func (m Measurement) Check() error {
	bounds := []bound{{"--baseline, in seconds,", m.BaselineSeconds, 0, maxSeconds}, {"--cpu-watts", m.CPUWatts, 0, maxWatts}}
	given := func(flag string, value *float64, low, high float64) {
		if value != nil {
			bounds = append(bounds, bound{flag, *value, low, high})
		}
	}
	given("--price, for a kWh,", m.Rates.PricePerKWh, 0, 1e9)
	given("--carbon-intensity, in grams for a kWh,", m.Rates.CO2GPerKWh, 0, 5000)
	given("--pue", m.Rates.PUE, 1, 10)
	return check(bounds...)
}

func (m Measurement) redacted() Measurement {
	var urls []string
	for _, u := range m.MetricsURLs {
		urls = append(urls, secret.URL(u))
	}
	m.MetricsURLs = urls
	if m.DefaultMetricsURL != "" {
		m.DefaultMetricsURL = secret.URL(m.DefaultMetricsURL)
	}
	return m
}
