package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
)

// This file opens the sensors that a choice names, and looks for those that it leaves open.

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
		s.miss(notice.NoSensor, notice.Errorf("no sensor was read, as %s asked", setting.Sensor.To(none)))
		return nil
	}
	if err := s.openNamed(ctx); err != nil {
		return err
	}
	if err := s.openNamedExporters(ctx); err != nil {
		return err
	}
	if err := s.openMeters(ctx); err != nil {
		return err
	}
	noGPU := "no GPU is visible to the command"
	if c.automatic() && len(s.gpus()) == 0 {
		noGPU = cmp.Or(s.findGPUs(ctx), noGPU)
	}
	if err := s.count(); err != nil || len(s.absent) > 0 {
		return err
	}
	counted := s.Devices()
	countsGPU := slices.ContainsFunc(counted, func(d sensor.Device) bool { return d.Kind == sensor.GPU })
	switch {
	case c.hasWall(): // which misses nothing
	case c.automatic() && !countsGPU:
		s.fallBackToCPU(ctx, noGPU, len(counted) > 0)
	case len(counted) == 0:
		s.miss(notice.NoSensor, notice.Errorf("%s", noGPU).
			Fix("name the cards to count with %s", setting.GPUs).Fix("count the CPU with %s", setting.Sensor.To("rapl")))
	}
	return nil
}

// openNamed opens the sensors of this host that the user asked for.
func (s *Sensors) openNamed(ctx context.Context) error {
	c := s.choice
	measuresCPU := false
	for _, d := range c.Definitions() {
		if d.Open == nil || !c.named(d.Name) {
			continue
		}
		if err := s.openLocal(ctx, d); err != nil {
			return SensorError{Name: d.Name, Cause: err}
		}
		measuresCPU = measuresCPU || d.Reads == sensor.CPU && d.Auto
	}
	if c.AddCPU && !measuresCPU {
		if err := s.findCPU(ctx); err != nil {
			s.notes.Add(notice.CPUNotCounted, "The CPU is not counted, as %v.", c.Names.Spell(err))
		}
	}
	if c.RemoteHost != "" && len(s.feeds) > 0 {
		s.notes.Add(notice.RemoteServer, "The server is on %s, but a sensor of this host is counted. If they are two machines, that energy is not the server's.", c.RemoteHost)
	}
	return nil
}

func (s *Sensors) openNamedExporters(ctx context.Context) error {
	c := s.choice
	urls := c.MetricsURLs
	if len(urls) == 0 && c.named(dcgm.Name) {
		urls = []string{c.DefaultMetricsURL}
	}
	failures := s.addExporters(ctx, urls)
	for _, name := range []string{dcgm.Name, sensor.AnyPage} {
		if c.named(name) && len(failures) > 0 && len(failures) == len(urls) {
			return SensorError{Name: name, Cause: failures[0]}
		}
	}
	for _, err := range failures {
		s.miss(notice.SensorUnreachable, err)
	}
	return nil
}

// A SensorError says that a sensor which the user named cannot be read.
type SensorError struct {
	Name  string
	Cause error
}

func (e SensorError) Error() string { return e.Unwrap().Error() }

// Unwrap leads to the setting at fault, and then to the cause.
func (e SensorError) Unwrap() error {
	return notice.Errorf("%s: %w", setting.Sensor.To(e.Name), e.Cause)
}

func (s *Sensors) openLocal(ctx context.Context, d sensor.Definition) error {
	host, _ := os.Hostname()
	machine := sensor.Machine{Host: host, SysRoot: cmp.Or(s.choice.SysRoot, "/sys"), ProcRoot: "/proc", CPUWatts: s.choice.CPUWatts}
	source, err := d.Open(ctx, machine)
	if err != nil {
		return err
	}
	s.feeds = append(s.feeds, feed{source: source})
	return nil
}

// automaticFor lists the sensors that are looked for, of one kind.
func (c Choice) automaticFor(kind sensor.Kind) []sensor.Definition {
	return slices.DeleteFunc(slices.Clone(c.Definitions()), func(d sensor.Definition) bool { return !d.Auto || d.Reads != kind })
}

// openFirst opens the first of the sensors that can be read. If none can, the error is that of the
// first whose hardware is there, or else wraps sensor.ErrAbsent.
func (s *Sensors) openFirst(ctx context.Context, sensors []sensor.Definition) error {
	var first, telling error
	for _, d := range sensors {
		err := s.openLocal(ctx, d)
		if err == nil {
			if first != nil && d.SecondBest != nil {
				because, _ := s.choice.Names.Split(first)
				s.notes = append(s.notes, d.SecondBest(because))
			}
			return nil
		}
		if first == nil {
			first = err
		}
		if !d.Unbuilt && (telling == nil || errors.Is(telling, sensor.ErrAbsent)) {
			telling = err
		}
	}
	if telling == nil {
		return fmt.Errorf("a sensor for it was %w", sensor.ErrAbsent)
	}
	return telling
}

func (s *Sensors) findCPU(ctx context.Context) error {
	return s.openFirst(ctx, s.choice.automaticFor(sensor.CPU))
}

// findGPUs opens the local drivers, or else the default exporter. If this machine
// seems to have no GPU, it says so.
func (s *Sensors) findGPUs(ctx context.Context) (noGPU string) {
	c := s.choice
	if c.RemoteHost != "" && c.hasWall() {
		return ""
	}
	if c.RemoteHost != "" {
		s.miss(notice.NoSensor, notice.Errorf("the server is on %s, so this host's sensors say nothing about it", c.RemoteHost).
			Fix("run a DCGM exporter there and give %s", setting.MetricsURLs).Fix("run wattmark there"))
		return ""
	}
	var looked []string
	var unreadable error
	var asides strings.Builder
	for _, sensors := range byVendor(c.automaticFor(sensor.GPU)) {
		vendor := strings.ToUpper(sensors[0].Vendor) + "'s"
		looked = append(looked, vendor)
		err := s.openFirst(ctx, sensors)
		switch {
		case err == nil, errors.Is(err, sensor.ErrAbsent):
		case sensors[0].MayFail:
			fmt.Fprintf(&asides, " (%v)", c.Names.Spell(err))
		case unreadable == nil:
			unreadable = notice.Errorf("%s driver cannot be read (%w)", vendor, err).
				Fix("mend that").Fix("name another sensor with %s or %s", setting.Sensor, setting.MetricsURLs)
		}
	}
	if len(s.discreteGPUs()) > 0 && unreadable == nil {
		return ""
	}
	if failures := s.addExporters(ctx, []string{c.DefaultMetricsURL}); len(failures) == 0 {
		return ""
	}
	// Whatever else is here, a total that lacks a card which may do the work would mislead.
	if unreadable != nil {
		s.miss(notice.NoSensor, unreadable)
		return ""
	}
	return fmt.Sprintf("no GPU sensor was found, of %s or at %s%s", strings.Join(looked, ", "), secret.URL(c.DefaultMetricsURL), &asides)
}

// byVendor groups sensors, and keeps their order.
func byVendor(sensors []sensor.Definition) (groups [][]sensor.Definition) {
	for _, d := range sensors {
		at := slices.IndexFunc(groups, func(group []sensor.Definition) bool { return group[0].Vendor == d.Vendor })
		if at < 0 {
			groups = append(groups, []sensor.Definition{d})
		} else {
			groups[at] = append(groups[at], d)
		}
	}
	return groups
}

func (s *Sensors) fallBackToCPU(ctx context.Context, noGPU string, counted bool) {
	seeDoctor := "; see wattmark doctor"
	if s.choice.Diagnosing {
		seeDoctor = ""
	}
	if !counted {
		if err := s.findCPU(ctx); err != nil {
			s.missEverything(noGPU, err)
			return
		}
		f := &s.feeds[len(s.feeds)-1]
		for i := range f.source.Devices() {
			f.counted = append(f.counted, i)
		}
	}
	s.notes.Add(notice.CPUOnly, "Only the CPU is counted, as %s. If a GPU does the work, its energy is missing%s.", noGPU, seeDoctor)
}

func (s *Sensors) missEverything(noGPU string, cpuErr error) {
	nothing := notice.Errorf("%s, nor has the CPU a RAPL counter", noGPU)
	if !errors.Is(cpuErr, sensor.ErrAbsent) {
		nothing = notice.Errorf("%s, and the CPU's cannot be read (%w)", noGPU, cpuErr)
	}
	if runtime.GOOS == "darwin" && s.choice.definition(sensor.AnyPage).OpenAt != nil {
		nothing = nothing.Fix("run macmon serve, and give %s", setting.MetricsURLs.To("localhost:9090"))
	}
	if !s.choice.Diagnosing {
		nothing = nothing.Fix("see wattmark doctor")
	}
	s.miss(notice.NoSensor, nothing.
		Fix("give an exporter with %s", setting.MetricsURLs).Fix("use %s for an estimate of the CPU", setting.Sensor.To(cpumodel.Name)))
}

func (s *Sensors) miss(code notice.Code, why error) {
	s.absent = append(s.absent, journal.Absent{Code: code, Reason: s.choice.Names.Spell(why).Error()})
	s.missing = append(s.missing, why)
}
