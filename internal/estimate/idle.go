package estimate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Idle is the power of one machine's devices at rest.
type Idle struct {
	// Devices has their IDs, in order: two cards of one make do not idle alike.
	Devices []string     `toml:"devices"`
	Basis   sensor.Basis `toml:"basis"`
	// Setup is what else changes it, such as the driver.
	Setup string    `toml:"setup"`
	Taken time.Time `toml:"taken"`
	Watts float64   `toml:"watts"`
	Low   float64   `toml:"low"`
	High  float64   `toml:"high"`
}

// NewIdle is the devices' idle power as of now.
func NewIdle(devices []sensor.Device, watts energy.Estimate) Idle {
	setup := SetupOf(devices)
	idle := Idle{Basis: setup.Basis, Taken: time.Now().UTC().Truncate(time.Second), Watts: watts.Value, Low: watts.Low, High: watts.High}
	var parts []string
	for i, d := range setup.Devices {
		part := d.Name
		if d.Driver != "" {
			part += ", driver " + d.Driver
		}
		if d.PowerLimitW != 0 {
			part += fmt.Sprintf(", %.0f W", d.PowerLimitW)
		}
		idle.Devices = append(idle.Devices, text(devices[i].ID))
		parts = append(parts, part)
	}
	slices.Sort(idle.Devices)
	slices.Sort(parts)
	idle.Setup = strings.Join(slices.Compact(parts), "; ")
	return idle
}

// Power is its watts, with their interval.
func (i Idle) Power() energy.Estimate {
	return energy.Estimate{Value: i.Watts, Low: i.Low, High: i.High}
}

func (b *Book) idleLike(o Idle) int {
	return slices.IndexFunc(b.Idle, func(i Idle) bool {
		return i.Basis == o.Basis && i.Setup == o.Setup && slices.Equal(i.Devices, o.Devices)
	})
}

// IdleOf is the idle power that was recorded of these very devices, or nil.
func (b *Book) IdleOf(devices []sensor.Device) *Idle {
	at := b.idleLike(NewIdle(devices, energy.Estimate{}))
	if at >= 0 {
		return &b.Idle[at]
	}
	return nil
}

// SetIdle replaces the idle power of the same devices.
func (b *Book) SetIdle(idle Idle) {
	at := b.idleLike(idle)
	if at >= 0 {
		b.Idle[at] = idle
	} else {
		b.Idle = append(b.Idle, idle)
	}
}
