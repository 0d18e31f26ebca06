package estimate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/sensor"
)

// Book is the content of a profile file.
type Book struct {
	Format   string              `toml:"format"`
	Idle     []Idle              `toml:"idle,omitempty"`
	Profiles map[string]*Profile `toml:"profiles,omitempty"`

	path string
}

// Names lists the profiles, in order.
func (b *Book) Names() []string { return slices.Sorted(maps.Keys(b.Profiles)) }

// ErrNoProfile is wrapped by the error for a name that is not in the file.
var ErrNoProfile = errors.New("no profile")

// Profile finds a profile by its name.
func (b *Book) Profile(name string) (*Profile, error) {
	const listed = 8
	p := b.Profiles[name]
	if p != nil {
		return p, nil
	}
	names := b.Names()
	if len(names) > 0 {
		return nil, fmt.Errorf("%s has %w %.200q; record it first, or name one of its %d, such as %q", b.path, ErrNoProfile, name, len(names), names[:min(len(names), listed)])
	}
	return nil, fmt.Errorf("there is %w %.200q, as %s is missing or holds none; record it first, or give the file that has it", ErrNoProfile, name, b.path)
}

// Admits refuses a setup whose rows could not be added to the profile, if that exists.
func (b *Book) Admits(name string, setup Setup) error {
	p := b.Profiles[name]
	if p != nil {
		diff := p.Setup.diff(setup)
		if len(diff) > 0 {
			return b.cannotPool(diff.of(name))
		}
	}
	return CheckName(name)
}

// cannotPool adds the file and the fix to the reason that some rows cannot join a profile.
func (b *Book) cannotPool(err error) error {
	return fmt.Errorf("%s: %w; record under another name, or replace it with --reset", b.path, err)
}

// Add adds p's recordings to the profile of that name. With reset, they replace its own.
func (b *Book) Add(name string, p *Profile, reset bool) error {
	if reset {
		delete(b.Profiles, name)
	}
	if err := b.add(name, p); err != nil {
		return b.cannotPool(err)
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
	before := b.Profiles[name]
	if before != nil && before.Setup.Method == Live {
		before.Setup.Concurrency = p.Setup.Concurrency
	}
	err := CheckName(name)
	if err == nil {
		err = b.add(name, p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; remove it, or record under another name", b.path, err)
	}
	ours := b.Profiles[name]
	over := len(ours.Rows()) - rows
	for over > 0 && len(ours.Recordings) > 1 {
		over -= len(ours.Recordings[0].Rows)
		ours.Recordings = ours.Recordings[1:]
	}
	return nil
}

func (b *Book) add(name string, p *Profile) error {
	ours := b.Profiles[name]
	if ours != nil {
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
		at := b.idleLike(idle)
		if at < 0 || idle.Taken.After(b.Idle[at].Taken) {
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
		if len(i.Devices) == 0 || !within(i.Low, 0, i.Watts) || !within(i.High, i.Watts, MaxJoules) || i.Watts == 0 && i.Basis != sensor.Modelled {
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
