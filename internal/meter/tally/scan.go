package tally

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/stats"
)

// The readings that are held at once, over all devices and for each. They bound
// memory, whatever the length of the run.
const (
	heldReadings             = 400_000
	leastPiece, largestPiece = 4_000, 50_000
)

// A record is what is kept of one device's rows.
type record struct {
	energy.Outcome
	power stats.Sample // in the window
	watch
}

func (t *tally) piece() int {
	return min(max(heldReadings/max(len(t.log.Devices), 1), leastPiece), largestPiece)
}

// stream measures every device by the plan, and shows each reading to also.
func (t *tally) stream(plan energy.Plan, also func(journal.Reading)) ([]energy.Outcome, error) {
	devices := t.log.Devices
	plan.Piece = t.piece()
	streams := make([]*energy.Stream, len(devices))
	outcomes := make([]energy.Outcome, len(devices))
	for i, d := range devices {
		streams[i] = energy.NewStream(d.Traits, plan)
	}
	err := t.log.Readings.Each(func(r journal.Reading) error {
		streams[r.Device].Add(r.Since, r.At, r.Joules, r.Watts)
		also(r)
		return nil
	})
	for i, s := range streams {
		outcomes[i] = s.Close()
		streams[i] = nil
	}
	return outcomes, err
}

// scan reads the log's tables, once each.
func (t *tally) scan() error {
	plan := energy.Plan{Window: t.window, Cut: t.cut, Abuts: t.passingTraffic(), Marks: t.marks()}
	if b := t.log.Baseline; b != nil {
		plan.Baseline = &energy.Window{From: b.From, To: b.To}
	}
	t.records = make([]record, len(t.log.Devices))
	outcomes, err := t.stream(plan, func(r journal.Reading) {
		if r.Watts != nil && t.inWindow(r.At) {
			t.records[r.Device].power.Add(*r.Watts)
		}
	})
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		t.records[i].Outcome = o
	}
	return t.log.States.Each(func(s journal.State) error {
		t.observe(&t.records[s.Device].watch, s)
		return nil
	})
}
