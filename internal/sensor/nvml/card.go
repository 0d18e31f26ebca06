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

// A powerCall gives one kind of power reading.
type powerCall func(nvml.Device) (milliwatts float64, ret nvml.Return)

// A card remembers which calls it answers, so that a series never switches
// between instant and averaged power.
type card struct {
	handle     nvml.Device
	hasCounter bool
	volta      bool // it updates every 20 ms
	power      powerCall
	// plain is the call that disturbs no counter, and plainIsMean says that it gives the mean of a second.
	plain       powerCall
	plainIsMean bool
	err         error // why it cannot be read

	// The rest belongs to Observe.
	dashboard
	throttle func() (bits uint64, ret nvml.Return) // nil if the driver cannot say
	lastXID  *float64                              // since the card was opened
	parts    []part
}

func (s *source) probe(handle nvml.Device) (card, sensor.Device) {
	c := card{handle: handle, power: plainPower, plain: plainPower, plainIsMean: true, dashboard: s.newDashboard(), throttle: s.throttleCall(handle)}
	if s.exports("nvmlDeviceGetTotalEnergyConsumption") {
		_, ret := handle.GetTotalEnergyConsumption()
		c.hasCounter = ret != nvml.ERROR_NOT_SUPPORTED
	}
	if s.exports("nvmlDeviceGetArchitecture") {
		if arch, ret := handle.GetArchitecture(); ret == nvml.SUCCESS {
			c.plainIsMean = arch >= nvml.DEVICE_ARCH_AMPERE
			c.volta = arch == nvml.DEVICE_ARCH_VOLTA
		}
	}
	instant := powerField(nvml.FI_DEV_POWER_INSTANT, nvml.POWER_SCOPE_GPU)
	hasInstant := s.exports("nvmlDeviceGetFieldValues") && instant.answers(handle)

	name, _ := handle.GetName() // it is only a label
	device := sensor.NVIDIACard(Name, name, hasInstant || !c.plainIsMean)
	device.PowerLimitW = s.powerLimit(handle)
	if hasInstant {
		c.power = instant
		c.matchCounterScope(&device)
	}
	if uuid, ret := handle.GetUUID(); ret == nvml.SUCCESS {
		device.ID = uuid
	}
	if s.exports("nvmlDeviceGetPciInfo_v3") {
		if pci, ret := handle.GetPciInfo(); ret == nvml.SUCCESS {
			device.AddBus(fmt.Sprintf("%x:%x:%x.0", pci.Domain, pci.Bus, pci.Device))
		}
	}
	c.parts = s.findParts(handle, &device)
	return c, device
}

func (s *source) powerLimit(handle nvml.Device) *float64 {
	milliwatts, ret := uint32(0), nvml.ERROR_NOT_SUPPORTED
	if s.exports("nvmlDeviceGetEnforcedPowerLimit") {
		milliwatts, ret = handle.GetEnforcedPowerLimit()
	}
	if ret != nvml.SUCCESS && s.exports("nvmlDeviceGetPowerManagementLimit") {
		milliwatts, ret = handle.GetPowerManagementLimit()
	}
	if ret != nvml.SUCCESS || milliwatts == 0 {
		return nil
	}
	return new(float64(milliwatts) / 1000)
}

// matchCounterScope is for a GPU on a module with a Grace CPU. Its counter covers all of the
// module (ml-energy/zeus 172), so the module's power is read beside it.
func (c *card) matchCounterScope(device *sensor.Device) {
	const leastCPUMilliwatts = 10_000
	module := powerField(nvml.FI_DEV_POWER_INSTANT, nvml.POWER_SCOPE_MODULE)
	moduleMilliwatts, ret := module(c.handle)
	if ret != nvml.SUCCESS || !c.hasCounter {
		return
	}
	gpuMilliwatts, _ := c.power(c.handle)
	if moduleMilliwatts < gpuMilliwatts+leastCPUMilliwatts {
		return
	}
	if sensor.SharesModule(device.Name) {
		c.hasCounter = false
		return
	}
	device.Scope = sensor.Module
	c.power = module
	c.plain = powerField(nvml.FI_DEV_POWER_AVERAGE, nvml.POWER_SCOPE_MODULE)
}

// spareCounter stops every call that may make the counter lose energy, which it would for all its readers.
func (c *card) spareCounter(device *sensor.Device) {
	c.hasCounter = false
	if c.plain.answers(c.handle) {
		c.power = c.plain
		device.Traits.Averaging = sensor.NVIDIACard(Name, device.Name, !c.plainIsMean).Traits.Averaging
	} else if !c.power.answers(c.handle) {
		c.err = notice.Errorf("its counter loses energy when it is read, and it reports no power").Fix("leave it out with %s", setting.GPUs)
	}
}

func (call powerCall) answers(handle nvml.Device) bool {
	_, ret := call(handle)
	return ret == nvml.SUCCESS
}

func plainPower(handle nvml.Device) (float64, nvml.Return) {
	milliwatts, ret := handle.GetPowerUsage()
	return float64(milliwatts), ret
}

func powerField(field, scope uint32) powerCall {
	return func(handle nvml.Device) (float64, nvml.Return) {
		fields := []nvml.FieldValue{{FieldId: field, ScopeId: scope}}
		if ret := handle.GetFieldValues(fields); ret != nvml.SUCCESS {
			return 0, ret
		}
		return fieldValue(fields[0])
	}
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

func (c *card) read() sensor.Reading { return c.withPower(sensor.Reading{Joules: c.joules()}) }

func (c *card) joules() *float64 {
	if !c.hasCounter {
		return nil
	}
	millijoules, ret := c.handle.GetTotalEnergyConsumption()
	if ret != nvml.SUCCESS {
		return nil
	}
	return new(float64(millijoules) / 1000)
}

func (c *card) withPower(r sensor.Reading) sensor.Reading {
	if c.err != nil {
		return sensor.Reading{Err: c.err}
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
		return notice.Errorf("NVML gives neither its energy nor its power, as on a Jetson or a virtual GPU").
			Fix("read a wall meter with %s", setting.Sensor).Fix("leave it out with %s", setting.GPUs)
	default:
		return fmt.Errorf("NVML answered %q", ret.Error())
	}
}
