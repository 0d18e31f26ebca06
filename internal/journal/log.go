package journal

import (
	"cmp"
	"slices"

	"github.com/wattmark/wattmark/internal/sensor"
)

// Log is a journal's content, in memory.
type Log struct {
	Run
	Readings   []Reading
	Requests   []Request // the measured ones
	Unmeasured []Request

	inFlight map[requestKey]int // where the record that awaits its end is
}

// Run is the part of a log that is not a table.
type Run struct {
	Header   Header          `json:"header"`
	Devices  []sensor.Device `json:"devices"`
	Absent   []Absent        `json:"absent"`
	Faults   []Fault         `json:"faults"`
	Baseline *Span           `json:"baseline"`
	Notes    []Note          `json:"notes"`
	End      *End            `json:"end"`
	// Damaged counts the entries, other than a torn last one, that were unreadable.
	Damaged int `json:"damaged"`
}

type requestKey struct {
	phase Phase
	id    int
}

// Append applies one record.
func (l *Log) Append(r Record) {
	switch {
	case r.Reading != nil:
		l.Readings = append(l.Readings, *r.Reading)
	case r.Request != nil:
		l.appendRequest(*r.Request)
	case r.Header != nil:
		l.Header = *r.Header
	case r.Device != nil:
		l.Devices = append(l.Devices, *r.Device)
	case r.Absent != nil:
		l.Absent = append(l.Absent, *r.Absent)
	case r.Fault != nil:
		l.Faults = append(l.Faults, *r.Fault)
	case r.Baseline != nil:
		l.Baseline = r.Baseline
	case r.Note != nil:
		l.Notes = append(l.Notes, *r.Note)
	case r.End != nil:
		l.End = r.End
	}
}

func (l *Log) appendRequest(r Request) {
	table := &l.Unmeasured
	if r.Phase == Measured {
		table = &l.Requests
	}
	key := requestKey{r.Phase, r.ID}
	if i, ok := l.inFlight[key]; ok {
		(*table)[i] = r
		delete(l.inFlight, key)
		return
	}
	if r.End == nil {
		if l.inFlight == nil {
			l.inFlight = map[requestKey]int{}
		}
		l.inFlight[key] = len(*table)
	}
	*table = append(*table, r)
}

// Seal ends the appending: it orders the requests, and marks those that never ended.
func (l *Log) Seal() {
	l.inFlight = nil
	for _, table := range [][]Request{l.Requests, l.Unmeasured} {
		for i := range table {
			table[i].CutOff = table[i].CutOff || table[i].End == nil
		}
		slices.SortFunc(table, func(a, b Request) int {
			return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.ID, b.ID))
		})
	}
}
