package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxLineBytes is far above any record; a longer line is damage.
const maxLineBytes = 1 << 20

// Read loads the journal in dir, which may still be growing. A torn last line is
// dropped. Other unreadable lines are skipped and counted in Damaged.
func Read(dir string) (*Log, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	r := reader{log: &Log{}}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentSuffix) {
			if err := r.segment(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	log := r.log
	// Readings name devices by position, so one lost device would misname the rest.
	if log.Header.Started.IsZero() || r.openingDamaged {
		return nil, fmt.Errorf("the journal in %s lacks its opening records, so nothing can be recovered from it", dir)
	}
	for _, reading := range log.Readings {
		if reading.Device < 0 || reading.Device >= len(log.Devices) {
			return nil, fmt.Errorf("the journal in %s has readings of a device that it does not describe", dir)
		}
	}
	log.Seal()
	return log, nil
}

type reader struct {
	log            *Log
	afterDamage    bool // the line before was unreadable
	openingDamaged bool
}

func (r *reader) segment(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, maxLineBytes)
	for first := true; ; first = false {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			// What follows the last line break is the torn tail. Whole lines that
			// fail their checksum are damage, even at the end.
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case first && bytes.HasPrefix(line, []byte(formatName)):
			if found := string(bytes.TrimSpace(line)); found != format {
				return fmt.Errorf("%s is in format %q, and this wattmark reads %s; use a newer wattmark", path, found, format)
			}
		default:
			r.line(line)
		}
	}
}

func (r *reader) line(line []byte) {
	record, ok := decode(line)
	if ok {
		r.openingDamaged = r.openingDamaged || r.afterDamage && record.Device != nil
		r.log.Append(record)
	} else {
		r.log.Damaged++
	}
	r.afterDamage = !ok
}
