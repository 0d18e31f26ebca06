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

type dialect struct {
	separator rune
	split     func(string) []string // set if each whole row sits in the first cell
	spaced    bool                  // split parts cells at spaces
	timeLines bool                  // a line with only a time gives that of the rows below it
	keys      []string              // set for JSON lines
}

func (d dialect) rows(source *limiter) *rowReader {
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

// findDialect takes the first under which most rows hold values. The comma comes
// late, since it may be a decimal mark.
func findDialect(head []byte, sample sampler) (dialect, []Row, error) {
	start := bytes.TrimSpace(head)
	if len(start) == 0 {
		return dialect{}, nil, errors.New("it is empty; check that the program that wrote it ran")
	}
	if start[0] == '[' && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte("{")) {
		return dialect{}, nil, errors.New("it is one JSON array; give an object on each line, as jq -c '.[]' writes them")
	}
	plain := []dialect{{separator: '\t'}, {separator: ';'}, {separator: '|'}, {separator: ','}}
	if start[0] != '{' && bytes.Contains(start, []byte(`"`)) {
		// What a quoted cell holds may look like rows of another dialect, under which its quotes are astray.
		for _, d := range plain {
			if !quotesFit(head, d.separator) {
				continue
			}
			d, rows, err := refine(d, sample)
			records, all := countRecords(rows)
			if err == nil && records > 0 && 2*records >= all {
				return d, rows, nil
			}
		}
	}
	if start[0] == '{' || bytes.Contains(start, []byte("}\n{")) {
		d := dialect{keys: jsonKeys(head)}
		rows, err := sample(d)
		return d, rows, err
	}
	// A spreadsheet that expected semicolons puts a row with commas in one cell.
	atCommas := func(cell string) []string { return strings.Split(cell, ",") }
	var best dialect
	var bestRows []Row
	var malformed error
	most := 0
	for _, d := range append(plain, dialect{separator: ';', split: atCommas}, dialect{separator: '\t', split: strings.Fields, spaced: true}) {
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

// refine samples a dialect, or the form of it that the rows call for.
func refine(d dialect, sample sampler) (dialect, []Row, error) {
	rows, err := sample(d)
	if err == nil && hasTimeLines(rows) {
		d.timeLines = true
		rows, err = sample(d)
	}
	if err != nil || !d.spaced {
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
