//go:build linux && cgo

package nvml

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// pollInterval does not divide the cards' periods of 20 and 100 ms, so the
	// polls slide across the updates and locate them.
	pollInterval = 17 * time.Millisecond
	updatePeriod = 100 * time.Millisecond
)

type source struct {
	lib     nvml.Interface
	devices []sensor.Device
	cards   []card
}

// A card remembers which calls it answers, so that a series never switches
// between instant and averaged power.
type card struct {
	handle     nvml.Device
	hasCounter bool
	power      func(nvml.Device) (milliwatts float64, ret nvml.Return)
	err        error // why it could not be opened
}

// Open loads the library and finds the cards of this machine, named host.
func Open(host string) (sensor.Source, error) {
	s := &source{lib: nvml.New()}
	switch ret := s.lib.Init(); ret {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, errors.New("libnvidia-ml.so.1 was not found; install the NVIDIA driver, or start this container with --gpus all")
	default:
		return nil, fmt.Errorf("NVML did not start (%w); check that nvidia-smi works", ret)
	}
	count, ret := s.lib.DeviceGetCount()
	if ret != nvml.SUCCESS || count == 0 {
		return nil, errors.Join(errors.New("the NVIDIA driver lists no card; check that nvidia-smi shows one"), s.Close())
	}
	driver, _ := s.lib.SystemGetDriverVersion()
	for i := range count {
		device := sensor.Device{
			ID: fmt.Sprintf("%s/gpu%d", host, i), Index: strconv.Itoa(i), Host: host,
			Name: "NVIDIA GPU", Kind: sensor.GPU, Sensor: Name, Basis: sensor.Measured,
			Driver: driver, Accuracy: sensor.NVIDIAAccuracy(),
			Traits: energy.Traits{Period: updatePeriod},
		}
		s.cards = append(s.cards, s.probe(i, &device))
		s.devices = append(s.devices, device)
	}
	return s, nil
}

// exports guards a call that an old driver lacks: the binding resolves symbols
// lazily, and calling a missing one ends the process.
func (s *source) exports(symbol string) bool {
	return s.lib.Extensions().LookupSymbol(symbol) == nil
}

func (s *source) probe(index int, device *sensor.Device) card {
	handle, ret := s.lib.DeviceGetHandleByIndex(index)
	if ret != nvml.SUCCESS {
		return card{err: failure(ret)}
	}
	if uuid, ret := handle.GetUUID(); ret == nvml.SUCCESS {
		device.ID = uuid
	}
	if name, ret := handle.GetName(); ret == nvml.SUCCESS {
		device.Name = name
	}
	if s.exports("nvmlDeviceGetEnforcedPowerLimit") {
		if milliwatts, ret := handle.GetEnforcedPowerLimit(); ret == nvml.SUCCESS {
			device.PowerLimitW = new(float64(milliwatts) / 1000)
		}
	}

	c := card{handle: handle, power: plainPower}
	if s.exports("nvmlDeviceGetTotalEnergyConsumption") {
		_, ret := handle.GetTotalEnergyConsumption()
		c.hasCounter = ret != nvml.ERROR_NOT_SUPPORTED
	}
	if s.exports("nvmlDeviceGetFieldValues") {
		if _, ret := instantPower(handle); ret == nvml.SUCCESS {
			c.power = instantPower
			return c
		}
	}
	// nvml.h: from Ampere on, bar the A100, the plain reading is a one-second mean.
	device.Traits.Averaging = time.Second
	if s.exports("nvmlDeviceGetArchitecture") {
		if arch, ret := handle.GetArchitecture(); ret == nvml.SUCCESS && arch < nvml.DEVICE_ARCH_AMPERE {
			device.Traits.Averaging = 0
		}
	}
	return c
}

func plainPower(handle nvml.Device) (float64, nvml.Return) {
	milliwatts, ret := handle.GetPowerUsage()
	return float64(milliwatts), ret
}

func instantPower(handle nvml.Device) (float64, nvml.Return) {
	fields := []nvml.FieldValue{{FieldId: nvml.FI_DEV_POWER_INSTANT}}
	if ret := handle.GetFieldValues(fields); ret != nvml.SUCCESS {
		return 0, ret
	}
	// The call succeeds even where the field does not: each has its own status.
	field := fields[0]
	if ret := nvml.Return(field.NvmlReturn); ret != nvml.SUCCESS {
		return 0, ret
	}
	switch nvml.ValueType(field.ValueType) {
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return float64(binary.NativeEndian.Uint32(field.Value[:])), nvml.SUCCESS
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		return float64(binary.NativeEndian.Uint64(field.Value[:])), nvml.SUCCESS
	case nvml.VALUE_TYPE_DOUBLE:
		return math.Float64frombits(binary.NativeEndian.Uint64(field.Value[:])), nvml.SUCCESS
	default:
		return 0, nvml.ERROR_NOT_SUPPORTED
	}
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(_ context.Context, devices []int) []sensor.Reading {
	readings := make([]sensor.Reading, len(devices))
	for i, d := range devices {
		readings[i] = s.cards[d].read()
	}
	return readings
}

func (c card) read() sensor.Reading {
	if c.err != nil {
		return sensor.Reading{Err: c.err}
	}
	var r sensor.Reading
	if c.hasCounter {
		if millijoules, ret := c.handle.GetTotalEnergyConsumption(); ret == nvml.SUCCESS {
			r.Joules = new(float64(millijoules) / 1000)
		}
	}
	milliwatts, ret := c.power(c.handle)
	switch {
	case ret == nvml.SUCCESS:
		r.Watts = new(milliwatts / 1000)
	case r.Joules == nil:
		r.Err = failure(ret)
	}
	return r
}

func failure(ret nvml.Return) error {
	switch ret {
	case nvml.ERROR_GPU_IS_LOST:
		return errors.New("the card was lost (it fell off the bus); look for an Xid error in dmesg")
	case nvml.ERROR_NOT_SUPPORTED:
		return errors.New("the card reports neither energy nor power; leave it out with --gpus")
	default:
		return fmt.Errorf("NVML answered %q", ret.Error())
	}
}

func (s *source) Close() error {
	if ret := s.lib.Shutdown(); ret != nvml.SUCCESS {
		return fmt.Errorf("shutting NVML down: %w", ret)
	}
	return nil
}
