// Package rapl reads the energy counters of CPU packages and their memory through
// Linux's powercap files. It offers only zones that do not overlap, so its devices
// may be added up. Nothing here changes a setting.
package rapl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "rapl"

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{
		Name: Name, Title: "RAPL", Reads: sensor.CPU, Auto: true,
		Open: func(_ context.Context, m sensor.Machine) (sensor.Source, error) { return Open(m.SysRoot, m.Host) },
	}
}

const (
	pollInterval = 50 * time.Millisecond
	// updatePeriod is about how often the hardware adds to a counter.
	updatePeriod = time.Millisecond
	// These stand in for a missing limit, only to size a counter's step.
	assumedPackageWatts, assumedDRAMWatts = 400, 50
)

type source struct {
	devices  []sensor.Device
	counters []*counter
}

// Open finds the zones under sysRoot, normally /sys, on the machine named host. It
// waits up to a quarter of a second to see each one count.
func Open(sysRoot, host string) (sensor.Source, error) {
	dir := filepath.Join(sysRoot, "class", "powercap")
	return open(powercap{os.DirFS(dir), dir}, host)
}

func open(p powercap, host string) (sensor.Source, error) {
	zones, err := p.zones()
	if err != nil {
		return nil, err
	}
	var counters []*counter
	for _, z := range zones {
		c, err := newCounter(p, z)
		// Memory that cannot be read is memory that is not measured, and no reason
		// to lose the package, unless the user can put it right.
		if err != nil && (z.kind == sensor.CPU || errors.Is(err, fs.ErrPermission)) {
			return nil, err
		}
		if err == nil && !slices.ContainsFunc(counters, c.repeats) {
			counters = append(counters, c)
		}
	}
	for _, c := range standingStill(counters) {
		c.stalled = true
	}
	if !slices.ContainsFunc(counters, func(c *counter) bool { return c.zone.kind == sensor.CPU && !c.stalled }) {
		return nil, errStill
	}
	// A dead package stays, as an error: the others alone are not the host's CPUs.
	s := &source{counters: slices.DeleteFunc(counters, func(c *counter) bool { return c.zone.kind == sensor.DRAM && c.stalled })}
	for _, c := range s.counters {
		d := describe(p, c.zone, host)
		hasMemory := slices.ContainsFunc(s.counters, func(m *counter) bool { return m.zone.kind == sensor.DRAM && m.zone.socket == c.zone.socket })
		if !hasMemory {
			d.Accuracy.Note += "; its memory has no working counter, and is left out"
		}
		s.devices = append(s.devices, d)
	}
	return s, nil
}

// standingStill returns the counters that do not advance.
func standingStill(counters []*counter) []*counter {
	still := slices.Clone(counters)
	for began := time.Now(); len(still) > 0 && time.Since(began) < stallAfter; {
		time.Sleep(2 * updatePeriod)
		still = slices.DeleteFunc(still, func(c *counter) bool {
			microjoules, err := c.raw()
			return err == nil && microjoules != c.last
		})
	}
	return still
}

func describe(p powercap, z zone, host string) sensor.Device {
	d := sensor.Device{
		ID: fmt.Sprintf("%s/%s%s", host, z.kind, z.index()), Index: z.index(), Host: host,
		Name: "CPU " + z.owner, Kind: z.kind, Sensor: Name, Basis: sensor.Measured,
		Accuracy: sensor.Accuracy{Note: "no accuracy is stated for RAPL, and some processors model the energy rather than sense it; other programs are included"},
	}
	assumed := float64(assumedPackageWatts)
	if z.kind == sensor.DRAM {
		d.Name = "Memory of " + z.owner
		assumed = assumedDRAMWatts
	}
	limit := p.limitWatts(z)
	if limit > 0 {
		d.PowerLimitW = &limit
	}
	d.Traits = energy.Traits{Current: true, ResolutionJ: cmp.Or(limit, assumed) * updatePeriod.Seconds()}
	return d
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(_ context.Context, devices []int) []sensor.Reading {
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		readings[i] = s.counters[d].read()
	}
	return readings
}

func (s *source) Close() error { return nil }
