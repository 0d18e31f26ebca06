package draw

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// The readings that are held at once, over all devices and for each. They bound
// memory, whatever the length of the run.
const (
	heldReadings             = 400_000
	leastPiece, largestPiece = 4_000, 50_000
)

// scanned is what is kept of one device's rows.
type scanned struct {
	energy.Outcome
	power stats.Sample // in the window
	stateSums
	busyBefore bool // it was at work during the baseline
}

// PieceOf is how many of each device's readings a stream over the log may hold.
func PieceOf(log *journal.Sensed) int {
	return min(max(heldReadings/max(len(log.Devices), 1), leastPiece), largestPiece)
}

// Stream measures every device by the plan, and shows each reading to also.
func Stream(log *journal.Sensed, plan energy.Plan, also func(journal.Reading)) ([]energy.Outcome, error) {
	devices := log.Devices
	plan.Piece = PieceOf(log)
	streams := make([]*energy.Stream, len(devices))
	outcomes := make([]energy.Outcome, len(devices))
	for i, d := range devices {
		streams[i] = energy.NewStream(TraitsOf(d), plan)
	}
	err := log.Readings.Each(func(r journal.Reading) error {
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
func (m *measuring) scan() error {
	plan := energy.Plan{Window: m.plan.Window, Cut: m.plan.Cut, Abuts: m.log.Header.Facts.PassingTraffic, Work: m.plan.Work, Marks: m.plan.Marks, Quiet: m.restLooks()}
	b := m.log.Baseline
	if b != nil {
		plan.Baseline = &energy.Window{From: b.From, To: b.To}
	}
	m.scanned = make([]scanned, len(m.log.Devices))
	outcomes, err := Stream(m.log, plan, func(r journal.Reading) {
		if r.Watts != nil && m.inWindow(r.At) && !TraitsOf(m.log.Devices[r.Device]).Impossible(*r.Watts) {
			m.scanned[r.Device].power.Add(*r.Watts)
		}
	})
	if err != nil {
		return err
	}
	m.Outcomes = outcomes[:len(sensor.Counted(m.log.Devices))]
	for i, o := range outcomes {
		m.scanned[i].Outcome = o
	}
	return m.log.States.Each(func(s journal.State) error {
		m.observe(&m.scanned[s.Device].stateSums, s)
		return nil
	})
}
