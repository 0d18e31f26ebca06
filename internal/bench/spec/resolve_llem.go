package spec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file gives their meaning to the settings that are LLenergyMeasure's own, and no engine's.

// pinnedGPUs is gpu_indices as a value of Docker's --gpus, or "" if it is not in force.
func (r *resolver) pinnedGPUs() string {
	if !r.has(gpuIndices) {
		return ""
	}
	indices := r.list(gpuIndices)
	for i, index := range indices {
		_, err := strconv.ParseUint(index, 10, 16)
		if err != nil || slices.Contains(indices[:i], index) {
			r.refuse(gpuIndices, "%s takes the numbers that nvidia-smi shows, each once, as in [2, 3]", gpuIndices)
			return ""
		}
	}
	switch {
	case len(indices) == 0:
		r.refuse(gpuIndices, "%s is empty; list some cards, or remove it", gpuIndices)
	case r.Engine == engine.Endpoint || engine.Lookup(r.Engine).MetricsPath != "":
		r.Notes.Add(runcode.SettingsUnused, "%s does not place the engine %s; name the cards to count in measurement.gpus.", gpuIndices, r.Engine)
	case r.variable("DOCKER_GPUS") != "":
		r.Notes.Add(runcode.SettingsUnused, "LLEM_DOCKER_GPUS chooses the cards, so %s is not used.", gpuIndices)
	case len(r.list("measurement.gpus")) > 0:
		r.Notes.Add(runcode.SettingsUnused, "--gpus or measurement.gpus chooses the cards, so %s is not used.", gpuIndices)
	default:
		if r.getenv(meter.CUDAVisible) != "" {
			r.Notes.Add(runcode.SettingsUnused, "An engine that runs as a process keeps to %s, and not to %s; unset the variable.", meter.CUDAVisible, gpuIndices)
		}
		// Docker reads the value as a line of CSV.
		return `"device=` + strings.Join(indices, ",") + `"`
	}
	return ""
}

// energySampler chooses the sensors by LLenergyMeasure's name for them, unless they are chosen already.
func (r *resolver) energySampler() {
	m := &r.Measurement
	sampler := r.text("measurement.energy_sampler")
	if len(m.Sensors) > 0 {
		if sampler != "auto" {
			r.refuse("measurement.sensors", "measurement.sensors and energy_sampler both choose the sensors; keep one")
		}
		return
	}
	m.Sensors = map[string][]string{"": {"none"}, "none": {"none"}, "nvml": {"nvml"}, "codecarbon": {"auto", "cpu-model"}}[sampler]
	m.AddCPU = sampler == "zeus"
	if slices.Contains(m.Sensors, "none") && len(m.GPUs)+len(m.MetricsURLs) > 0 {
		r.refuse("measurement.energy_sampler", "energy_sampler: null reads no sensor, so there are no cards or exporters to choose from; drop it, or place the engine with CUDA_VISIBLE_DEVICES")
	}
}
