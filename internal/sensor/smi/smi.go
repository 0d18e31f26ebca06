// Package smi reads NVIDIA cards through the nvidia-smi program, for a build or a
// system that cannot load NVML. It gives power and no energy counter. It only
// queries, and changes no setting.
//
// It never asks for instant power. On some cards that makes the counter lose energy, for
// every program that reads it, and nvidia-smi cannot show the counter to find out.
package smi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results, and the program's.
const Name = "nvidia-smi"

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{
		Name: Name, Title: Name, Reads: sensor.GPU, Vendor: sensor.NVIDIA, Auto: true,
		Open: func(ctx context.Context, m sensor.Machine) (sensor.Source, error) { return Open(ctx, m.Host) },
		SecondBest: func(because string) notice.Notice {
			return notice.New(notice.NvidiaSMIFallback, "NVIDIA's cards were read through nvidia-smi, which has no energy counter, because %s.", because)
		},
	}
}

const (
	pollInterval      = 20 * time.Millisecond
	telemetryInterval = 500 * time.Millisecond
	// processInterval is longer, since each look starts the program anew.
	processInterval = 5 * time.Second
)

type source struct {
	program          string
	devices          []sensor.Device
	power, telemetry loop

	processes map[string][]sensor.Process // by card
	listed    time.Time
}

// Open finds nvidia-smi on PATH, and the cards that it lists on this machine, named host.
func Open(ctx context.Context, host string) (sensor.Source, error) {
	program, err := exec.LookPath(Name)
	if err != nil {
		return nil, notice.Errorf("nvidia-smi was %w on PATH", sensor.ErrAbsent).Fix("install the NVIDIA driver")
	}
	s := &source{program: program}
	slow := []string{"uuid"}
	for _, f := range fields() {
		slow = append(slow, f.names[0])
	}
	answered, cards, err := s.ask(ctx, slices.Concat(slow, []string{"index", "name", "pci.bus_id", "driver_version", "power.limit"}))
	// Its manual gives this status for no such device.
	const noDevice = 6
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil && len(cards) == 0 || ok && exit.ExitCode() == noDevice {
		err = fmt.Errorf("a card was %w by nvidia-smi", sensor.ErrAbsent)
	}
	if err != nil {
		return nil, notice.Errorf("%w", err).Fix("check that it works by itself")
	}
	listing, _ := s.run(ctx, "-L") // without it, slices are just not listed
	index := func(uuid string) float64 {
		i, _ := number(cards[uuid]["index"])
		return i
	}
	for _, uuid := range slices.SortedFunc(maps.Keys(cards), func(a, b string) int { return cmp.Compare(index(a), index(b)) }) {
		row := cards[uuid]
		d := sensor.NVIDIACard(Name, row["name"], false)
		d.ID = uuid
		d.Index = row["index"]
		d.Host = host
		d.Driver = row["driver_version"]
		d.Slices = slicesOf(uuid, listing)
		d.AddBus(row["pci.bus_id"])
		for _, field := range []string{"power.limit", "enforced.power.limit"} { // the later wins
			if limit, ok := number(row[field]); ok && limit > 0 {
				d.PowerLimitW = &limit
			}
		}
		s.devices = append(s.devices, d)
	}
	slow = slices.DeleteFunc(slow, func(f string) bool { return !slices.Contains(answered, f) })
	command := lineBuffered(ctx, program)
	s.power = loop{command: command, fields: []string{"uuid", Plain}, cards: len(cards), every: pollInterval}
	s.telemetry = loop{command: command, fields: slow, cards: len(cards), every: telemetryInterval}
	return s, nil
}

var sliceLine = regexp.MustCompile(`^\s+MIG\s+((?:(\d)c\.)?\S+)\s+Device\s+(\d+): \(UUID: ([^)]+)\)`)

// slicesOf reads `nvidia-smi -L`, which numbers a card's slices in its own way. It lists a
// divided slice once for each part, as 1c.3g.71gb and 2c.3g.71gb, and does not say which
// belong together. So each part stands as a slice of its own size.
func slicesOf(uuid, listing string) (found []sensor.Slice) {
	_, below, _ := strings.Cut(listing, "(UUID: "+uuid+")")
	below, _, _ = strings.Cut(below, "\nGPU ")
	for line := range strings.Lines(below) {
		if m := sliceLine.FindStringSubmatch(line); m != nil {
			profile := m[1]
			share := m[2]
			number := m[3]
			name := m[4]
			slice := sensor.NewSlice(number, profile)
			slice.UUIDs = []string{name}
			if share != "" {
				slice.Profile = profile
				slice.Size = int(share[0] - '0')
			}
			found = append(found, slice)
		}
	}
	return found
}

func (s *source) Devices() []sensor.Device { return s.devices }

// Interval is short because Read itself waits for the program's next round.
func (s *source) Interval() time.Duration { return pollInterval / 2 }

func (s *source) Read(ctx context.Context, devices []int) []sensor.Reading {
	cards, err := s.power.next(ctx)
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		cell := cards[s.devices[d].ID][Plain]
		watts, isNumber := number(cell)
		switch {
		case isNumber:
			readings[i].Watts = &watts
		case err != nil:
			readings[i].Err = err
		default:
			readings[i].Err = notice.Errorf("nvidia-smi gives its power as %s", cmp.Or(cell, "nothing")).Fix("leave it out with %s", setting.GPUs)
		}
	}
	return readings
}

func (s *source) Observe(ctx context.Context, devices []int) []sensor.State {
	if time.Since(s.listed) > processInterval {
		s.listProcesses(ctx)
	}
	cards, _ := s.telemetry.next(ctx) // Read reports a program that fails
	states := make([]sensor.State, len(devices))
	for i, d := range devices {
		uuid := s.devices[d].ID
		for _, f := range fields() {
			f.Store(&states[i], cards[uuid][f.names[0]], number)
		}
		states[i].Processes = slices.Clone(s.processes[uuid])
	}
	return states
}

func (s *source) listProcesses(ctx context.Context) {
	s.processes = map[string][]sensor.Process{}
	s.listed = time.Now()
	out, _ := s.run(ctx, "--query-compute-apps=gpu_uuid,pid", csv) // an error's text lists none
	for line := range strings.Lines(out) {
		uuid, cell, _ := strings.Cut(line, ",")
		if pid, err := strconv.Atoi(strings.TrimSpace(cell)); err == nil {
			s.processes[uuid] = append(s.processes[uuid], sensor.Process{PID: pid})
		}
	}
}

func (s *source) Close() error {
	s.power.stop()
	s.telemetry.stop()
	return nil
}
