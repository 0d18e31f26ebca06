package journal

import (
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

// Log is a journal's content.
type Log struct {
	Run
	Readings   Table[Reading]
	States     Table[State]
	Served     Table[Served]
	Requests   Requests // the measured ones
	Unmeasured Requests

	inFlight map[requestKey]Request // those that await their end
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

type requestKey struct {
	phase Phase
	id    int
}

// Append applies one record, other than a row of a Table. A device that is
// described again keeps its place.
func (l *Log) Append(r Record) {
	switch {
	case r.Request != nil:
		l.AppendRequest(*r.Request)
	case r.Header != nil:
		l.Header = *r.Header
	case r.Device != nil:
		if i := slices.IndexFunc(l.Devices, func(d sensor.Device) bool { return d.ID == r.Device.ID }); i >= 0 {
			l.Devices[i] = *r.Device
		} else {
			l.Devices = append(l.Devices, *r.Device)
		}
	case r.Idle != nil:
		l.Idle = append(l.Idle, *r.Idle)
	case r.Window != nil:
		l.Window = r.Window
	case r.Absent != nil:
		l.Absent = append(l.Absent, *r.Absent)
	case r.Fault != nil:
		l.Faults = append(l.Faults, *r.Fault)
	case r.Outage != nil:
		l.Outages = append(l.Outages, *r.Outage)
	case r.Pause != nil:
		l.Pauses = append(l.Pauses, *r.Pause)
	case r.Baseline != nil:
		l.Baseline = r.Baseline
	case r.Replica != nil:
		l.Replicas = append(l.Replicas, *r.Replica)
	case r.Client != nil:
		l.Client = r.Client
	case r.Note != nil:
		l.Notes = append(l.Notes, *r.Note)
	case r.End != nil:
		l.End = r.End
	}
}

// AppendRequest is Append for a request, without the allocation that a Record costs.
func (l *Log) AppendRequest(r Request) {
	key := requestKey{r.Phase, r.ID}
	if r.End != nil {
		delete(l.inFlight, key)
		l.tableOf(r).Add(r)
		return
	}
	if l.inFlight == nil {
		l.inFlight = map[requestKey]Request{}
	}
	l.inFlight[key] = r
}

func (l *Log) tableOf(r Request) *Requests {
	if r.Phase == Measured {
		return &l.Requests
	}
	return &l.Unmeasured
}

// Seal ends the appending: it orders the requests, and marks those that never ended.
func (l *Log) Seal() {
	for _, r := range l.inFlight {
		r.CutOff = true
		l.tableOf(r).Add(r)
	}
	l.inFlight = nil
	l.Requests.sort()
	l.Unmeasured.sort()
}
