package journal

import (
	"iter"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Table is rows that may be too many to hold. It reads them anew, in order, each
// time that it is called, and stops at an error. The nil Table has no rows.
type Table[Row any] func(each func(Row) error) error

// Each calls each for every row.
func (t Table[Row]) Each(each func(Row) error) error {
	if t == nil {
		return nil
	}
	return t(each)
}

// Rows is a table that is in memory.
func Rows[Row any](rows []Row) Table[Row] {
	return func(each func(Row) error) error {
		for _, row := range rows {
			if err := each(row); err != nil {
				return err
			}
		}
		return nil
	}
}

// Sensed is the part of a journal's content that says what the devices did. Package runlog has the whole.
type Sensed struct {
	Run
	Readings Table[Reading]
	States   Table[State]
}

// SensedOf holds that part of some records in memory.
func SensedOf(records iter.Seq[Record]) *Sensed {
	var run Run
	var readings []Reading
	var states []State
	for r := range records {
		switch {
		case r.Reading != nil:
			readings = append(readings, *r.Reading)
			run.LastReading = max(run.LastReading, r.Reading.At)
		case r.State != nil:
			states = append(states, *r.State)
		default:
			run.Append(r)
		}
	}
	return &Sensed{Run: run, Readings: Rows(readings), States: Rows(states)}
}

// Run is the part of a log that is not a table.
type Run struct {
	Header      Header          `json:"header"`
	Devices     []sensor.Device `json:"devices"`
	Absent      []Absent        `json:"absent"`
	Faults      []Fault         `json:"faults"`
	Outages     []Outage        `json:"outages,omitempty"`
	Pauses      []Span          `json:"pauses,omitempty"`
	Baseline    *Span           `json:"baseline"`
	Idle        []Idle          `json:"idle,omitempty"`
	Window      *Window         `json:"window,omitempty"`
	Replicas    []Replica       `json:"replicas,omitempty"`
	Client      *Client         `json:"client,omitempty"`
	Notes       []notice.Notice `json:"notes"`
	End         *End            `json:"end"`
	LastReading time.Duration   `json:"last_reading"`
	LastServed  time.Duration   `json:"last_served,omitempty"`
	// Damaged counts the entries, other than a torn last one, that were unreadable.
	Damaged int `json:"damaged"`
}

// PausedFor reports whether one pause of wattmark's covers more than a share of a stretch.
func (r *Run) PausedFor(share float64, w energy.Window) bool {
	return slices.ContainsFunc(r.Pauses, func(p Span) bool {
		overlap := min(p.To, w.To) - max(p.From, w.From)
		return overlap.Seconds() > share*w.Seconds()
	})
}

// Append applies one record, other than a request or a row of a Table. A device that is
// described again keeps its place.
func (r *Run) Append(record Record) {
	switch {
	case record.Header != nil:
		r.Header = *record.Header
	case record.Device != nil:
		if i := slices.IndexFunc(r.Devices, func(d sensor.Device) bool { return d.ID == record.Device.ID }); i >= 0 {
			r.Devices[i] = *record.Device
		} else {
			r.Devices = append(r.Devices, *record.Device)
		}
	case record.Idle != nil:
		r.Idle = append(r.Idle, *record.Idle)
	case record.Window != nil:
		r.Window = record.Window
	case record.Absent != nil:
		r.Absent = append(r.Absent, *record.Absent)
	case record.Fault != nil:
		r.Faults = append(r.Faults, *record.Fault)
	case record.Outage != nil:
		r.Outages = append(r.Outages, *record.Outage)
	case record.Pause != nil:
		r.Pauses = append(r.Pauses, *record.Pause)
	case record.Baseline != nil:
		r.Baseline = record.Baseline
	case record.Replica != nil:
		r.Replicas = append(r.Replicas, *record.Replica)
	case record.Client != nil:
		r.Client = record.Client
	case record.Note != nil:
		r.Notes = append(r.Notes, *record.Note)
	case record.End != nil:
		r.End = record.End
	}
}
