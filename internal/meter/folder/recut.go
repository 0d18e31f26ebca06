package folder

import (
	"cmp"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// Recut makes a result of one of the benchmarks that a finished run held. It has all of the run's
// readings and requests, which say what went on beside its window.
func Recut(whole *runlog.Log, part journal.Benchmark, o Options) (*result.Result, error) {
	header := whole.Header
	header.Facts.RequestLog = &journal.RequestLog{Tool: header.Facts.RequestLog.Tool}
	run, err := Start(header, nil, o)
	if err != nil {
		return nil, err
	}
	if err := run.replay(whole); err != nil {
		run.Discard()
		return nil, err
	}
	run.Record(journal.Record{Window: &part.Window})
	return run.Finish(*cmp.Or(whole.End, &journal.End{Status: journal.Interrupted}))
}

// replay records what a log of sensors and logged requests can hold, but for its header, window and end.
func (r *Run) replay(log *runlog.Log) error {
	var records []journal.Record
	for _, d := range log.Devices {
		records = append(records, journal.Record{Device: &d})
	}
	for _, a := range log.Absent {
		records = append(records, journal.Record{Absent: &a})
	}
	for _, f := range log.Faults {
		records = append(records, journal.Record{Fault: &f})
	}
	for _, o := range log.Outages {
		records = append(records, journal.Record{Outage: &o})
	}
	for _, p := range log.Pauses {
		records = append(records, journal.Record{Pause: &p})
	}
	for _, i := range log.Idle {
		records = append(records, journal.Record{Idle: &i})
	}
	for _, n := range log.Notes {
		records = append(records, journal.Record{Note: &n})
	}
	if log.Baseline != nil {
		records = append(records, journal.Record{Baseline: log.Baseline})
	}
	for _, record := range records {
		r.Record(record)
	}

	rows := 0
	copyRow := func(record journal.Record) error {
		const flushRows = 1 << 15
		r.Record(record)
		rows++
		if rows%flushRows != 0 {
			return nil
		}
		return r.Flush()
	}
	for _, table := range []*runlog.Requests{&log.Requests, &log.Unmeasured} {
		for _, request := range table.All() {
			if err := copyRow(journal.Record{Request: &request}); err != nil {
				return err
			}
		}
	}
	err := log.Readings.Each(func(row journal.Reading) error { return copyRow(journal.Record{Reading: &row}) })
	if err != nil {
		return err
	}
	return log.States.Each(func(row journal.State) error { return copyRow(journal.Record{State: &row}) })
}
