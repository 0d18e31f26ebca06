package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file makes the cards that an engine gets, and those that count, the same ones.

// A placement is how an engine is kept to its cards.
type placement struct {
	nvidia string // as runner.Job has them
	amd    bool
	env    map[string]string
	cards  []sensor.Device
}

// openSensors opens those of the cards that the engine may choose from.
func (p *plan) openSensors(ctx context.Context) (*meter.Sensors, error) {
	choice := meter.Choice{Measurement: p.cfg.Measurement, Transport: p.host.Transport}
	if p.runner == nil {
		choice.RemoteHost = meter.RemoteHost(ctx, p.cfg.Endpoint.URL)
		choice.Visible = nil
	} else if pool := p.dockerPool(); pool != nil {
		choice.Visible = map[string]string{meter.CUDAVisible: strings.Join(pool, ",")}
		choice.ByIndex = true
	} else if p.cfg.Launch.DockerGPUs != "" {
		choice.Visible = nil
	}
	return meter.OpenSensors(ctx, choice)
}

// dockerPool is the cards in LLEM_DOCKER_GPUS, or nil if it is not set or gives them all.
func (p *plan) dockerPool() (pool []string) {
	if devices := runner.Devices(p.cfg.Launch.DockerGPUs); devices[0] != "all" {
		for _, d := range devices {
			card, _, _ := strings.Cut(d, ":") // GPU:SLICE
			pool = append(pool, card)
		}
	}
	return pool
}

// onWSL finds the one device through which Windows lends Linux all its cards. A container cannot be given fewer.
func (p *plan) onWSL() bool {
	_, err := os.Stat(filepath.Join(cmp.Or(p.cfg.Measurement.SysRoot, "/sys"), "class", "misc", "dxg"))
	return err == nil
}

// place gives the engine the first cards that it needs, and stops counting the others.
// sensors is nil if there are none to go by.
func (p *plan) place(sensors *meter.Sensors) (where placement, err error) {
	m := p.cfg.Measurement
	verbatim := p.cfg.Launch.DockerGPUs
	needed := 1
	if p.engine.GPUs != nil {
		needed = p.engine.GPUs(p.cfg.Launch.Params)
	} else if len(m.GPUs) > 0 || verbatim != "" || m.Visible[meter.CUDAVisible]+m.Visible[meter.ROCrVisible]+m.Visible[meter.HIPVisible] != "" {
		needed = 0
	}
	var pool []sensor.Device
	if sensors != nil {
		pool = sensors.Keep(0)
		where.cards = sensors.Keep(needed)
		if len(pool) == 0 && sensors.Unmatched() != "" {
			return where, fmt.Errorf("the engine is given the GPU %.80q (by LLEM_DOCKER_GPUS, or CUDA_VISIBLE_DEVICES or its like), and this machine has none such; wattmark doctor lists its cards and slices", sensors.Unmatched())
		}
	}
	if len(pool) > 0 && len(pool) < needed {
		return where, fmt.Errorf("the engine's parallel sizes need %d GPUs, and it may use %d; lower them, or give it more with --gpus", needed, len(pool))
	}
	where.env = map[string]string{}
	where.nvidia = verbatim
	inDocker := p.runner.Kind() == runner.InContainer
	var indices, names, firstFew []string
	sliced := false
	for i, d := range where.cards {
		name, index := d.ID, d.Index
		if at := slices.IndexFunc(d.Slices, func(s sensor.Slice) bool { return s.Chosen }); len(d.Slices) > 0 && len(d.Slices[max(at, 0)].UUIDs) > 0 {
			name, sliced = d.Slices[max(at, 0)].UUIDs[0], true // a MIG card computes only on a slice
			index = name
		} else if !strings.HasPrefix(name, "GPU-") {
			name = index
		}
		indices = append(indices, index)
		names = append(names, name)
		firstFew = append(firstFew, strconv.Itoa(i))
	}
	// Numbers, and not UUIDs, since vLLM and SGLang read the variable as such.
	restrict := func(list []string) {
		where.env[meter.CUDAVisible], where.env[meter.CUDAOrder] = strings.Join(list, ","), "PCI_BUS_ID"
	}
	switch {
	case len(where.cards) == 0:
		if _, err := os.Stat("/dev/nvidiactl"); verbatim == "" && (err == nil || p.engine.NeedsGPU) {
			where.nvidia = "all"
		}
		if visible, set := m.Visible[meter.CUDAVisible]; set && verbatim == "" {
			where.env[meter.CUDAVisible] = visible
		} else if named := p.dockerPool(); named != nil && !inDocker {
			restrict(named)
		}
	case where.cards[0].Vendor == sensor.AMD:
		where.amd = true
		where.env[meter.ROCrVisible] = strings.Join(indices, ",")
		where.env[meter.HIPVisible], where.env[meter.CUDAVisible] = strings.Join(firstFew, ","), strings.Join(firstFew, ",")
	case !inDocker || verbatim == "" && p.onWSL():
		where.nvidia = "all"
		restrict(indices)
	case verbatim == "" && len(names) == 1:
		where.nvidia = "device=" + names[0]
	case verbatim == "": // Docker reads the value as a line of CSV
		where.nvidia = `"device=` + strings.Join(names, ",") + `"`
	case len(pool) > len(where.cards) && !sliced:
		// Inside, the pool is numbered from 0 in the order of the bus.
		for i, d := range where.cards {
			own, _ := strconv.Atoi(d.Index)
			firstFew[i] = strconv.Itoa(len(slices.DeleteFunc(slices.Clone(pool), func(other sensor.Device) bool {
				index, _ := strconv.Atoi(other.Index)
				return index >= own
			})))
		}
		restrict(firstFew)
	}
	return where, nil
}
