// Package redfish reads a whole server's power from its management controller, by DMTF's Redfish.
// It sends only GET requests, and only to the host that it is given.
package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// Name is the sensor's name in flags and results.
	Name = "redfish"
	// Root is the path of every controller's service.
	Root = "/redfish/v1"

	// pollInterval spares a controller's small processor. It is off the whole second, so that the
	// polls slide across the updates.
	pollInterval = 930 * time.Millisecond
	// lockoutPause keeps a changed password from having the account locked for repeated failures.
	lockoutPause = 10 * time.Minute
)

// Definition is the sensor's entry in the catalog. getenv gives the account and the CA file.
func Definition(getenv func(string) string) sensor.Definition {
	open := func(ctx context.Context, at sensor.Address, transport http.RoundTripper) (sensor.Source, error) {
		source, err := open(ctx, at.URL, transport, getenv)
		if err != nil {
			return nil, fmt.Errorf("the controller at %s cannot be read: %w", secret.URL(at.URL), err)
		}
		return source, nil
	}
	return sensor.Definition{Name: Name, Title: "Redfish", Reads: sensor.Wall, OpenAt: open}
}

type source struct {
	controller *controller
	gauge      gauge
	device     sensor.Device
	refusedAt  time.Time
}

func open(ctx context.Context, address string, transport http.RoundTripper, getenv func(string) string) (*source, error) {
	c, err := newController(address, transport, getenv)
	if err != nil {
		return nil, err
	}
	machine, err := c.findMachine(ctx)
	if err != nil {
		c.client.CloseIdleConnections()
		return nil, err
	}
	device := sensor.Device{
		ID:       c.base.Host + machine.Path,
		Index:    machine.ID,
		Host:     c.base.Hostname(),
		Name:     cmp.Or(strings.TrimSpace(machine.Manufacturer+" "+machine.Model), machine.Name, "a server"),
		Kind:     sensor.Wall,
		Sensor:   Name,
		Basis:    sensor.Measured,
		Accuracy: sensor.Accuracy{Note: "the controller's reading of the whole chassis, whose accuracy is not known"},
		Traits:   energy.Traits{Rounded: true},
		SlowFix:  "a controller may refresh only once a minute, so measure for longer",
	}
	return &source{controller: c, gauge: machine.gauge, device: device}, nil
}

func (s *source) Devices() []sensor.Device { return []sensor.Device{s.device} }

func (s *source) Interval() time.Duration { return pollInterval }

func (s *source) Read(ctx context.Context, _ []int) []sensor.Reading {
	if time.Since(s.refusedAt) < lockoutPause {
		return []sensor.Reading{{Err: errRefused}}
	}
	watts, err := s.controller.watts(ctx, s.gauge)
	if errors.Is(err, errRefused) {
		s.refusedAt = time.Now()
	}
	if err != nil {
		return []sensor.Reading{{Err: err}}
	}
	return []sensor.Reading{{Watts: &watts}}
}

func (s *source) Close() error {
	s.controller.client.CloseIdleConnections()
	return nil
}
