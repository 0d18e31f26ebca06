package workload

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
)

const (
	maxTitleLines = 50
	maxColumns    = 16384 // a spreadsheet's
	// noSeparator cannot occur in text. In a table of one column a comma is part of the prompt.
	noSeparator = 0
)

var errTooWide = fmt.Errorf("it is over the limit of %d columns; write one prompt on each line", maxColumns)

// header is the row that names a table's columns.
type header struct {
	names     []string
	separator byte
	line      int
	first     bool // no title is above it
	spaced    bool // a space follows a separator, as in prose
	below     []byte
}

// findHeader takes the first line that names a prompt column, split by the
// separator that gives it most cells. If there is none, its names are nil, and the
// error says so if a line had too many cells to tell.
func findHeader(data []byte) (h header, tooWide error) {
	h.first = true
	for h.line = 1; h.line <= maxTitleLines && len(data) > 0; h.line++ {
		var line []byte
		line, data = cutLine(data)
		for _, separator := range []byte{noSeparator, ',', ';', '\t', '|'} {
			names, _, _, err := cutRow(line, separator)
			if errors.Is(err, errTooWide) && tooWide == nil {
				tooWide = fmt.Errorf("line %d: %w", h.line, err)
			}
			if err == nil && len(names) > len(h.names) && len(promptColumns(names)) > 0 {
				h.names = names
				h.separator = separator
				h.below = data
				h.spaced = bytes.Contains(line, []byte{separator, ' '})
			}
		}
		if h.names != nil {
			return h, nil
		}
		h.first = h.first && len(bytes.TrimSpace(line)) == 0
	}
	return h, tooWide
}

// isCertain tells a header from a line of prose, such as "Question, then answer",
// in a file whose name does not say that it is a table.
func (h header) isCertain() bool {
	if len(h.names) == 1 {
		return h.first
	}
	cells, _, _, err := cutRow(bytes.TrimLeft(h.below, "\r\n"), h.separator)
	return err == nil && len(cells) >= len(filled(h.names)) && !h.spaced
}

func parseTable(h header) (records []record, err error) {
	texts := textColumns(h.names)
	source := columnOf(h.names, sourceKey)
	output := outputColumn(h.names)
	for line, data := h.line+1, h.below; len(data) > 0; {
		cells, rest, lines, err := cutRow(data, h.separator)
		if len(cells) == 1 && cells[0] == "```" { // it was pasted from Markdown
			cells = nil
		}
		if err == nil && len(filled(cells)) > 0 && !slices.Equal(cells, h.names) {
			var r record
			r, err = h.record(cells, texts, source, output)
			if err == nil {
				records, err = add(records, r)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		line, data = line+lines, rest
	}
	return records, nil
}

// filled is a row without the empty cells at its end.
func filled(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (h header) record(cells []string, texts map[string]int, source, output int) (r record, err error) {
	switch width := len(filled(h.names)); {
	case len(filled(cells)) > width:
		return r, fmt.Errorf("it has %d cells, and the header %d; put a prompt that holds %q in double quotes", len(filled(cells)), width, h.separator)
	case len(cells) < width:
		return r, fmt.Errorf("it has only %d of the header's %d cells; complete or remove the line, and put a prompt of several lines in double quotes", len(cells), width)
	}
	if source >= 0 {
		r.source = cells[source]
	}
	if output >= 0 {
		r.output, err = parseOutput(h.names[output], cells[output])
		if err != nil {
			return r, err
		}
	}
	r.prompt = promptFrom(func(key string) string {
		i, named := texts[key]
		if !named {
			return ""
		}
		return cells[i]
	})
	if r.prompt != "" {
		return r, nil
	}
	return r, fmt.Errorf("%q is empty; write the prompt there, or remove the line", h.names[promptColumns(h.names)[0]])
}

// cutRow cuts off one row, and counts its lines. Unlike encoding/csv it allows a
// quote inside a bare cell, as prose has them, yet refuses one that is never closed.
func cutRow(data []byte, separator byte) (cells []string, rest []byte, lines int, err error) {
	data = fileio.TrimMark(data)
	lines = 1
	ends := string([]byte{separator, '\r', '\n'})
	for len(cells) < maxColumns {
		var cell string
		data = bytes.TrimLeft(data, " ")
		isQuoted := bytes.HasPrefix(data, []byte(`"`))
		if isQuoted {
			cell, data, err = cutQuoted(data[1:])
			if err != nil {
				return nil, nil, 0, err
			}
			lines += strings.Count(cell, "\n")
		}
		end := bytes.IndexAny(data, ends)
		if end < 0 {
			end = len(data)
		}
		if isQuoted && len(bytes.TrimSpace(data[:end])) > 0 {
			return nil, nil, 0, errors.New(`text follows a closing quote; put the whole cell in quotes, and write a quote inside it as ""`)
		}
		cells = append(cells, strings.TrimSpace(cell+string(data[:end])))
		data = data[end:]
		if len(data) == 0 || data[0] != separator {
			_, rest = cutLine(data)
			return cells, rest, lines, nil
		}
		data = data[1:]
	}
	return nil, nil, 0, errTooWide
}

// cutQuoted gives every line break as LF, so that a prompt is the same on every system.
func cutQuoted(data []byte) (cell string, rest []byte, err error) {
	for end := 0; ; end += 2 {
		i := bytes.IndexByte(data[end:], '"')
		end += i
		if i < 0 || end > maxLineBytes {
			return "", nil, fmt.Errorf(`a quote is not closed within %d MiB; close it, and write a quote inside a cell as ""`, maxLineBytes>>20)
		}
		rest = data[end+1:]
		if !bytes.HasPrefix(rest, []byte(`"`)) {
			cell = strings.ReplaceAll(strings.ReplaceAll(string(data[:end]), "\r\n", "\n"), "\r", "\n")
			return strings.ReplaceAll(cell, `""`, `"`), rest, nil
		}
	}
}
