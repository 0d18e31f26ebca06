// Package runlog is a journal's whole content: what was sensed, and the requests and the servers'
// counts beside it.
package runlog

import (
	"iter"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Log is a journal's content.
type Log struct {
	journal.Sensed
	Served     journal.Table[journal.Served]
	Requests   Requests // the measured ones
	Unmeasured Requests

	inFlight map[requestKey]journal.Request // those that await their end
}

// Of is the sealed log of a run that is not stored. It goes through the records twice.
func Of(records iter.Seq[journal.Record]) *Log {
	log := &Log{Sensed: *journal.SensedOf(records)}
	var served []journal.Served
	for r := range records {
		switch {
		case r.Request != nil:
			log.AppendRequest(*r.Request)
		case r.Served != nil:
			served = append(served, *r.Served)
			log.LastServed = max(log.LastServed, r.Served.To)
		}
	}
	log.Served = journal.Rows(served)
	log.Seal()
	return log
}

// Append applies one record, other than a row of a Table.
func (l *Log) Append(r journal.Record) {
	if r.Request != nil {
		l.AppendRequest(*r.Request)
		return
	}
	l.Run.Append(r)
}

type requestKey struct {
	phase journal.Phase
	id    int
}

// AppendRequest is Append for a request, without the allocation that a Record costs.
func (l *Log) AppendRequest(r journal.Request) {
	key := requestKey{r.Phase, r.ID}
	if r.End != nil {
		delete(l.inFlight, key)
		l.tableOf(r).Add(r)
		return
	}
	if l.inFlight == nil {
		l.inFlight = map[requestKey]journal.Request{}
	}
	l.inFlight[key] = r
}

func (l *Log) tableOf(r journal.Request) *Requests {
	if r.Phase == journal.Measured {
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
