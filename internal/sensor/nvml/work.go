//go:build linux && cgo

package nvml

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/sensor"
)

// This file finds what works on a card: its MIG slices, its processes, and how busy
// each part is.

// A part is a whole card, or one MIG slice of it.
type part struct {
	instance int           // the slice's GPU instance, or wholeCard
	handles  []nvml.Device // one for each compute instance
	// Two performance samples, from Hopper on. Once primed, the first is the last poll's.
	samples []nvml.GpmSample
	primed  bool
	sampled time.Time
}

func (p *part) freeSamples() {
	for _, sample := range p.samples {
		_ = sample.Free() // it only gives memory back
	}
	p.samples = nil
}

const wholeCard = -1

// findParts lists the card's slices in device, or else the card as its one part.
func (s *source) findParts(handle nvml.Device, device *sensor.Device) (parts []part) {
	if s.exports("nvmlDeviceGetMigMode", "nvmlDeviceGetMaxMigDeviceCount", "nvmlDeviceGetMigDeviceHandleByIndex", "nvmlDeviceGetGpuInstanceId") {
		if mode, _, ret := handle.GetMigMode(); ret == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE {
			device.SliceCapacity, _ = handle.GetMaxMigDeviceCount()
		}
	}
	for i := range device.SliceCapacity {
		mig, ret := handle.GetMigDeviceHandleByIndex(i)
		if ret != nvml.SUCCESS { // the numbers have holes
			continue
		}
		instance, ret := mig.GetGpuInstanceId()
		if ret != nvml.SUCCESS {
			continue
		}
		at := slices.IndexFunc(parts, func(p part) bool { return p.instance == instance })
		if at < 0 {
			name, _ := mig.GetName() // "NVIDIA A100-SXM4-40GB MIG 3g.20gb"
			at = len(parts)
			parts = append(parts, part{instance: instance})
			device.Slices = append(device.Slices, sensor.NewSlice(strconv.Itoa(instance), name))
		}
		parts[at].handles = append(parts[at].handles, mig)
		if uuid, ret := mig.GetUUID(); ret == nvml.SUCCESS {
			device.Slices[at].UUIDs = append(device.Slices[at].UUIDs, uuid)
		}
	}
	if len(parts) == 0 {
		parts = []part{{instance: wholeCard, handles: []nvml.Device{handle}}}
	}
	// Only taking a sample shows whether a card has them. The binding's own query
	// gives its struct a version that the driver refuses.
	if s.exports("nvmlGpmSampleAlloc", "nvmlGpmSampleFree", "nvmlGpmSampleGet", "nvmlGpmMigSampleGet", "nvmlGpmMetricsGet") {
		for i := range 2 * len(parts) {
			if sample, ret := s.lib.GpmSampleAlloc(); ret == nvml.SUCCESS {
				parts[i/2].samples = append(parts[i/2].samples, sample)
			}
		}
	}
	return parts
}

// canListProcesses rules out drivers 535.43 to 535.86, which write
// 32 bytes for each process, past the end of the 24 that the binding gives them.
func (s *source) canListProcesses(driver string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(driver, "%d.%d", &major, &minor); err == nil && major == 535 && minor < 98 {
		return false
	}
	return s.exports("nvmlDeviceGetComputeRunningProcesses_v3") || s.exports("nvmlDeviceGetComputeRunningProcesses")
}

func (s *source) observeWork(c *card, state *sensor.State) {
	for i := range c.parts {
		p := &c.parts[i]
		before := len(state.Processes)
		listed := s.listsProcesses
		for i := 0; listed && i < len(p.handles); i++ {
			running, ret := p.handles[i].GetComputeRunningProcesses()
			listed = ret == nvml.SUCCESS
			for _, process := range running {
				state.Processes = append(state.Processes, sensor.Process{PID: int(process.Pid)})
			}
		}
		percent, sensed := s.smPercent(c.handle, p)
		if p.instance == wholeCard {
			if sensed {
				state.Metrics[sensor.SMUtilization] = percent
			}
			return
		}
		if state.Activity == nil {
			state.Activity = map[string]float64{}
		}
		switch instance := strconv.Itoa(p.instance); {
		case sensed:
			state.Activity[instance] = percent / 100
		case listed && !p.primed:
			// Before Hopper, all that NVML tells of a slice is whether a process is on it.
			state.Activity[instance] = float64(min(len(state.Processes)-before, 1))
		}
	}
}

// smPercent is the share of a part's multiprocessors that was busy since the last poll.
func (s *source) smPercent(card nvml.Device, p *part) (percent float64, ok bool) {
	const refresh = 100 * time.Millisecond // nvml.h: two samples must be further apart
	if len(p.samples) < 2 || time.Since(p.sampled) <= refresh {
		return 0, false
	}
	last := p.samples[0]
	now := p.samples[1]
	primed := p.primed
	var taken nvml.Return
	if p.instance == wholeCard {
		taken = now.Get(card)
	} else {
		taken = now.MigGet(card, p.instance)
	}
	p.primed = taken == nvml.SUCCESS
	p.sampled = time.Now()
	if taken == nvml.ERROR_NOT_SUPPORTED {
		p.freeSamples()
		return 0, false
	}
	p.samples[0], p.samples[1] = now, last
	if !primed || !p.primed {
		return 0, false
	}
	query := nvml.GpmMetricsGetType{NumMetrics: 1, Sample1: last, Sample2: now}
	query.Metrics[0].MetricId = uint32(nvml.GPM_METRIC_SM_UTIL)
	ret := s.lib.GpmMetricsGet(&query)
	m := &query.Metrics[0]
	return m.Value, ret == nvml.SUCCESS && nvml.Return(m.NvmlReturn) == nvml.SUCCESS && m.Value >= 0 && m.Value <= 100
}
