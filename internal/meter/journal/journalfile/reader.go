package journalfile

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
)

// Read opens the journal in dir, which may still be growing, as it stands now. A
// torn last line is dropped. Other unreadable lines are skipped and counted in
// Damaged. The log's tables stay on disk.
func Read(dir string) (*runlog.Log, error) {
	files, err := segmentsIn(dir)
	if err != nil {
		return nil, err
	}
	return read(dir, files)
}

func read(dir string, files segments) (*runlog.Log, error) {
	r := reader{log: &runlog.Log{}}
	if err := files.scan(r.line); err != nil {
		return nil, err
	}
	log := r.log
	// Readings name devices by position, so one lost device would misname the rest.
	if log.Header.Started.IsZero() || r.openingDamaged {
		return nil, fmt.Errorf("the journal in %s lacks its opening records, so nothing can be recovered from it", dir)
	}
	if r.strayReading {
		return nil, fmt.Errorf("the journal in %s has readings of a device that it does not describe", dir)
	}
	log.Seal()
	log.Readings = tableOf(files, readingPrefix, decodeReading)
	log.States = tableOf(files, statePrefix, func(body []byte) (journal.State, bool) {
		record, ok := decodeRecord(body)
		if !ok || record.State == nil {
			return journal.State{}, false
		}
		return *record.State, r.describes(record.State.Device)
	})
	if log.LastServed > 0 { // to look for none would cost a pass over the files
		log.Served = tableOf(files, servedPrefix, decodeServed)
	}
	return log, nil
}

func decodeServed(body []byte) (journal.Served, bool) {
	record, ok := decodeRecord(body)
	if !ok || record.Served == nil {
		return journal.Served{}, false
	}
	return *record.Served, true
}

func tableOf[Row any](files segments, prefix string, decode func([]byte) (Row, bool)) journal.Table[Row] {
	return func(each func(Row) error) error {
		return files.scan(func(line []byte) error {
			if !hasPrefix(line[min(len(line), sumDigits+1):], prefix) {
				return nil
			}
			body, ok := bodyOf(line)
			if !ok {
				return nil
			}
			row, ok := decode(body)
			if !ok {
				return nil
			}
			return each(row)
		})
	}
}

type reader struct {
	log            *runlog.Log
	afterDamage    bool // the line before was unreadable
	openingDamaged bool
	strayReading   bool
}

func (r *reader) line(line []byte) error {
	body, ok := bodyOf(line)
	if ok {
		ok = r.apply(body)
	}
	r.afterDamage = !ok
	if !ok {
		r.log.Damaged++
	}
	return nil
}

// apply adds a line's record to the log, and reports whether it could be read. The rows of
// its tables stay on disk.
func (r *reader) apply(body []byte) bool {
	switch {
	case hasPrefix(body, statePrefix):
		return true
	case hasPrefix(body, servedPrefix):
		served, ok := decodeServed(body)
		r.log.LastServed = max(r.log.LastServed, served.To)
		return ok
	case hasPrefix(body, readingPrefix):
		reading, ok := decodeReading(body)
		if ok {
			r.strayReading = r.strayReading || !r.describes(reading.Device)
			r.log.LastReading = max(r.log.LastReading, reading.At)
		}
		return ok
	case hasPrefix(body, requestPrefix):
		request, ok := decodeRequest(body)
		if ok {
			r.log.AppendRequest(request)
		}
		return ok
	}
	record, ok := decodeRecord(body)
	if ok {
		r.openingDamaged = r.openingDamaged || r.afterDamage && record.Device != nil
		r.log.Append(record)
	}
	return ok
}

func (r *reader) describes(device int) bool { return device >= 0 && device < len(r.log.Devices) }
