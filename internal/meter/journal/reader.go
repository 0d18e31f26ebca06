package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxLineBytes is far above any record; a longer line is damage.
const maxLineBytes = 1 << 20

// ErrNewer is in the refusal of a journal whose format this version does not know.
var ErrNewer = errors.New("use a newer wattmark")

// Read opens the journal in dir, which may still be growing, as it stands now. A
// torn last line is dropped. Other unreadable lines are skipped and counted in
// Damaged. The log's tables stay on disk.
func Read(dir string) (*Log, error) {
	files, err := segmentsIn(dir)
	if err != nil {
		return nil, err
	}
	return read(dir, files)
}

func read(dir string, files segments) (*Log, error) {
	r := reader{log: &Log{}}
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
	log.States = tableOf(files, statePrefix, func(body []byte) (State, bool) {
		var record Record
		if json.Unmarshal(body, &record) != nil || record.State == nil {
			return State{}, false
		}
		return *record.State, record.State.Device >= 0 && record.State.Device < len(log.Devices)
	})
	return log, nil
}

func tableOf[Row any](files segments, prefix string, decode func([]byte) (Row, bool)) Table[Row] {
	return func(each func(Row) error) error {
		return files.scan(func(line []byte) error {
			if !hasPrefix(line[min(len(line), sumDigits+1):], prefix) {
				return nil
			}
			if body, ok := bodyOf(line); ok {
				if row, ok := decode(body); ok {
					return each(row)
				}
			}
			return nil
		})
	}
}

type reader struct {
	log            *Log
	afterDamage    bool // the line before was unreadable
	openingDamaged bool
	strayReading   bool
}

func (r *reader) line(line []byte) error {
	body, ok := bodyOf(line)
	switch {
	case !ok || hasPrefix(body, statePrefix):
	case hasPrefix(body, readingPrefix):
		var reading Reading
		reading, ok = decodeReading(body)
		if ok {
			r.strayReading = r.strayReading || reading.Device < 0 || reading.Device >= len(r.log.Devices)
			r.log.LastReading = max(r.log.LastReading, reading.At)
		}
	default:
		if request, usual := decodeRequest(body); usual {
			r.log.appendRequest(request)
			break
		}
		var record Record
		ok = json.Unmarshal(body, &record) == nil
		if ok {
			r.openingDamaged = r.openingDamaged || r.afterDamage && record.Device != nil
			r.log.Append(record)
		}
	}
	r.afterDamage = !ok
	if !ok {
		r.log.Damaged++
	}
	return nil
}

// segments is a journal's files, each with the size that it had when first seen, so
// that every scan of a growing journal sees the same records.
type segments []segment

type segment struct {
	path string
	size int64
	tail []byte // what follows, and only its writer has
}

func segmentsIn(dir string) (found segments, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentSuffix) {
			path := filepath.Join(dir, entry.Name())
			info, err := os.Stat(path)
			if err != nil {
				return nil, err
			}
			found = append(found, segment{path: path, size: info.Size()})
		}
	}
	return found, nil
}

func (all segments) scan(each func(line []byte) error) error {
	for _, s := range all {
		if err := s.scan(each); err != nil {
			return err
		}
	}
	return nil
}

func (s segment) scan(each func(line []byte) error) error {
	var text io.Reader = bytes.NewReader(s.tail)
	if s.size > 0 {
		file, err := os.Open(s.path)
		if errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s went while it was being read; if its run has just finished, give the command again", s.path)
		}
		if err != nil {
			return err
		}
		defer file.Close()
		text = io.MultiReader(io.LimitReader(file, s.size), text)
	}
	lines := bufio.NewReaderSize(text, int(min(s.size+int64(len(s.tail))+1, maxLineBytes)))
	for first := true; ; first = false {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			// What follows the last line break is the torn tail. Whole lines that
			// fail their checksum are damage, even at the end.
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case first && hasPrefix(line, formatName):
			if found := strings.TrimSpace(string(line)); found != format {
				return fmt.Errorf("%s is in format %q, and this wattmark reads %s; %w", s.path, found, format, ErrNewer)
			}
		default:
			if err := each(line); err != nil {
				return err
			}
		}
	}
}
