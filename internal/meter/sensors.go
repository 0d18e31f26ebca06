package meter

import (
	"context"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Sensors is the open sources of a run, and the devices that count.
type Sensors struct {
	choice    Choice
	feeds     []feed
	unmatched string
	chosen    []candidate // the GPUs
	unsure    bool        // which of them the user meant
	absent    []journal.Absent
	missing   []error // the cause of each of those
	notes     notice.List
}

// A feed is a source and the positions of its devices that are counted.
type feed struct {
	source  sensor.Source
	counted []int
	remote  bool
}

// Devices lists those that count.
func (s *Sensors) Devices() []sensor.Device {
	var devices []sensor.Device
	for _, f := range s.feeds {
		for _, i := range f.counted {
			devices = append(devices, f.source.Devices()[i])
		}
	}
	return devices
}

// OnlyGPUs reports whether those devices would miss work on the CPU.
func OnlyGPUs(devices []sensor.Device) bool {
	coversCPU := func(d sensor.Device) bool { return d.Kind != sensor.GPU || d.Scope == sensor.Module || d.Integrated }
	return len(devices) > 0 && !slices.ContainsFunc(sensor.Counted(devices), coversCPU)
}

// CPUMissed says why they then give no figure, after a clause that shows such work.
func CPUMissed(evidence string) error {
	return notice.Errorf("%s, so the GPU's energy is not the model's", evidence).
		Fix("count the CPU too with %s", setting.Sensor.To("auto,rapl")).
		Fix("use a model and a build that keep it all on the GPU")
}

// Keep stops counting all but the first n of this host's GPUs, in the order in which
// they were chosen, and returns those. With an n of 0 it keeps them all. If it is not
// known which cards the user meant, all count and none is returned.
func (s *Sensors) Keep(n int) (kept []sensor.Device) {
	if s.unsure {
		return nil
	}
	for _, c := range s.chosen {
		switch {
		case c.feed.remote || slices.ContainsFunc(kept, func(d sensor.Device) bool { return d.ID == c.ID }):
		case n == 0 || len(kept) < n:
			kept = append(kept, *c.Device)
		default:
			c.feed.counted = slices.DeleteFunc(c.feed.counted, func(position int) bool { return position == c.position })
		}
	}
	return kept
}

// Caveats is what a run with these sensors would lack, and would warn of.
func (s *Sensors) Caveats() ([]journal.Absent, notice.List) { return s.absent, s.notes }

// Missing has the cause of each thing that Caveats says would be absent.
func (s *Sensors) Missing() []error { return s.missing }

// prepare lets each source try the devices that count, and no others.
func (s *Sensors) prepare(ctx context.Context) {
	for _, f := range s.feeds {
		if p, ok := f.source.(sensor.Preparer); ok {
			s.notes = append(s.notes, p.Prepare(ctx, f.counted)...)
		}
	}
	for _, d := range s.Devices() {
		if d.Scope == sensor.Module {
			s.notes.Add(notice.ModuleScope, "The energy of %s is that of its whole module: the GPU, its CPU and their memory.", d.Label())
		}
	}
}

// opening is what a journal must say of the sensors before any reading.
func (s *Sensors) opening() (records []journal.Record) {
	for _, a := range s.absent {
		records = append(records, journal.Record{Absent: &a})
	}
	for _, n := range s.notes {
		records = append(records, journal.Record{Note: &n})
	}
	for _, d := range s.Devices() {
		records = append(records, journal.Record{Device: &d})
	}
	return records
}

// Close releases the sources. A meter closes the sensors that it was started with.
func (s *Sensors) Close() {
	for _, f := range s.feeds {
		_ = f.source.Close() // its readings are in; a failure here changes none
	}
	s.feeds = nil
}
