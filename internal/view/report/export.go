package report

import (
	"bufio"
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

// An Exporter prints one table of a run.
type Exporter func(w io.Writer, run *result.Run) error

// CheckFormat refuses a format in which no table is written.
func CheckFormat(format string) error {
	format = strings.ToLower(format)
	if format != "csv" && format != "jsonl" {
		return notice.Errorf("%s %q is unknown", runsetting.Format, format).Fix("use csv or jsonl")
	}
	return nil
}

// NewExporter returns the exporter for a table in a format, both by name.
func NewExporter(table, format string) (Exporter, error) {
	if err := CheckFormat(format); err != nil {
		return nil, err
	}
	format = strings.ToLower(format)
	switch table {
	case "requests":
		return func(w io.Writer, run *result.Run) error { return export(w, format, store.RequestRows(run)) }, nil
	case "power":
		return func(w io.Writer, run *result.Run) error { return export(w, format, store.PowerRows(run)) }, nil
	case "telemetry":
		return func(w io.Writer, run *result.Run) error { return export(w, format, telemetryRows(run)) }, nil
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

func export[Row any](w io.Writer, format string, rows journal.Table[Row]) error {
	if format == "csv" {
		return exportCSV(w, rows)
	}
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	if err := rows.Each(func(row Row) error { return encoder.Encode(row) }); err != nil {
		return err
	}
	return buffered.Flush()
}

// exportCSV takes its columns from Row's JSON names, so the formats cannot differ.
func exportCSV[Row any](w io.Writer, rows journal.Table[Row]) error {
	out := csv.NewWriter(w)
	var cells []string
	for field := range reflect.TypeFor[Row]().Fields() {
		cells = append(cells, field.Tag.Get("json"))
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	err := rows.Each(func(row Row) error {
		value := reflect.ValueOf(row)
		for i := range cells {
			cells[i] = cell(reflect.Indirect(value.Field(i)))
		}
		return out.Write(cells)
	})
	out.Flush() // even after an error, so that the output ends with a whole row
	if err != nil {
		return err
	}
	return out.Error()
}

// TidyCSV writes a study's table.
func TidyCSV(w io.Writer, t store.Tidy) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		cells[i] = cell(reflect.ValueOf(c.Name))
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, row := range t.Rows {
		for i, v := range row {
			cells[i] = cell(reflect.ValueOf(v))
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Tidy writes a study's table in a format, by name.
func Tidy(w io.Writer, t store.Tidy, format string) error {
	if strings.EqualFold(format, "csv") {
		return TidyCSV(w, t)
	}
	return export(w, "jsonl", func(each func(map[string]any) error) error {
		for _, values := range t.Rows {
			row := map[string]any{}
			for i, v := range values {
				row[t.Columns[i].Name] = v
			}
			if err := each(row); err != nil {
				return err
			}
		}
		return nil
	})
}

func cell(v reflect.Value) string {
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
