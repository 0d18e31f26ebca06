// Package cpumodel estimates a host's CPU energy from its busy time and a power
// rating. It measures nothing, so its figures are always labelled modelled and
// it is never chosen unless asked for.
package cpumodel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "cpu-model"

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{
		Name: Name, Title: Name, Reads: sensor.CPU,
		Open: func(_ context.Context, m sensor.Machine) (sensor.Source, error) {
			return Open(m.ProcRoot, m.Host, m.CPUWatts)
		},
	}
}

const (
	// assumedWattsPerCPU stands in for a missing rating. It is only an order of
	// magnitude: a 320 W package with 64 threads.
	assumedWattsPerCPU = 5
	tickSeconds        = 0.01 // the unit of /proc/stat
	pollInterval       = 50 * time.Millisecond
)

type source struct {
	fs          procfs.FS
	device      sensor.Device
	wattsPerCPU float64
	busy        float64 // the most CPU seconds seen
}

// Open models the CPUs under procRoot as drawing ratedWatts when all are busy and
// nothing when idle. With a rating of 0 it assumes one, and says so.
func Open(procRoot, host string, ratedWatts float64) (sensor.Source, error) {
	var stat procfs.Stat
	fs, err := procfs.NewFS(procRoot)
	if err == nil {
		stat, err = fs.Stat()
	}
	if err == nil && len(stat.CPU) == 0 {
		err = errors.New("it lists no CPU")
	}
	if err != nil {
		return nil, notice.Errorf("CPU time cannot be read from %s/stat (%w)", procRoot, err).Fix("this sensor needs Linux")
	}
	cpus := float64(len(stat.CPU))
	rating := "the stated rating"
	if ratedWatts == 0 {
		ratedWatts = assumedWattsPerCPU * cpus
		rating = fmt.Sprintf("an assumed %d W for each; give the real rating with --cpu-watts", assumedWattsPerCPU)
	}
	return &source{fs: fs, wattsPerCPU: ratedWatts / cpus, device: sensor.Device{
		ID: host + "/cpu", Host: host, Name: cpuName(procRoot), Kind: sensor.CPU, Sensor: Name,
		Basis: sensor.Modelled, PowerLimitW: &ratedWatts,
		Accuracy: sensor.Accuracy{Note: fmt.Sprintf(
			"the busy share of the host's %.0f logical CPUs, other programs included, times %g W (%s)", cpus, ratedWatts, rating)},
		Traits: energy.Traits{Current: true, ResolutionJ: tickSeconds * ratedWatts},
	}}, nil
}

// Busy gives a warning if d is this sensor's, and its power at rest shows other programs at
// work. The model gives an idle CPU no power, so whatever it has then is theirs.
func Busy(d sensor.Device, idleW float64) string {
	const tolerance = 0.1
	if d.Sensor != Name || d.PowerLimitW == nil || idleW < tolerance**d.PowerLimitW {
		return ""
	}
	return fmt.Sprintf("Other programs kept the CPUs %.0f %% busy at rest. %s counts their work too, and it need not stay the same under load; stop them, and measure again.",
		min(100, 100*idleW / *d.PowerLimitW), Name)
}

// cpuName is the processor's model, which not every architecture gives.
func cpuName(procRoot string) string {
	info, _ := os.ReadFile(filepath.Join(procRoot, "cpuinfo")) // the name is only a label
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return "CPU"
}

func (s *source) Devices() []sensor.Device { return []sensor.Device{s.device} }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(context.Context, []int) []sensor.Reading {
	stat, err := s.fs.Stat()
	if err != nil {
		return []sensor.Reading{{Err: err}}
	}
	// Guest time is already in User and Nice; stolen time was another machine's.
	// The kernel's split between the columns can step back by a tick.
	t := stat.CPUTotal
	s.busy = max(s.busy, t.User+t.Nice+t.System+t.IRQ+t.SoftIRQ)
	return []sensor.Reading{{Joules: new(s.busy * s.wattsPerCPU)}}
}

func (s *source) Close() error { return nil }
