// Package sensor defines what a source of energy readings is. Each kind of
// source is a package below this one. A source reports what the device said, in
// joules and watts, and does no arithmetic over time.
package sensor

import (
	"context"
	"errors"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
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

// Reading is what one device reported to one poll. A quantity that it did not
// report is nil. Err is set if it failed; with neither, it had nothing new.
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

// Preparer is a Source that must try its devices to learn how they can be read.
type Preparer interface {
	// Prepare is called once, before the first Read, for the devices that count. It may change
	// their traits, and returns what the user should know of that.
	Prepare(ctx context.Context, devices []int) notice.List
}

// ErrAbsent is wrapped by the error of a sensor whose hardware this machine lacks,
// as against one that is there and cannot be read.
var ErrAbsent = errors.New("not found")
