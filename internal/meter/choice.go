package meter

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor/amd"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
	"github.com/wattmark/wattmark/internal/sensor/rapl"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// The sensor names that are not a sensor.
const (
	auto = "auto"
	none = "none"
)

// Choice says which devices to count.
type Choice struct {
	Measurement
	// RemoteHost names the host that does the work, if that is not this one.
	RemoteHost string
	// ByIndex says that the numbers in Visible are the driver's, as Docker's are, and not CUDA's.
	ByIndex bool
	// Transport reaches the exporters; nil is the network.
	Transport http.RoundTripper
}

// localSensors is those of this host, best first: where two see one card, the first counts.
func localSensors() []string {
	return []string{nvml.Name, smi.Name, amd.Name, rapl.Name, cpumodel.Name}
}

func (c Choice) named(name string) bool { return slices.Contains(c.Sensors, name) }

// Check refuses a choice that could work on no machine.
func (c Choice) Check() error {
	for _, name := range c.Sensors {
		if name != auto && name != none && name != dcgm.Name && !slices.Contains(localSensors(), name) {
			return fmt.Errorf("--sensor %q is unknown; use auto, %s, dcgm or none", name, strings.Join(localSensors(), ", "))
		}
	}
	switch {
	case c.named(none) && (len(c.Sensors) > 1 || len(c.MetricsURLs) > 0 || len(c.GPUs) > 0):
		return errors.New("--sensor none rules out other sensors, --server-metrics-urls and --gpus; drop one or the other")
	case c.named(rapl.Name) && c.named(cpumodel.Name):
		return errors.New("--sensor rapl and --sensor cpu-model would each count the CPU; keep rapl, which measures it")
	case c.CPUWatts != 0 && !c.named(cpumodel.Name):
		return errors.New("--cpu-watts is the rating for --sensor cpu-model; add that, or drop it")
	case slices.Contains(c.GPUs, ""):
		return errors.New("--gpus has an empty entry; give indices or UUIDs, such as 0,1")
	}
	return nil
}

// automatic reports whether the GPUs are left to be looked for.
func (c Choice) automatic() bool {
	return len(c.MetricsURLs) == 0 && (len(c.Sensors) == 0 || c.named(auto))
}

// AcceptsExporter reports whether c would read an exporter, and names none.
func (c Choice) AcceptsExporter() bool {
	return c.automatic() || len(c.MetricsURLs) == 0 && c.named(dcgm.Name)
}

// RemoteHost returns the host in a URL, or "" if that is this machine.
func RemoteHost(ctx context.Context, address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	host := u.Hostname()
	if self, _ := os.Hostname(); strings.EqualFold(host, self) {
		return ""
	}
	// A name that does not resolve is not this machine's.
	resolved, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	for _, ip := range resolved {
		if ip.IsLoopback() || ip.IsUnspecified() {
			return ""
		}
		for _, address := range own {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(ip) {
				return ""
			}
		}
	}
	return host
}
