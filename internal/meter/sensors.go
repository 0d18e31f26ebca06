package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/amd"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
	"github.com/wattmark/wattmark/internal/sensor/rapl"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// Sensors is the open sources of a run, and the devices that count.
type Sensors struct {
	choice    Choice
	feeds     []feed
	unmatched string
	chosen    []candidate // the GPUs
	unsure    bool        // which of them the user meant
	absent    []journal.Absent
	notes     notice.List
}

// A feed is a source and the positions of its devices that are counted.
type feed struct {
	source  sensor.Source
	counted []int
	remote  bool
}

// OpenSensors opens what c asks for. A sensor named in c that cannot be read is an
// error. One that was merely looked for, or a metrics URL that does not answer,
// is recorded as the reason for null figures.
func OpenSensors(ctx context.Context, c Choice) (*Sensors, error) {
	s := &Sensors{choice: c}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sensors) open(ctx context.Context) error {
	c := s.choice
	if c.named(none) {
		s.miss(notice.NoSensor, "no sensor was read, as --sensor none asked")
		return nil
	}
	for _, name := range localSensors() {
		if c.named(name) {
			if err := s.openLocal(ctx, name); err != nil {
				return fmt.Errorf("--sensor %s: %w", name, err)
			}
		}
	}
	if c.AddCPU && !c.named(rapl.Name) {
		if err := s.openLocal(ctx, rapl.Name); err != nil {
			s.notes.Add(notice.CPUNotCounted, "The CPU is not counted, as %v.", err)
		}
	}
	if c.RemoteHost != "" && len(s.feeds) > 0 {
		s.notes.Add(notice.RemoteServer, "The server is on %s, but a sensor of this host is counted. If they are two machines, that energy is not the server's.", c.RemoteHost)
	}
	if urls := c.MetricsURLs; len(urls) > 0 || c.named(dcgm.Name) {
		if len(urls) == 0 {
			urls = []string{c.DefaultMetricsURL}
		}
		failures := s.addExporters(ctx, urls)
		if c.named(dcgm.Name) && len(failures) == len(urls) {
			return fmt.Errorf("--sensor dcgm: %w", failures[0])
		}
		for _, err := range failures {
			s.miss(notice.SensorUnreachable, err.Error())
		}
	}
	noGPU := "no GPU is visible to the command"
	if c.automatic() && len(s.gpus()) == 0 {
		noGPU = cmp.Or(s.findGPUs(ctx), noGPU)
	}
	if err := s.count(); err != nil || len(s.absent) > 0 {
		return err
	}
	switch counted := s.Devices(); {
	case c.automatic() && !slices.ContainsFunc(counted, func(d sensor.Device) bool { return d.Kind == sensor.GPU }):
		s.fallBackToCPU(ctx, noGPU, len(counted) > 0)
	case len(counted) == 0:
		s.miss(notice.NoSensor, noGPU+"; name the cards to count with --gpus, or count the CPU with --sensor rapl")
	}
	return nil
}

func (s *Sensors) openLocal(ctx context.Context, name string) (err error) {
	host, _ := os.Hostname()
	sysRoot := cmp.Or(s.choice.SysRoot, "/sys")
	var source sensor.Source
	switch name {
	case nvml.Name:
		source, err = nvml.Open(host)
	case smi.Name:
		source, err = smi.Open(ctx, host)
	case amd.Name:
		source, err = amd.Open(sysRoot, host)
	case rapl.Name:
		source, err = rapl.Open(sysRoot, host)
	case cpumodel.Name:
		source, err = cpumodel.Open("/proc", host, s.choice.CPUWatts)
	}
	if err == nil {
		s.feeds = append(s.feeds, feed{source: source})
	}
	return err
}

// findGPUs opens the local drivers, or else the default exporter. If this machine
// seems to have no GPU, it says so.
func (s *Sensors) findGPUs(ctx context.Context) (noGPU string) {
	c := s.choice
	if c.RemoteHost != "" {
		s.miss(notice.NoSensor, fmt.Sprintf("the server is on %s, so this host's sensors say nothing about it; "+
			"run a DCGM exporter there and give --server-metrics-urls, or run wattmark there", c.RemoteHost))
		return ""
	}
	nvidiaErr := s.openLocal(ctx, nvml.Name)
	if nvidiaErr != nil {
		if err := s.openLocal(ctx, smi.Name); err == nil {
			why, _, _ := strings.Cut(nvidiaErr.Error(), ";")
			s.notes.Add(notice.NvidiaSMIFallback, "NVIDIA's cards were read through nvidia-smi, which has no energy counter, because %s.", why)
			nvidiaErr = nil
		} else if !nvml.Built || errors.Is(nvidiaErr, sensor.ErrAbsent) {
			nvidiaErr = err
		}
	}
	amdErr := s.openLocal(ctx, amd.Name)
	if len(s.discreteGPUs()) > 0 && (nvidiaErr == nil || errors.Is(nvidiaErr, sensor.ErrAbsent)) ||
		len(s.addExporters(ctx, []string{c.DefaultMetricsURL})) == 0 {
		return ""
	}
	// Whatever else is here, a total that lacks a card which may do the work would mislead.
	if !errors.Is(nvidiaErr, sensor.ErrAbsent) {
		s.miss(notice.NoSensor, fmt.Sprintf("NVIDIA's driver cannot be read (%v); mend that, or name another sensor with --sensor or --server-metrics-urls", nvidiaErr))
		return ""
	}
	noGPU = fmt.Sprintf("no GPU sensor was found, of NVIDIA's, AMD's or at %s", secret.URL(c.DefaultMetricsURL))
	if amdErr != nil && !errors.Is(amdErr, sensor.ErrAbsent) {
		noGPU += fmt.Sprintf(" (%v)", amdErr)
	}
	return noGPU
}

func (s *Sensors) fallBackToCPU(ctx context.Context, noGPU string, counted bool) {
	if !counted {
		if err := s.openLocal(ctx, rapl.Name); err != nil {
			noCPU := "nor has the CPU a RAPL counter"
			if !errors.Is(err, sensor.ErrAbsent) {
				noCPU = fmt.Sprintf("and the CPU's cannot be read (%v)", err)
			}
			s.miss(notice.NoSensor, fmt.Sprintf("%s, %s; see wattmark doctor, give an exporter with --server-metrics-urls, "+
				"or use --sensor cpu-model for an estimate of the CPU", noGPU, noCPU))
			return
		}
		f := &s.feeds[len(s.feeds)-1]
		for i := range f.source.Devices() {
			f.counted = append(f.counted, i)
		}
	}
	s.notes.Add(notice.CPUOnly, "Only the CPU is counted, as %s. If a GPU does the work, its energy is missing; see wattmark doctor.", noGPU)
}

func (s *Sensors) miss(code notice.Code, reason string) {
	s.absent = append(s.absent, journal.Absent{Code: code, Reason: reason})
}

// addExporters opens them all at once, so that dead ones cost one timeout.
func (s *Sensors) addExporters(ctx context.Context, urls []string) (failures []error) {
	feeds := make([]feed, len(urls))
	errs := make([]error, len(urls))
	var opening sync.WaitGroup
	for i, url := range urls {
		opening.Go(func() {
			client := &http.Client{Transport: s.choice.Transport}
			if client.Transport == nil {
				client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ReadBufferSize: 32 << 10}
			}
			feeds[i].source, errs[i] = dcgm.Open(ctx, client, url, len(urls))
			feeds[i].remote = errs[i] == nil && RemoteHost(ctx, url) != ""
		})
	}
	opening.Wait()
	for i, err := range errs {
		if err == nil {
			s.feeds = append(s.feeds, feeds[i])
		} else {
			failures = append(failures, err)
		}
	}
	return failures
}

// Devices lists those that count.
func (s *Sensors) Devices() []sensor.Device {
	var devices []sensor.Device
	for _, f := range s.feeds {
		for _, i := range f.counted {
			devices = append(devices, f.source.Devices()[i])
		}
	}
	return devices
}

// OnlyGPUs reports whether those devices would miss work on the CPU.
func OnlyGPUs(devices []sensor.Device) bool {
	return len(devices) > 0 && !slices.ContainsFunc(devices, func(d sensor.Device) bool { return d.Kind != sensor.GPU })
}

// CPUMissed says why they then give no figure, after a clause that shows such work.
func CPUMissed(evidence string) string {
	return evidence + ", so the GPU's energy is not the model's; count the CPU too with --sensor auto,rapl, or use a model and a build that keep it all on the GPU"
}

// Keep stops counting all but the first n of this host's GPUs, in the order in which
// they were chosen, and returns those. With an n of 0 it keeps them all. If it is not
// known which cards the user meant, all count and none is returned.
func (s *Sensors) Keep(n int) (kept []sensor.Device) {
	if s.unsure {
		return nil
	}
	for _, c := range s.chosen {
		switch {
		case c.feed.remote || slices.ContainsFunc(kept, func(d sensor.Device) bool { return d.ID == c.ID }):
		case n == 0 || len(kept) < n:
			kept = append(kept, *c.Device)
		default:
			c.feed.counted = slices.DeleteFunc(c.feed.counted, func(position int) bool { return position == c.position })
		}
	}
	return kept
}

// Caveats is what a run with these sensors would lack, and would warn of.
func (s *Sensors) Caveats() ([]journal.Absent, notice.List) { return s.absent, s.notes }

// opening is what a journal must say of the sensors before any reading.
func (s *Sensors) opening() (records []journal.Record) {
	for _, a := range s.absent {
		records = append(records, journal.Record{Absent: &a})
	}
	for _, n := range s.notes {
		records = append(records, journal.Record{Note: &n})
	}
	for _, d := range s.Devices() {
		records = append(records, journal.Record{Device: &d})
	}
	return records
}

// Close releases the sources. A meter closes the sensors that it was started with.
func (s *Sensors) Close() {
	for _, f := range s.feeds {
		_ = f.source.Close() // its readings are in; a failure here changes none
	}
	s.feeds = nil
}
