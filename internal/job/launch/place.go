package launch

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
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// This file makes the cards that an engine gets, and those that count, the same ones.

// A Placement is how an engine is kept to its cards.
type Placement struct {
	nvidia string // as runner.Job has them
	amd    bool
	env    map[string]string
	// Cards is those of this host that it is given.
	Cards []sensor.Device
}

// Survey opens the sensors, gives the engine its cards, and leaves only those counted. The caller
// must close the sensors. There are none with an OwnExporter, until Server.OpenExporter. With an error there are
// none either, and the placement is that of a host without cards.
func (p *Plan) Survey(ctx context.Context) (*meter.Sensors, Placement, error) {
	if p.OwnExporter {
		return nil, Placement{}, nil
	}
	sensors, err := p.openSensors(ctx)
	if !p.StartsEngine() {
		return sensors, Placement{}, err
	}
	if err != nil {
		return nil, p.place(nil, nil), err
	}
	pool, cards, err := p.chooseCards(sensors)
	if err != nil {
		sensors.Close()
		return nil, p.place(nil, nil), err
	}
	return sensors, p.place(pool, cards), nil
}

// OpenExporter opens the sensors of a plan with an OwnExporter, whose settings then name it.
func (s *Server) OpenExporter(ctx context.Context) (*meter.Sensors, error) {
	m := &s.plan.Config.Measurement
	m.MetricsURLs = []string{s.URL + s.plan.Engine.MetricsPath}
	m.Visible = nil
	return s.plan.openSensors(ctx)
}

// openSensors opens those of the cards that the engine may choose from.
func (p *Plan) openSensors(ctx context.Context) (*meter.Sensors, error) {
	choice := meter.Choice{Measurement: p.Config.Measurement, Catalog: fullcatalog.All(), Transport: p.Host.Transport}
	pool := p.dockerPool()
	switch {
	case !p.StartsEngine():
		for _, address := range p.Config.Endpoint.Addresses() {
			choice.RemoteHost = cmp.Or(choice.RemoteHost, meter.RemoteHost(ctx, address))
		}
		choice.Visible = nil
	case pool != nil:
		choice.Visible = map[string]string{meter.CUDAVisible: strings.Join(pool, ",")}
		choice.ByIndex = true
	case p.Config.Launch.DockerGPUs != "":
		choice.Visible = nil
	}
	return meter.OpenSensors(ctx, choice)
}

// dockerPool is the cards in LLEM_DOCKER_GPUS, or nil if it is not set or gives them all.
func (p *Plan) dockerPool() (pool []string) {
	devices := runner.Devices(p.Config.Launch.DockerGPUs)
	if devices[0] == "all" {
		return nil
	}
	for _, d := range devices {
		card, _, _ := strings.Cut(d, ":") // GPU:SLICE
		pool = append(pool, card)
	}
	return pool
}

// onWSL finds the one device through which Windows lends Linux all its cards. A container cannot be given fewer.
func (p *Plan) onWSL() bool {
	_, err := os.Stat(filepath.Join(cmp.Or(p.Config.Measurement.SysRoot, "/sys"), "class", "misc", "dxg"))
	return err == nil
}

// chooseCards gives the cards that the engine may use, and the first of them that it needs.
// The sensors stop counting the others.
func (p *Plan) chooseCards(sensors *meter.Sensors) (pool, cards []sensor.Device, err error) {
	m := p.Config.Measurement
	visible := m.Visible[meter.CUDAVisible] + m.Visible[meter.ROCrVisible] + m.Visible[meter.HIPVisible]
	needed := 1
	if p.Engine.GPUs != nil {
		needed = p.Engine.GPUs(p.Config.Launch.Params)
	} else if len(m.GPUs) > 0 || p.Config.Launch.DockerGPUs != "" || visible != "" {
		needed = 0
	}
	pool = sensors.Keep(0)
	cards = sensors.Keep(needed)
	if len(pool) == 0 && sensors.Unmatched() != "" {
		return nil, nil, fmt.Errorf("the engine is given the GPU %.80q (by LLEM_DOCKER_GPUS, or CUDA_VISIBLE_DEVICES or its like), and this machine has none such; wattmark doctor lists its cards and slices", sensors.Unmatched())
	}
	if len(pool) > 0 && len(pool) < needed {
		return nil, nil, notice.Errorf("the engine's parallel sizes need %d GPUs, and it may use %d", needed, len(pool)).Fix("lower them").Fix("give it more with %s", setting.GPUs)
	}
	return pool, cards, nil
}

// place keeps the engine to those cards of the pool.
func (p *Plan) place(pool, cards []sensor.Device) Placement {
	if len(cards) == 0 {
		return p.placeUnseen()
	}
	given := p.Config.Launch.DockerGPUs
	where := Placement{nvidia: given, env: map[string]string{}, Cards: cards}
	var indices, names, firstFew []string
	sliced := false
	for i, card := range cards {
		index, name, isSlice := addressOf(card)
		sliced = sliced || isSlice
		indices = append(indices, index)
		names = append(names, name)
		firstFew = append(firstFew, strconv.Itoa(i))
	}
	inDocker := p.Runner.Kind() == runner.InContainer
	switch {
	case cards[0].Vendor == sensor.AMD:
		where.amd = true
		where.env[meter.ROCrVisible] = strings.Join(indices, ",")
		where.env[meter.HIPVisible] = strings.Join(firstFew, ",")
		where.env[meter.CUDAVisible] = strings.Join(firstFew, ",")
	case !inDocker || given == "" && p.onWSL():
		where.nvidia = "all"
		where.restrict(indices)
	case given == "" && len(names) == 1:
		where.nvidia = "device=" + names[0]
	case given == "": // Docker reads the value as a line of CSV
		where.nvidia = `"device=` + strings.Join(names, ",") + `"`
	case len(pool) > len(cards) && !sliced:
		where.restrict(numbersWithin(pool, cards))
	}
	return where
}

// placeUnseen passes on the user's choice of cards, when no sensor shows any.
func (p *Plan) placeUnseen() Placement {
	given := p.Config.Launch.DockerGPUs
	where := Placement{nvidia: given, env: map[string]string{}}
	_, noDriver := os.Stat("/dev/nvidiactl")
	if given == "" && (noDriver == nil || p.Engine.NeedsGPU) {
		where.nvidia = "all"
	}
	visible, set := p.Config.Measurement.Visible[meter.CUDAVisible]
	named := p.dockerPool()
	if set && given == "" {
		where.env[meter.CUDAVisible] = visible
	} else if named != nil && p.Runner.Kind() != runner.InContainer {
		where.restrict(named)
	}
	return where
}

// restrict takes numbers, and not UUIDs, since vLLM and SGLang read the variable as such.
func (where Placement) restrict(indices []string) {
	where.env[meter.CUDAVisible] = strings.Join(indices, ",")
	where.env[meter.CUDAOrder] = "PCI_BUS_ID"
}

// addressOf is how CUDA and Docker name a card. A MIG card computes only on a slice.
func addressOf(card sensor.Device) (index, name string, isSlice bool) {
	if len(card.Slices) > 0 {
		chosen := slices.IndexFunc(card.Slices, func(s sensor.Slice) bool { return s.Chosen })
		uuids := card.Slices[max(chosen, 0)].UUIDs
		if len(uuids) > 0 {
			return uuids[0], uuids[0], true
		}
	}
	if strings.HasPrefix(card.ID, "GPU-") {
		return card.Index, card.ID, false
	}
	return card.Index, card.Index, false
}

// numbersWithin is the cards' numbers inside a container, which counts its pool from 0 in the order of the bus.
func numbersWithin(pool, cards []sensor.Device) (numbers []string) {
	for _, card := range cards {
		own, _ := strconv.Atoi(card.Index)
		before := 0
		for _, other := range pool {
			index, _ := strconv.Atoi(other.Index)
			if index < own {
				before++
			}
		}
		numbers = append(numbers, strconv.Itoa(before))
	}
	return numbers
}
