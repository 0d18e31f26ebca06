package report

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/result"
)

// An Exporter prints one table of a run.
type Exporter func(w io.Writer, run *result.Run) error

// NewExporter returns the exporter for a table in a format, both by name.
func NewExporter(table, format string) (Exporter, error) {
	format = strings.ToLower(format)
	if format != "csv" && format != "jsonl" {
		return nil, fmt.Errorf("--format %q is unknown; use csv or jsonl", format)
	}
	switch table {
	case "requests":
		return func(w io.Writer, run *result.Run) error { return export(w, format, run.RequestRows()) }, nil
	case "power":
		return func(w io.Writer, run *result.Run) error { return export(w, format, run.PowerRows()) }, nil
	}
	return nil, fmt.Errorf("there is no table %q; use requests or power", table)
}

func export[Row any](w io.Writer, format string, rows iter.Seq[Row]) error {
	if format == "csv" {
		return exportCSV(w, rows)
	}
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// exportCSV takes its columns from Row's JSON names, so the formats cannot differ.
func exportCSV[Row any](w io.Writer, rows iter.Seq[Row]) error {
	out := csv.NewWriter(w)
	var cells []string
	for field := range reflect.TypeFor[Row]().Fields() {
		cells = append(cells, field.Tag.Get("json"))
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for row := range rows {
		value := reflect.ValueOf(row)
		for i := range cells {
			cells[i] = cell(reflect.Indirect(value.Field(i)))
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func cell(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Invalid: // null
		return ""
	case reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.String:
		// A spreadsheet would run text that begins like a formula.
		text := Printable(v.String())
		if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
			return "'" + text
		}
		return text
	default:
		return fmt.Sprint(v.Interface())
	}
}
