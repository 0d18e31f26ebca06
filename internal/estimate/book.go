package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Book is the content of a profile file.
type Book struct {
	Format   string              `toml:"format"`
	Idle     []Idle              `toml:"idle,omitempty"`
	Profiles map[string]*Profile `toml:"profiles,omitempty"`

	path string
}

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

// Power is the figure.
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
	if at := b.idleLike(NewIdle(devices, energy.Estimate{})); at >= 0 {
		return &b.Idle[at]
	}
	return nil
}

// SetIdle replaces the idle power of the same devices.
func (b *Book) SetIdle(idle Idle) {
	if at := b.idleLike(idle); at >= 0 {
		b.Idle[at] = idle
	} else {
		b.Idle = append(b.Idle, idle)
	}
}

// Names lists the profiles, in order.
func (b *Book) Names() []string { return slices.Sorted(maps.Keys(b.Profiles)) }

// ErrNoProfile is wrapped by the error for a name that is not in the file.
var ErrNoProfile = errors.New("no profile")

// Profile finds one by its name.
func (b *Book) Profile(name string) (*Profile, error) {
	const listed = 8
	if p := b.Profiles[name]; p != nil {
		return p, nil
	}
	if names := b.Names(); len(names) > 0 {
		return nil, fmt.Errorf("%s has %w %.200q; record it first, or name one of its %d, such as %q", b.path, ErrNoProfile, name, len(names), names[:min(len(names), listed)])
	}
	return nil, fmt.Errorf("there is %w %.200q, as %s is missing or holds none; record it first, or give the file that has it", ErrNoProfile, name, b.path)
}

// Admits refuses a setup whose rows could not be added to the profile, if that exists.
func (b *Book) Admits(name string, setup Setup) error {
	if p := b.Profiles[name]; p != nil {
		if diff := p.Setup.diff(setup); len(diff) > 0 {
			return b.unpooled(diff.of(name))
		}
	}
	return CheckName(name)
}

func (b *Book) unpooled(err error) error {
	return fmt.Errorf("%s: %w; record under another name, or replace it with --reset", b.path, err)
}

// Add puts p's recordings with those of the same name, or with reset in their place.
func (b *Book) Add(name string, p *Profile, reset bool) error {
	if reset {
		delete(b.Profiles, name)
	}
	if err := b.add(name, p); err != nil {
		return b.unpooled(err)
	}
	return nil
}

// Withdraw takes a recording out of a profile, and the profile too if it has no other.
func (b *Book) Withdraw(name, id string) {
	p := b.Profiles[name]
	if p == nil {
		return
	}
	p.Recordings = slices.DeleteFunc(p.Recordings, func(r Recording) bool { return r.ID == id })
	if len(p.Recordings) == 0 {
		delete(b.Profiles, name)
	}
}

// Follow adds p's recording of live traffic, and drops the oldest until so many rows are
// left. The concurrency becomes the latest, as that of live traffic is never twice the same.
func (b *Book) Follow(name string, p *Profile, rows int) error {
	if ours := b.Profiles[name]; ours != nil && ours.Setup.Method == Live {
		ours.Setup.Concurrency = p.Setup.Concurrency
	}
	if err := cmp.Or(CheckName(name), b.add(name, p)); err != nil {
		return fmt.Errorf("%s: %w; remove it, or record under another name", b.path, err)
	}
	ours := b.Profiles[name]
	for over := len(ours.Rows()) - rows; over > 0 && len(ours.Recordings) > 1; ours.Recordings = ours.Recordings[1:] {
		over -= len(ours.Recordings[0].Rows)
	}
	return nil
}

func (b *Book) add(name string, p *Profile) error {
	if ours := b.Profiles[name]; ours != nil {
		return ours.absorb(name, p)
	}
	if b.Profiles == nil {
		b.Profiles = map[string]*Profile{}
	}
	b.Profiles[name] = &Profile{p.Setup, slices.Clone(p.Recordings)}
	return nil
}

// Merge adds all that o has and b lacks. Of two idle powers of the same devices it keeps the later.
func (b *Book) Merge(o *Book) error {
	for _, name := range o.Names() {
		if err := b.add(name, o.Profiles[name]); err != nil {
			return fmt.Errorf("%s cannot be merged into %s, whose %w; rename or remove it in one of them", o.path, b.path, err)
		}
	}
	for _, idle := range o.Idle {
		if at := b.idleLike(idle); at < 0 || idle.Taken.After(b.Idle[at].Taken) {
			b.SetIdle(idle)
		}
	}
	return nil
}

// Remove drops a profile.
func (b *Book) Remove(name string) error {
	_, err := b.Profile(name)
	delete(b.Profiles, name)
	return err
}

func (b *Book) check() error {
	for n, i := range b.Idle {
		if len(i.Devices) == 0 || !within(i.Low, 0, i.Watts) || !within(i.High, i.Watts, maxJoules) || i.Watts == 0 && i.Basis != sensor.Modelled {
			return fmt.Errorf("idle entry %d lacks its devices, or watts between its low and its high", n+1)
		}
	}
	for _, name := range b.Names() {
		if err := CheckName(name); err != nil {
			return err
		}
		if err := b.Profiles[name].check(); err != nil {
			return fmt.Errorf("profile %q: %w", name, err)
		}
	}
	return nil
}
