package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Unstated is the basis of joules that were taken as given.
const Unstated sensor.Basis = "unstated"

// The ways in which rows get their joules.
const (
	Alone      = "alone"      // each task had the devices to itself, and a window of its own
	Attributed = "attributed" // a run's energy was split between its requests
	Live       = "live"       // the same of a proxy's traffic, whose latest requests it keeps
	Given      = "given"      // in a table
)

// Setup is what a profile's rows are true of. What is not known is left empty.
type Setup struct {
	// Basis is that of the rows' joules.
	Basis  sensor.Basis `toml:"basis" json:"basis"`
	Method string       `toml:"method" json:"method"`
	Model  string       `toml:"model,omitempty" json:"model,omitempty"`
	// Weights and EngineVersion are as in a result's setup.
	Weights       string `toml:"weights,omitempty" json:"weights,omitempty"`
	EngineVersion string `toml:"engine_version,omitempty" json:"engine_version,omitempty"`
	// Engine is known only of one that wattmark started.
	Engine      string `toml:"engine,omitempty" json:"engine,omitempty"`
	Concurrency int    `toml:"concurrency,omitempty" json:"concurrency,omitempty"`
	// LockedClockMHz is known only of a run for which wattmark locked the cards' clock.
	LockedClockMHz int      `toml:"locked_clock_mhz,omitempty" json:"locked_clock_mhz,omitempty"`
	Devices        []Device `toml:"devices,omitempty" json:"devices"`
}

// Device is one that was counted. It has no serial number or host, so that a profile
// holds for any machine that is built alike.
type Device struct {
	Kind        sensor.Kind  `toml:"kind" json:"kind"`
	Name        string       `toml:"name" json:"name"`
	Sensor      string       `toml:"sensor" json:"sensor"`
	Basis       sensor.Basis `toml:"basis" json:"basis"`
	Driver      string       `toml:"driver,omitempty" json:"driver,omitempty"`
	PowerLimitW float64      `toml:"power_limit_w,omitempty" json:"power_limit_w,omitempty"`
}

// SetupOf is the setup of tasks that run one at a time on some devices.
func SetupOf(devices []sensor.Device) Setup {
	s := Setup{Basis: sensor.Measured, Method: Alone, Concurrency: 1}
	for _, d := range devices {
		s.Basis = s.Basis.Weaker(d.Basis)
		s.Devices = append(s.Devices, Device{
			Kind: d.Kind, Name: text(d.Name), Sensor: d.Sensor, Basis: d.Basis, Driver: text(d.Driver), PowerLimitW: *cmp.Or(d.PowerLimitW, new(0.0)),
		})
	}
	return s
}

// text is what TOML can hold of a name from outside.
func text(s string) string { return strings.ToValidUTF8(s, "?") }

// ModelName is a model's name less the tag that Ollama adds to one that has none, so that
// the two spellings are one model.
func ModelName(name string) string { return strings.TrimSuffix(name, ":latest") }

// SameModel reports whether two names are of one model. Like Ollama, it ignores case.
func SameModel(a, b string) bool { return strings.EqualFold(ModelName(a), ModelName(b)) }

// Hardware names the devices, such as "2 × NVIDIA H100".
func (s Setup) Hardware() string {
	var names, parts []string
	for _, d := range s.Devices {
		names = append(names, cmp.Or(d.Name, "unnamed "+string(d.Kind)))
	}
	for slices.Sort(names); len(names) > 0; {
		n := 1
		for n < len(names) && names[n] == names[0] {
			n++
		}
		part := names[0]
		if n > 1 {
			part = fmt.Sprintf("%d × %s", n, part)
		}
		parts = append(parts, part)
		names = names[n:]
	}
	return cmp.Or(strings.Join(parts, " and "), "unknown hardware")
}

// ErrSetup is wrapped by the error for a setup that is not a profile's.
var ErrSetup = errors.New("another setup")

// differences each read "what: the profile's, not the other's".
type differences []string

func (d differences) of(profile string) error {
	return fmt.Errorf("profile %q was recorded on %w (%s)", profile, ErrSetup, strings.Join(d, "; "))
}

func (d *differences) note(what string, ours, theirs any) {
	entry := fmt.Sprintf("%s: %v, not %v", what, ours, theirs)
	if ours != theirs && !slices.Contains(*d, entry) {
		*d = append(*d, entry)
	}
}

// hardwareDiff passes over a driver or a limit that only one side knows, as sensors
// differ in what they tell of the same card.
func (s Setup) hardwareDiff(o Setup) (diff differences) {
	diff.note("hardware", s.Hardware(), o.Hardware())
	if len(diff) > 0 || len(s.Devices) != len(o.Devices) {
		return diff
	}
	sorted := func(devices []Device) []Device {
		return slices.SortedFunc(slices.Values(devices), func(a, b Device) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.PowerLimitW, b.PowerLimitW), cmp.Compare(a.Driver, b.Driver))
		})
	}
	others := sorted(o.Devices)
	for i, ours := range sorted(s.Devices) {
		theirs := others[i]
		diff.note("kind of device", ours.Kind, theirs.Kind)
		diff.note("basis", ours.Basis, theirs.Basis)
		if ours.Driver != "" && theirs.Driver != "" {
			diff.note("driver", ours.Driver, theirs.Driver)
		}
		if ours.PowerLimitW != 0 && theirs.PowerLimitW != 0 {
			diff.note("power limit", fmt.Sprintf("%.0f W", ours.PowerLimitW), fmt.Sprintf("%.0f W", theirs.PowerLimitW))
		}
	}
	return diff
}

// diff is all that keeps o's rows from being pooled with those of s.
func (s Setup) diff(o Setup) differences {
	diff := s.hardwareDiff(o)
	diff.note("basis", s.Basis, o.Basis)
	if !s.takesLoads() || !o.takesLoads() {
		diff.note("method", s.Method, o.Method)
		if s.Concurrency != 0 && o.Concurrency != 0 && !Alike(s.Concurrency, o.Concurrency) {
			diff.note("concurrency", s.Concurrency, o.Concurrency)
		}
	}
	if !SameModel(s.Model, o.Model) {
		diff.note("model", cmp.Or(s.Model, "none"), cmp.Or(o.Model, "none"))
	}
	if journal.WeightsDiffer(s.Weights, o.Weights) {
		diff.note("weights", s.Weights, o.Weights)
	}
	if s.EngineVersion != "" && o.EngineVersion != "" {
		diff.note("engine's version", s.EngineVersion, o.EngineVersion)
	}
	diff.note("locked clock in MHz", s.LockedClockMHz, o.LockedClockMHz)
	diff.note("engine", cmp.Or(s.Engine, "unknown"), cmp.Or(o.Engine, "unknown"))
	return diff
}

// takesLoads reports whether such a profile may hold recordings at several concurrencies.
func (s Setup) takesLoads() bool { return s.Method == Alone || s.Method == Attributed }

// Alike reports whether two concurrencies count as one. That of arrivals at a rate is never twice the same.
func Alike[N int | float64](a, b N) bool { return float64(max(a, b)) <= 1.25*float64(min(a, b)) }

// learn fills in what the rows of an equal setup know and s does not, so
// that a profile which knows no driver cannot come to pool two.
func (s *Setup) learn(o Setup) {
	s.Weights = cmp.Or(s.Weights, o.Weights)
	s.EngineVersion = cmp.Or(s.EngineVersion, o.EngineVersion)
	s.Devices = slices.Clone(s.Devices)
	for i := range s.Devices {
		d := &s.Devices[i]
		at := slices.IndexFunc(o.Devices, func(other Device) bool { return other.Name == d.Name })
		if at >= 0 {
			d.Driver = cmp.Or(d.Driver, o.Devices[at].Driver)
			d.PowerLimitW = cmp.Or(d.PowerLimitW, o.Devices[at].PowerLimitW)
		}
	}
}

func (s Setup) check() error {
	if !slices.Contains([]sensor.Basis{sensor.Measured, sensor.Modelled, sensor.Simulated, Unstated}, s.Basis) {
		return fmt.Errorf("its setup's basis is %.40q, not measured, modelled, simulated or unstated", s.Basis)
	}
	if !slices.Contains([]string{Alone, Attributed, Live, Given}, s.Method) {
		return fmt.Errorf("its setup's method is %.40q, not alone, attributed, live or given", s.Method)
	}
	if s.Concurrency < 0 || slices.ContainsFunc(s.Devices, func(d Device) bool { return !within(d.PowerLimitW, 0, MaxJoules) }) {
		return errors.New("its setup's concurrency or power limit is out of range")
	}
	return nil
}

// within is false for NaN.
func within(v, low, high float64) bool { return v >= low && v <= high }
