package meter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Measurement is what is counted, and what it costs. Every measuring command has one.
type Measurement struct {
	Sensors     []string `json:"sensors,omitempty"` // none at all means auto, unless there are MetricsURLs
	GPUs        []string `json:"gpus,omitempty"`    // none means all
	MetricsURLs []string `json:"server_metrics_urls,omitempty"`
	// Meters are read beside whatever else is chosen.
	Meters []sensor.Address `json:"meters,omitempty"`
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
	// Names is how the user spells the settings that messages may name.
	Names notice.Names `json:"-"`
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

// The largest settings that are taken for meant.
const (
	maxBaselineSeconds = 7 * 24 * 3600
	maxCPUWatts        = 100_000
)

// Check returns the first setting that is out of range.
func (m Measurement) Check() error {
	bounds := []struct {
		setting   notice.Setting
		unit      string
		value     *float64
		low, high float64
	}{
		{setting.Baseline, ", in seconds,", &m.BaselineSeconds, 0, maxBaselineSeconds},
		{setting.CPUWatts, "", &m.CPUWatts, 0, maxCPUWatts},
		{setting.Price, ", for a kWh,", m.Rates.PricePerKWh, 0, 1e9},
		{setting.CarbonIntensity, ", in grams for a kWh,", m.Rates.CO2GPerKWh, 0, 5000},
		{setting.PUE, "", m.Rates.PUE, 1, 10},
	}
	for _, b := range bounds {
		if b.value == nil {
			continue
		}
		inRange := *b.value >= b.low && *b.value <= b.high // false for NaN too
		if !inRange {
			return notice.Errorf("%s%s is %s", b.setting, b.unit, plain(*b.value)).Fix("give a value from %s to %s", plain(b.low), plain(b.high))
		}
	}
	return nil
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Redacted returns a copy with no credential in its addresses.
func (m Measurement) Redacted() Measurement {
	var urls []string
	for _, u := range m.MetricsURLs {
		urls = append(urls, secret.URL(u))
	}
	m.MetricsURLs = urls
	m.Meters = slices.Clone(m.Meters)
	for i := range m.Meters {
		m.Meters[i].URL = secret.URL(m.Meters[i].URL)
	}
	if m.DefaultMetricsURL != "" {
		m.DefaultMetricsURL = secret.URL(m.DefaultMetricsURL)
	}
	return m
}

const defaultMetricsURL = "http://localhost:9400/metrics" // GenAI-Perf's

// Resolve tidies a choice of devices as a user gave it, and adds what the environment says
// of where the sensors are.
func (m Measurement) Resolve(getenv func(string) string) (out Measurement, err error) {
	out = m
	out.Sensors = nil
	out.GPUs = nil
	out.MetricsURLs = nil
	out.SysRoot = getenv("WATTMARK_SYSFS")
	for _, name := range m.Sensors {
		out.Sensors = append(out.Sensors, strings.ToLower(strings.TrimSpace(name)))
	}
	for _, name := range m.GPUs {
		out.GPUs = append(out.GPUs, strings.TrimSpace(name))
	}
	for i, raw := range m.MetricsURLs {
		url, err := httpurl.Complete(m.Names.Sprintf("%s number %d", setting.MetricsURLs, i+1), raw, "/metrics")
		if err != nil {
			return out, err
		}
		out.MetricsURLs = append(out.MetricsURLs, url)
	}
	out.DefaultMetricsURL, err = httpurl.Complete("WATTMARK_DCGM_URL", cmp.Or(getenv("WATTMARK_DCGM_URL"), defaultMetricsURL), "/metrics")
	return out, err
}

// Visibility is what the environment says of the GPUs that a command may use.
func Visibility(lookupEnv func(string) (string, bool)) map[string]string {
	set := map[string]string{}
	for _, name := range VisibilityVariables() {
		if value, ok := lookupEnv(name); ok { // empty means none, and unset means all
			set[name] = value
		}
	}
	return set
}
