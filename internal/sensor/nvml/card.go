//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A card remembers which calls it answers, so that a series never switches
// between instant and averaged power.
type card struct {
	handle     nvml.Device
	hasCounter bool
	volta      bool // it updates every 20 ms
	power      func(nvml.Device) (milliwatts float64, ret nvml.Return)
	err        error // why it could not be opened

	// The rest belongs to Observe.
	dashboard
	throttle func() (bits uint64, ret nvml.Return) // nil if the driver cannot say
	lastXID  *float64                              // since the card was opened
	parts    []part
}

func (s *source) probe(handle nvml.Device) (card, sensor.Device) {
	c := card{handle: handle, power: plainPower, dashboard: s.newDashboard(), throttle: s.throttleCall(handle)}
	if s.exports("nvmlDeviceGetTotalEnergyConsumption") {
		_, ret := handle.GetTotalEnergyConsumption()
		c.hasCounter = ret != nvml.ERROR_NOT_SUPPORTED
	}
	instant := false
	if s.exports("nvmlDeviceGetFieldValues") {
		if _, ret := instantPower(handle); ret == nvml.SUCCESS {
			c.power = instantPower
			instant = true
		}
	}
	if s.exports("nvmlDeviceGetArchitecture") {
		if arch, ret := handle.GetArchitecture(); ret == nvml.SUCCESS {
			instant = instant || arch < nvml.DEVICE_ARCH_AMPERE
			c.volta = arch == nvml.DEVICE_ARCH_VOLTA
		}
	}

	name, _ := handle.GetName() // it is only a label
	device := sensor.NVIDIACard(Name, name, instant)
	if uuid, ret := handle.GetUUID(); ret == nvml.SUCCESS {
		device.ID = uuid
	}
	if s.exports("nvmlDeviceGetPciInfo_v3") {
		if pci, ret := handle.GetPciInfo(); ret == nvml.SUCCESS {
			device.AddBus(fmt.Sprintf("%x:%x:%x.0", pci.Domain, pci.Bus, pci.Device))
		}
	}
	if s.exports("nvmlDeviceGetEnforcedPowerLimit") {
		if milliwatts, ret := handle.GetEnforcedPowerLimit(); ret == nvml.SUCCESS {
			device.PowerLimitW = new(float64(milliwatts) / 1000)
		}
	}
	c.parts = s.findParts(handle, &device)
	return c, device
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
	return fieldValue(fields[0])
}

func fieldValue(field nvml.FieldValue) (float64, nvml.Return) {
	// The call succeeds even where the field does not: each has its own status.
	if ret := nvml.Return(field.NvmlReturn); ret != nvml.SUCCESS {
		return 0, ret
	}
	switch nvml.ValueType(field.ValueType) {
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return float64(binary.NativeEndian.Uint32(field.Value[:])), nvml.SUCCESS
	case nvml.VALUE_TYPE_SIGNED_INT:
		return float64(int32(binary.NativeEndian.Uint32(field.Value[:]))), nvml.SUCCESS
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return float64(binary.NativeEndian.Uint16(field.Value[:])), nvml.SUCCESS
	case nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return float64(int64(binary.NativeEndian.Uint64(field.Value[:]))), nvml.SUCCESS
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		return float64(binary.NativeEndian.Uint64(field.Value[:])), nvml.SUCCESS
	case nvml.VALUE_TYPE_DOUBLE:
		return math.Float64frombits(binary.NativeEndian.Uint64(field.Value[:])), nvml.SUCCESS
	default:
		return 0, nvml.ERROR_NOT_SUPPORTED
	}
}

func (c *card) read() sensor.Reading {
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
		return notice.Errorf("the card was lost (it fell off the bus)").Fix("look for an Xid error in dmesg")
	case nvml.ERROR_NOT_SUPPORTED:
		return notice.Errorf("the card reports neither energy nor power").Fix("leave it out with %s", setting.GPUs)
	default:
		return fmt.Errorf("NVML answered %q", ret.Error())
	}
}
