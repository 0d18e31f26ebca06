//go:build linux && cgo

package nvml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Neither interval divides the cards' periods of 20 and 100 ms, so the polls slide
// across the updates and locate them. A counter that updates every 100 ms needs only
// the longer, and waking up is most of what a poll costs.
const (
	counterInterval = 61 * time.Millisecond
	quickInterval   = 17 * time.Millisecond
)

// Built says whether this build can load the library.
const Built = true

type source struct {
	lib      nvml.Interface
	devices  []sensor.Device
	cards    []card
	interval time.Duration

	queues    bool          // the driver takes slow calls one at a time
	turn      int           // of the card whose power was last read from such a driver
	lastRound time.Duration // what all the cards' calls took

	listsProcesses bool
	events         nvml.EventSet // nil if the driver has none
	polls          int           // of telemetry
}

// Open loads the library and finds the cards of this machine, named host.
func Open(host string) (sensor.Source, error) { return open(nvml.New(), host) }

func open(lib nvml.Interface, host string) (sensor.Source, error) {
	s := &source{lib: lib, interval: counterInterval}
	switch ret := s.lib.Init(); ret {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, notice.Errorf("libnvidia-ml.so.1 was %w", sensor.ErrAbsent).Fix("install the NVIDIA driver, or start this container with --gpus all")
	default:
		return nil, notice.Errorf("NVML did not start (%w)", ret).Fix("check that nvidia-smi works")
	}
	count, ret := s.lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return nil, errors.Join(notice.Errorf("NVML cannot list the cards (%w)", ret).Fix("check that nvidia-smi works"), s.Close())
	}
	driver, _ := s.lib.SystemGetDriverVersion()
	for i := range count {
		handle, ret := s.lib.DeviceGetHandleByIndex(i)
		// The count includes cards that are another job's. CUDA leaves those out of its numbering.
		if ret == nvml.ERROR_NO_PERMISSION {
			continue
		}
		c := card{}
		device := sensor.NVIDIACard(Name, "", true)
		if ret == nvml.SUCCESS {
			c, device = s.probe(handle)
		} else {
			c.err = failure(ret)
		}
		if c.err == nil && (!c.hasCounter || c.volta) {
			s.interval = quickInterval
		}
		device.ID = cmp.Or(device.ID, fmt.Sprintf("%s/gpu%d", host, i))
		device.Index = strconv.Itoa(len(s.cards))
		device.Host = host
		device.Driver = driver
		s.cards = append(s.cards, c)
		s.devices = append(s.devices, device)
	}
	if len(s.cards) == 0 {
		return nil, errors.Join(notice.Errorf("a card that this process may use was %w by the NVIDIA driver", sensor.ErrAbsent).Fix("check that nvidia-smi shows one"), s.Close())
	}
	s.listsProcesses = s.canListProcesses(driver)
	s.watchXIDs()
	return s, nil
}

// exports guards calls that an old driver lacks: the binding resolves symbols
// lazily, and calling a missing one ends the process.
func (s *source) exports(symbols ...string) bool {
	return !slices.ContainsFunc(symbols, func(symbol string) bool { return s.lib.Extensions().LookupSymbol(symbol) != nil })
}

func (s *source) Devices() []sensor.Device { return s.devices }

func (s *source) Interval() time.Duration { return s.interval }

func (s *source) Close() error {
	// Shutting down reports what matters; these only give memory back.
	if s.events != nil {
		_ = s.events.Free()
	}
	for _, c := range s.cards {
		for i := range c.parts {
			c.parts[i].freeSamples()
		}
	}
	if ret := s.lib.Shutdown(); ret != nvml.SUCCESS {
		return fmt.Errorf("shutting NVML down: %w", ret)
	}
	return nil
}
