package table

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// This file works out how a file's rows are written.

// judgedRows is how many of a file's first rows decide its dialect.
const judgedRows = 500

// separators has the comma last, since it may be a decimal mark.
var separators = []rune{'\t', ';', '|', ','}

type dialect struct {
	separator rune
	split     func(line string) []string // set if spaces part the cells
	timeLines bool                       // a line with only a time gives that of the rows below it
	keys      []string                   // set for JSON lines
	prose     bool                       // its cells are text, so a stray quote would change them
}

func (d dialect) spaced() bool { return d.split != nil }

func (d dialect) rows(text io.Reader) *rowReader {
	source := &limiter{reader: text, limits: numberLimits}
	if d.prose {
		source.limits = proseLimits
	}
	if d.keys != nil {
		return &rowReader{source: source, read: jsonRows(source, d.keys)}
	}
	read := csvRows(source, d)
	if d.timeLines {
		read = underTimeLines(read)
	}
	return &rowReader{source: source, read: read}
}

// A sampler reads a file's first rows in a dialect.
type sampler func(dialect) ([]Row, error)

// findDialect takes the first under which most rows hold values.
func findDialect(head []byte, sample sampler) (dialect, []Row, error) {
	start := bytes.TrimSpace(head)
	switch {
	case len(start) == 0:
		return dialect{}, nil, errors.New("it is empty; check that the program that wrote it ran")
	case start[0] == '[' && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte("{")):
		return dialect{}, nil, errors.New("it is one JSON array; give an object on each line, as jq -c '.[]' writes them")
	}
	if start[0] != '{' {
		d, rows, found := findQuoted(head, sample)
		if found {
			return d, rows, nil
		}
	}
	// A stray line above JSON lines is then named in the error.
	if start[0] == '{' || bytes.Contains(start, []byte("}\n{")) {
		d := dialect{keys: jsonKeys(head)}
		rows, err := sample(d)
		return d, rows, err
	}
	candidates := []dialect{}
	for _, separator := range separators {
		candidates = append(candidates, dialect{separator: separator})
	}
	candidates = append(candidates, dialect{separator: '\t', split: strings.Fields})
	var best dialect
	var bestRows []Row
	var malformed error
	most := 0
	for _, d := range candidates {
		d, rows, err := refine(d, sample)
		if err != nil && d.separator == ',' {
			return d, nil, err
		}
		if err != nil {
			malformed = err
		}
		records, all := countRecords(rows)
		if 2*records > all {
			return d, rows, nil
		}
		if records > 2*most { // in a short file, title rows may be most of them
			best = d
			bestRows = rows
			most = records
		}
	}
	if most == 0 {
		return best, nil, malformed
	}
	return best, bestRows, nil
}

// findQuoted prefers a separator under which a file with quotes is strict CSV. What a quoted
// cell holds may look like rows of another dialect.
func findQuoted(head []byte, sample sampler) (dialect, []Row, bool) {
	if !bytes.Contains(head, []byte(`"`)) {
		return dialect{}, nil, false
	}
	for _, separator := range separators {
		if !quotesFit(head, separator) {
			continue
		}
		d, rows, err := refine(dialect{separator: separator}, sample)
		records, all := countRecords(rows)
		if err == nil && records > 0 && 2*records >= all {
			return d, rows, true
		}
	}
	return dialect{}, nil, false
}

// refine samples a dialect, or the form of it that the rows call for.
func refine(d dialect, sample sampler) (dialect, []Row, error) {
	rows, err := sample(d)
	if err == nil && hasTimeLines(rows) {
		d.timeLines = true
		rows, err = sample(d)
	}
	if err != nil || !d.spaced() {
		return d, rows, err
	}
	header, records := findHeader(rows)
	if len(records) > 0 && header.titles != nil && len(header.titles) != len(records[0].Cells) {
		d.split = splitPhrases
		rows, err = sample(d)
	}
	return d, rows, err
}

func countRecords(rows []Row) (records, all int) {
	rows = withoutRepeatedText(rows[:min(len(rows), judgedRows)])
	for _, row := range rows {
		if holdsValues(row) {
			records++
		}
	}
	return records, len(rows)
}

// quotesFit reports whether the first rows are strict CSV.
func quotesFit(head []byte, separator rune) bool {
	r := newCSVReader(bytes.NewReader(head), separator)
	for range judgedRows {
		if _, err := r.Read(); err != nil {
			return errors.Is(err, io.EOF) || len(head) >= headBytes && r.InputOffset() == int64(len(head))
		}
	}
	return true
}

// holdsValues tells a record from a title or a header.
func holdsValues(row Row) bool {
	values, missing := 0, 0
	for _, cell := range row.Cells {
		if isValue(cell) {
			values++
		} else if cell != "" && Missing(cell) {
			missing++
		}
	}
	return values > 0 && values+missing >= 2
}

func isValue(cell string) bool {
	digits, _ := splitNumber(cell)
	return digits != "" || IsStamp(cell) || minutesAndSeconds.MatchString(cell)
}
