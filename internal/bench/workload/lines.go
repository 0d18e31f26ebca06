package workload

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/fileio"
)

// parseLines reads a row from each line that split gives.
func parseLines(data []byte, split func([]byte, func([]byte) error) error, parse func(line []byte) (promptRow, error)) (rows []promptRow, err error) {
	err = split(data, func(line []byte) error {
		r, err := parse(line)
		if err == nil && len(r.prompt)+len(r.image)+len(r.images) > 0 {
			rows, err = add(rows, r)
		}
		return err
	})
	return rows, err
}

func eachLine(data []byte, each func(line []byte) error) error {
	for number := 1; len(data) > 0; number++ {
		var line []byte
		line, data = fileio.CutLine(data)
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if err := each(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}

// checkText does not guess at a code page: a wrong guess would change the tokens unseen.
func checkText(data []byte) error {
	for number := 1; len(data) > 0; number++ {
		var line []byte
		line, data = fileio.CutLine(data)
		switch {
		case len(line) > maxLineBytes:
			return fmt.Errorf("line %d: it is over the limit of %d MiB; write one prompt on each line", number, maxLineBytes>>20)
		case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
			return fmt.Errorf("line %d: it is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return nil
}
