package journalfile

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

// ErrNewer is in the refusal of a journal whose format this version does not know.
var ErrNewer = errors.New("use a newer wattmark")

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
			found := strings.TrimSpace(string(line))
			if found != format {
				return fmt.Errorf("%s is in format %q, and this wattmark reads %s; %w", s.path, found, format, ErrNewer)
			}
		default:
			if err := each(line); err != nil {
				return err
			}
		}
	}
}
