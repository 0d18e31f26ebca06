package report

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file writes tables for programs to read.

// RunSheet finds one of a run's tables by name, so that a wrong name is refused before a run is read.
func RunSheet(table string) (func(*result.Run) Sheet, error) {
	switch table {
	case "requests":
		return func(run *result.Run) Sheet { return SheetOfRows(store.RequestRows(run)) }, nil
	case "power":
		return func(run *result.Run) Sheet { return SheetOfRows(store.PowerRows(run)) }, nil
	case "telemetry":
		return func(run *result.Run) Sheet { return SheetOfRows(telemetryRows(run)) }, nil
	}
	return nil, fmt.Errorf("there is no table %q; use requests, power or telemetry, or for a study runs or experiments", table)
}

type telemetryRow struct {
	TimeS  float64 `json:"time_s"`
	Device string  `json:"device"`
	Metric string  `json:"metric"`
	Value  float64 `json:"value"`
	Unit   string  `json:"unit"`
	Basis  string  `json:"basis"`
}

// telemetryRows has a row for each value, since each sensor has its own metrics.
func telemetryRows(run *result.Run) journal.Table[telemetryRow] {
	units := sensor.Units()
	return func(each func(telemetryRow) error) error {
		return run.Log.States.Each(func(s journal.State) error {
			var rows []telemetryRow
			d := run.Log.Devices[s.Device]
			for _, metric := range slices.Sorted(maps.Keys(s.Metrics)) {
				rows = append(rows, telemetryRow{(s.At - run.Origin).Seconds(), d.ID, string(metric), s.Metrics[metric], units[metric], string(d.Basis)})
			}
			return journal.Rows(rows).Each(each)
		})
	}
}

// An Export writes a sheet's columns that match the patterns, or with none its usual ones.
type Export func(w io.Writer, s Sheet, patterns []string) error

// ExportAs returns the export in a format, by name.
func ExportAs(format string) (Export, error) {
	selecting := func(write func(io.Writer, Sheet) error) Export {
		return func(w io.Writer, s Sheet, patterns []string) (err error) {
			if len(patterns) > 0 {
				s, err = s.Select(patterns)
			}
			if err != nil {
				return notice.BadInput{Err: err}
			}
			return write(w, s)
		}
	}
	switch strings.ToLower(format) {
	case "csv":
		return selecting(writeCSV), nil
	case "jsonl":
		return selecting(writeJSONL), nil
	case "markdown", "md":
		return typesetter{markdownTable, func(note string) string { return "\n" + Markdown(note) + "\n" }}.write, nil
	case "latex", "tex":
		return typesetter{latexTable, func(note string) string { return `\par\smallskip{\footnotesize ` + LaTeX(note) + "\\par}\n" }}.write, nil
	}
	return nil, notice.Errorf("%s %q is unknown", runsetting.Format, format).Fix("use csv or jsonl, or for a document markdown or latex")
}

// TidyCSV writes a study's table.
func TidyCSV(w io.Writer, t store.Tidy) error { return writeCSV(w, SheetOf(t)) }

func writeCSV(w io.Writer, s Sheet) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(s.Columns))
	for i, name := range s.Columns {
		cells[i] = CSVText(name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	err := s.Rows.Each(func(row []any) error {
		for i, v := range row {
			cells[i] = csvCell(reflect.ValueOf(v))
		}
		return out.Write(cells)
	})
	out.Flush() // even after an error, so that the output ends with a whole row
	if err != nil {
		return err
	}
	return out.Error()
}

func csvCell(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Invalid: // null
		return ""
	case reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.String:
		return CSVText(v.String())
	default:
		return fmt.Sprint(v.Interface())
	}
}

// writeJSONL keeps the order of the columns, which a map would lose.
func writeJSONL(w io.Writer, s Sheet) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	// put ends a value with another character than the encoder's line break.
	put := func(v any, end byte) error {
		if err := encoder.Encode(v); err != nil {
			return err
		}
		line.Bytes()[line.Len()-1] = end
		return nil
	}
	out := bufio.NewWriter(w)
	err := s.Rows.Each(func(row []any) error {
		line.Reset()
		for i, v := range row {
			if err := put(s.Columns[i], ':'); err != nil {
				return err
			}
			if err := put(v, ','); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintf(out, "{%s}\n", bytes.TrimSuffix(line.Bytes(), []byte(",")))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
