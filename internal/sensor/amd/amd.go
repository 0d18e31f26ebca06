// Package amd reads AMD cards through the files of Linux's amdgpu driver, and so
// needs no ROCm. Nothing here changes a card's settings.
package amd

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Name is the sensor's name in flags and results.
const Name = "amd"

// Definition is the sensor's entry in the catalog.
func Definition() sensor.Definition {
	return sensor.Definition{
		Name: Name, Title: "AMD's driver", Reads: sensor.GPU, Vendor: sensor.AMD, Auto: true, MayFail: true,
		Open: func(_ context.Context, m sensor.Machine) (sensor.Source, error) { return Open(m.SysRoot, m.Host) },
	}
}

// pollInterval is also the sensor's period: the driver caches the firmware's table
// for only 1 ms, so every poll is an update. Each costs a message to the firmware.
const pollInterval = 50 * time.Millisecond

type source struct {
	sysRoot string
	devices []sensor.Device
	cards   []card
	meters  []meter
}

// Open finds the cards under sysRoot, normally /sys, on the machine named host.
func Open(sysRoot, host string) (sensor.Source, error) {
	dies, err := findDies(sysRoot)
	if err != nil {
		return nil, err
	}
	s := &source{sysRoot: sysRoot, cards: pair(number(dies, readTopology(sysRoot)))}
	driver, _ := readText(sysRoot, "module/amdgpu/version") // only AMD's own builds have one
	for _, c := range s.cards {
		m := newMeter(c[0])
		s.meters = append(s.meters, m)
		s.devices = append(s.devices, describe(c, m, host, driver))
	}
	// A lone second die is listed, so that its error is given under its own name.
	if !slices.ContainsFunc(s.meters, func(m meter) bool { return m.err == nil || m.die.secondary }) {
		return nil, s.meters[0].err
	}
	// Devices that share an ID would be counted as one.
	uses := map[string]int{}
	for _, d := range s.devices {
		uses[d.ID]++
	}
	for i := range s.devices {
		if d := &s.devices[i]; uses[d.ID] > 1 {
			d.ID, d.Aliases = host+"/"+s.cards[i][0].address, append(d.Aliases, d.ID)
		}
	}
	return s, nil
}

func describe(c card, m meter, host, driver string) sensor.Device {
	first := c[0]
	name, _ := readText(first.dir, "product_name") // only server cards have one
	d := sensor.Device{
		ID: host + "/" + first.address, Host: host, Name: cmp.Or(name, "AMD GPU "+first.model),
		Kind: sensor.GPU, Vendor: sensor.AMD, Integrated: first.integrated,
		Sensor: Name, Basis: sensor.Measured, Driver: driver,
		Accuracy: sensor.Accuracy{Note: "AMD states no accuracy for this sensor"},
		Traits:   energy.Traits{Period: pollInterval, Averaging: m.averaging(), Doubtful: true},
	}
	if len(first.uuids) > 0 {
		d.ID = first.uuids[0]
	}
	if indices := c.indices(); len(indices) > 0 {
		d.Index = strconv.Itoa(indices[0])
	}
	if watts, ok := first.limit(); ok {
		d.PowerLimitW = &watts
	}
	if first.twinned() {
		d.Accuracy.Note += "; it covers both dies of the package, whoever uses the other"
	}
	for _, die := range c {
		names := append([]string{die.address}, die.uuids...)
		for _, index := range die.indices {
			names = append(names, strconv.Itoa(index))
		}
		for _, name := range names {
			if name != d.ID && name != d.Index && !slices.Contains(d.Aliases, name) {
				d.Aliases = append(d.Aliases, name)
			}
		}
	}
	return d
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(_ context.Context, devices []int) []sensor.Reading {
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		readings[i] = s.meters[d].read()
	}
	return readings
}

func (s *source) Close() error { return nil }
