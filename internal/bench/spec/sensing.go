package spec

import (
	"cmp"
	"fmt"
	"strings"
)

const defaultMetricsURL = "http://localhost:9400/metrics" // GenAI-Perf's

// Resolve tidies a choice of devices as a user gave it, and adds what the environment says
// of where the sensors are.
func (m Measurement) Resolve(getenv func(string) string) (out Measurement, err error) {
	out = m
	out.Sensors, out.GPUs, out.MetricsURLs, out.SysRoot = nil, nil, nil, getenv("WATTMARK_SYSFS")
	for _, name := range m.Sensors {
		out.Sensors = append(out.Sensors, strings.ToLower(strings.TrimSpace(name)))
	}
	for _, name := range m.GPUs {
		out.GPUs = append(out.GPUs, strings.TrimSpace(name))
	}
	for i, raw := range m.MetricsURLs {
		url, err := ParseURL(fmt.Sprintf("--server-metrics-urls number %d", i+1), raw, "/metrics")
		if err != nil {
			return out, err
		}
		out.MetricsURLs = append(out.MetricsURLs, url)
	}
	out.DefaultMetricsURL, err = ParseURL("WATTMARK_DCGM_URL", cmp.Or(getenv("WATTMARK_DCGM_URL"), defaultMetricsURL), "/metrics")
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
