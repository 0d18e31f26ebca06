package meter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
)

// The sensor names that are not a sensor.
const (
	auto = "auto"
	none = "none"
)

// Choice says which devices to count.
type Choice struct {
	Sensors     []string // none at all means auto, unless there are MetricsURLs
	MetricsURLs []string
	GPUs        []string // indices or UUIDs; none means all
	CPUWatts    float64  // cpu-model's rating; 0 lets it assume one
	// DefaultMetricsURL is where an exporter is looked for when none is given.
	DefaultMetricsURL string
	// RemoteHost names the host that does the work, if that is not this one.
	RemoteHost string
}

// Check refuses a choice that could work on no machine.
func (c Choice) Check() error {
	for _, name := range c.Sensors {
		switch name {
		case nvml.Name, dcgm.Name, cpumodel.Name, auto:
		case none:
			if len(c.Sensors) > 1 || len(c.MetricsURLs) > 0 || len(c.GPUs) > 0 {
				return errors.New("--sensor none rules out other sensors, --server-metrics-urls and --gpus; drop one or the other")
			}
		case "nvidia-smi", "amd", "rapl":
			return fmt.Errorf("--sensor %s is not supported; use nvml or dcgm for NVIDIA cards, or cpu-model for an estimate of the CPU", name)
		default:
			return fmt.Errorf("--sensor %q is unknown; use auto, nvml, dcgm, cpu-model or none", name)
		}
	}
	if c.CPUWatts != 0 && !slices.Contains(c.Sensors, cpumodel.Name) {
		return errors.New("--cpu-watts is the rating for --sensor cpu-model; add that, or drop it")
	}
	return nil
}

// automatic reports whether the GPUs are left to be looked for.
func (c Choice) automatic() bool {
	return len(c.MetricsURLs) == 0 && (len(c.Sensors) == 0 || slices.Contains(c.Sensors, auto))
}

// AcceptsExporter reports whether c would read an exporter, and names none.
func (c Choice) AcceptsExporter() bool {
	return c.automatic() || len(c.MetricsURLs) == 0 && slices.Contains(c.Sensors, dcgm.Name)
}

// Sensors is the open sources of a run, and the devices that count.
type Sensors struct {
	feeds  []feed
	absent []journal.Absent
	notes  []journal.Note
}

// A feed is a source and the positions of its devices that are counted.
type feed struct {
	source  sensor.Source
	counted []int
}

// OpenSensors opens what c asks for. A sensor named in c that cannot be read is an
// error. One that was merely looked for, or a metrics URL that does not answer,
// is recorded as the reason for null figures.
func OpenSensors(ctx context.Context, c Choice) (*Sensors, error) {
	s := &Sensors{}
	err := s.open(ctx, c)
	if err == nil {
		err = s.count(c.GPUs)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sensors) open(ctx context.Context, c Choice) error {
	named := func(name string) bool { return slices.Contains(c.Sensors, name) }
	host, _ := os.Hostname()
	if named(none) {
		s.miss("no_sensor", "no sensor was read, as --sensor none asked")
		return nil
	}
	// NVML goes first: where two sensors see one card, the first counts.
	if named(nvml.Name) {
		if err := s.add(nvml.Open(host)); err != nil {
			return fmt.Errorf("--sensor nvml: %w", err)
		}
	}
	if c.automatic() && !named(nvml.Name) && !named(dcgm.Name) {
		s.findGPUs(ctx, c, host)
	}
	if urls := c.MetricsURLs; len(urls) > 0 || named(dcgm.Name) {
		if len(urls) == 0 {
			urls = []string{c.DefaultMetricsURL}
		}
		failures := s.addExporters(ctx, urls)
		if named(dcgm.Name) && len(failures) == len(urls) {
			return fmt.Errorf("--sensor dcgm: %w", failures[0])
		}
		for _, err := range failures {
			s.miss("sensor_unreachable", err.Error())
		}
	}
	if named(cpumodel.Name) {
		if err := s.add(cpumodel.Open("/proc", host, c.CPUWatts)); err != nil {
			return fmt.Errorf("--sensor cpu-model: %w", err)
		}
	}
	if c.RemoteHost != "" && (named(nvml.Name) || named(cpumodel.Name)) {
		s.notes = append(s.notes, journal.Note{Code: "remote_server", Message: fmt.Sprintf(
			"The server is on %s, but a sensor of this host is counted. If they are two machines, that energy is not the server's.", c.RemoteHost)})
	}
	return nil
}

func (s *Sensors) findGPUs(ctx context.Context, c Choice, host string) {
	if c.RemoteHost != "" {
		s.miss("no_sensor", fmt.Sprintf("the server is on %s, so this host's sensors say nothing about it; "+
			"run a DCGM exporter there and give --server-metrics-urls, or run wattmark there", c.RemoteHost))
		return
	}
	err := s.add(nvml.Open(host))
	if err != nil && len(s.addExporters(ctx, []string{c.DefaultMetricsURL})) > 0 {
		s.miss("no_sensor", fmt.Sprintf("no GPU sensor was found, neither NVML (%v) nor a DCGM exporter at %s; "+
			"give an exporter with --server-metrics-urls, or use --sensor cpu-model for an estimate of the CPU", err, secret.URL(c.DefaultMetricsURL)))
	}
}

func (s *Sensors) add(source sensor.Source, err error) error {
	if err == nil {
		s.feeds = append(s.feeds, feed{source: source})
	}
	return err
}

func (s *Sensors) miss(code, reason string) {
	s.absent = append(s.absent, journal.Absent{Code: code, Reason: reason})
}

// addExporters opens them all at once, so that dead ones cost one timeout.
func (s *Sensors) addExporters(ctx context.Context, urls []string) (failures []error) {
	sources, errs := make([]sensor.Source, len(urls)), make([]error, len(urls))
	var opening sync.WaitGroup
	for i, url := range urls {
		opening.Go(func() {
			client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}}
			sources[i], errs[i] = dcgm.Open(ctx, client, url)
		})
	}
	opening.Wait()
	for i := range urls {
		if err := s.add(sources[i], errs[i]); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// count picks the devices: each once, and of the GPUs only those wanted.
func (s *Sensors) count(wanted []string) error {
	seen, matched := map[string]bool{}, map[string]bool{}
	var known []string
	for f := range s.feeds {
		feed := &s.feeds[f]
		for i, d := range feed.source.Devices() {
			if seen[d.ID] {
				continue
			}
			seen[d.ID] = true
			keep := d.Kind != sensor.GPU || len(wanted) == 0
			if d.Kind == sensor.GPU {
				known = append(known, fmt.Sprintf("%s (%s)", d.Index, d.ID))
				for _, w := range wanted {
					if w == d.Index || strings.EqualFold(w, d.ID) {
						keep, matched[w] = true, true
					}
				}
			}
			if keep {
				feed.counted = append(feed.counted, i)
			}
		}
	}
	for _, w := range wanted {
		// The card may be on an exporter that is down, which is already recorded.
		if !matched[w] && len(s.absent) == 0 {
			if len(known) == 0 {
				return errors.New("--gpus is given, but no sensor chosen reads a GPU; add one with --sensor, or drop it")
			}
			return fmt.Errorf("--gpus names %q, but the cards found are %s", w, strings.Join(known, ", "))
		}
	}
	return nil
}

// Close releases the sources. A meter closes the sensors that it was started with.
func (s *Sensors) Close() {
	for _, f := range s.feeds {
		_ = f.source.Close() // its readings are in; a failure here changes none
	}
	s.feeds = nil
}
