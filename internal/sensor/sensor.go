// Package sensor defines what a source of energy readings is. Each kind of
// source is a package below this one. A source reports what the device said, in
// joules and watts, and does no arithmetic over time.
package sensor

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// Basis says where a figure comes from.
type Basis string

// The bases, strongest first.
const (
	Measured  Basis = "measured"
	Modelled  Basis = "modelled"
	Simulated Basis = "simulated"
)

// Weaker returns the less trustworthy of two bases.
func (b Basis) Weaker(other Basis) Basis {
	if b == Simulated || other == Measured {
		return b
	}
	return other
}

// Kind is the sort of hardware that a device's energy covers.
type Kind string

// The kinds.
const (
	GPU Kind = "gpu"
	CPU Kind = "cpu"
)

// Device is one physical thing that draws power. Journals store it as it is.
type Device struct {
	// ID is the same through every sensor that sees the device: a GPU's UUID.
	ID string `json:"id"`
	// Index is the number that the sensor's own tools show, if there is one.
	Index       string   `json:"index,omitempty"`
	Host        string   `json:"host"`
	Name        string   `json:"name"`
	Kind        Kind     `json:"kind"`
	Sensor      string   `json:"sensor"`
	Basis       Basis    `json:"basis"`
	Driver      string   `json:"driver,omitempty"`
	PowerLimitW *float64 `json:"power_limit_w,omitempty"`
	Accuracy    Accuracy `json:"accuracy"`
	// SlowFix tells the user how to make the sensor update more often, if they can.
	SlowFix string        `json:"slow_fix,omitempty"`
	Traits  energy.Traits `json:"traits"`
}

// Accuracy is a sensor's calibration error, which no length of run averages out.
type Accuracy struct {
	Percent *float64 `json:"percent"` // nil where nobody has stated one
	Note    string   `json:"note"`
}

// NVIDIAAccuracy is that of an NVIDIA card's own power sensor.
func NVIDIAAccuracy() Accuracy {
	return Accuracy{
		Percent: new(5.0),
		Note:    "NVIDIA states 5 % for Fermi and Kepler cards and no figure for later ones; the same is assumed",
	}
}

// Reading is what one device reported to one poll. A quantity that it did not
// report is nil. Err is set if it reported nothing.
type Reading struct {
	Joules *float64 // a running total from an arbitrary origin
	Watts  *float64
	Err    error
}

// Source reads a fixed set of devices. One goroutine uses it at a time.
type Source interface {
	Devices() []Device
	// Read polls the devices at the given positions in Devices, and returns one
	// reading for each.
	Read(ctx context.Context, devices []int) []Reading
	// Interval is how often the source is worth polling.
	Interval() time.Duration
	Close() error
}
