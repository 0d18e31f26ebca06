package meter

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/catalog"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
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
	// Catalog is the sensors to choose from; nil is those of the library.
	Catalog []sensor.Definition
	// Diagnosing says that the reader is already in doctor, and is not to be sent there.
	Diagnosing bool
}

// Definitions lists the sensors that may be chosen, best first.
func (c Choice) Definitions() []sensor.Definition {
	if c.Catalog != nil {
		return c.Catalog
	}
	return catalog.All()
}

// definition is the zero value if c has no sensor of that name.
func (c Choice) definition(name string) sensor.Definition {
	for _, d := range c.Definitions() {
		if d.Name == name {
			return d
		}
	}
	return sensor.Definition{}
}

func (c Choice) hasWall() bool {
	return slices.ContainsFunc(c.Meters, func(m sensor.Address) bool { return m.Kind == sensor.Wall })
}

func (c Choice) named(name string) bool { return slices.Contains(c.Sensors, name) }

// Check refuses a choice that could work on no machine.
func (c Choice) Check() error {
	known := []string{auto}
	var ofCPU []string
	for _, d := range c.Definitions() {
		known = append(known, d.Name)
		if d.Reads == sensor.CPU && c.named(d.Name) {
			ofCPU = append(ofCPU, d.Name)
		}
	}
	for _, name := range c.Sensors {
		if name != none && !slices.Contains(known, name) {
			return notice.Errorf("%s %q is unknown", setting.Sensor, name).Fix("use %s or none", strings.Join(known, ", "))
		}
	}
	switch {
	case c.named(none) && (len(c.Sensors) > 1 || len(c.MetricsURLs) > 0 || len(c.GPUs) > 0):
		return notice.Errorf("%s rules out other sensors, %s and %s", setting.Sensor.To(none), setting.MetricsURLs, setting.GPUs).Fix("drop one or the other")
	case len(ofCPU) > 1:
		return notice.Errorf("%s and %s would each count the CPU", setting.Sensor.To(ofCPU[0]), setting.Sensor.To(ofCPU[1])).Fix("keep %s, which measures it", ofCPU[0])
	case c.CPUWatts != 0 && !c.named(cpumodel.Name):
		return notice.Errorf("%s is the rating for %s", setting.CPUWatts, setting.Sensor.To(cpumodel.Name)).Fix("add that, or drop it")
	case slices.Contains(c.GPUs, ""):
		return notice.Errorf("%s has an empty entry", setting.GPUs).Fix("give indices or UUIDs, such as 0,1")
	}
	return c.checkMeters()
}

func (c Choice) checkMeters() error {
	addressed := map[string]bool{sensor.AnyPage: len(c.MetricsURLs) > 0}
	ofWall := map[string]bool{}
	for _, m := range c.Meters {
		addressed[m.Sensor] = true
		if m.Kind == sensor.Wall {
			ofWall[m.Sensor] = true
		}
	}
	for _, name := range c.Sensors {
		if c.definition(name).OpenAt != nil && !addressed[name] {
			return notice.Errorf("%s needs an address", setting.Sensor.To(name)).Fix("give it with %s", setting.Meter)
		}
	}
	switch {
	case c.named(none) && len(c.Meters) > 0:
		return notice.Errorf("%s rules out %s", setting.Sensor.To(none), setting.Meter).Fix("drop one or the other")
	case len(ofWall) > 1:
		return notice.Errorf("%s names both a controller and a page, which could count one machine twice", setting.Meter).Fix("keep one sort")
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
