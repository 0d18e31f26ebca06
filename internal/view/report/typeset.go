package report

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file writes tables for people to read, in a paper or a pull request.

// mostTypeset bounds the rows, which are held in memory.
const mostTypeset = 10_000

// A typesetter writes a table, and the note under it, in one markup language.
type typesetter struct {
	table func(rows [][]string, isText func(column int) bool) string
	note  func(text string) string
}

func (t typesetter) write(w io.Writer, s Sheet, patterns []string) error {
	if _, err := s.Select(patterns); err != nil {
		return notice.BadInput{Err: err}
	}
	held, err := hold(s)
	if err != nil {
		return err
	}
	names, note := held.choose(patterns)
	rows := make([][]string, 1+len(held.rows))
	for _, name := range names {
		rows[0] = append(rows[0], held.heading(name))
		for i := range held.rows {
			rows[i+1] = append(rows[i+1], held.cell(i, name))
		}
	}
	text := t.table(rows, func(column int) bool { return held.isText(names[column]) })
	if note != "" {
		text += t.note(note)
	}
	_, err = io.WriteString(w, text)
	return err
}

// A heldSheet has its rows in memory.
type heldSheet struct {
	Sheet
	rows [][]any
}

func hold(s Sheet) (heldSheet, error) {
	held := heldSheet{Sheet: s}
	err := s.Rows.Each(func(row []any) error {
		if len(held.rows) == mostTypeset {
			tooLong := notice.Errorf("the table has over %s rows, which is too many for a document", FormatCount(mostTypeset))
			return notice.BadInput{Err: tooLong.Fix("export it as csv or jsonl")}
		}
		held.rows = append(held.rows, slices.Clone(row))
		return nil
	})
	return held, err
}

// value is nil in a column that the sheet lacks.
func (s heldSheet) value(row int, name string) any {
	at := slices.Index(s.Columns, name)
	if at < 0 {
		return nil
	}
	return s.rows[row][at]
}

// distinct lists a column's values that are not null.
func (s heldSheet) distinct(name string) (values []any) {
	for i := range s.rows {
		v := s.value(i, name)
		if v != nil && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}

func (s heldSheet) isText(name string) bool {
	return slices.ContainsFunc(s.distinct(name), func(v any) bool { return reflect.TypeOf(v).Kind() == reflect.String })
}

// usual is the columns of a study's tables that fit a page, or all those of any other table.
func (s heldSheet) usual() []string {
	if !slices.Contains(s.Columns, "j_per_output_token") {
		return s.Columns
	}
	tail := "latency_p99_ms"
	if s.matching([]string{"slo_*_ms"}) != nil {
		tail = "slo_*_ms"
	}
	work := []string{"j_per_output_token", "wall_j_per_output_token", "output_tokens_per_second"}
	if s.distinct("j_per_output_token") == nil {
		work = []string{"j_per_output_token", "j_per_request", "total_j", "seconds"}
	}
	scores := []string{"accuracy", "agreement", "j_per_correct_answer", "score_*"}
	return slices.Concat([]string{"name", "cycle"}, work, []string{tail, "goodput_per_second"}, scores, []string{"*_tokens_per_request"})
}

// choose gives the columns to show. What a figure cannot be quoted without is never left out: it
// is in the note if all the rows share it, and else in a column.
func (s heldSheet) choose(patterns []string) (names []string, note string) {
	asked := len(patterns) > 0
	if !asked {
		patterns = s.usual()
	}
	for _, at := range s.matching(patterns) {
		name := s.Columns[at]
		if !s.isEnd(name) && (asked || s.distinct(name) != nil) {
			names = append(names, name)
		}
	}
	var facts []string
	for _, name := range []string{"basis", "scope", "hardware", "runs", "remarks"} {
		values := s.distinct(name)
		switch {
		case values == nil || slices.Contains(names, name):
		case len(values) == 1 && name != "remarks":
			facts = append(facts, fmt.Sprintf("%s: %v.", s.heading(name), values[0]))
		default:
			names = append(names, name)
		}
	}
	hasInterval := func(name string) bool { return slices.Contains(s.Columns, name+lowSuffix) }
	if slices.ContainsFunc(names, hasInterval) {
		facts = append(facts, "In brackets are 95 % intervals.")
	}
	if s.UnequalWork {
		facts = append(facts, "The rows did unequal work: their requests differ in tokens in or out.")
	}
	return names, strings.Join(facts, " ")
}

func (s heldSheet) heading(name string) string {
	judgedAt := "SLO"
	percentiles := s.distinct("slo_percentile")
	if len(percentiles) == 1 {
		judgedAt = fmt.Sprintf("p%.6g", percentiles[0])
	}
	headings := map[string]string{
		"name": "Experiment", "cycle": "Cycle", "rank": "Rank", "runs": "Runs", "remarks": "Remarks", "engine": "Engine", "model": "Model",
		"basis": "Energy", "scope": "Counted", "hardware": "Hardware", "seconds": "Seconds", "mean_w": "Mean W", "idle_w": "Idle W",
		"j_per_output_token": "J/output token", "j_per_token": "J/token", "j_per_request": "J/request", "total_j": "Total J",
		"above_idle_j": "J above idle", "above_idle_j_per_output_token": "J/output token above idle",
		"wall_j": "J at the wall", "wall_j_per_output_token": "J/output token at the wall",
		"output_tokens_per_second": "Tokens/s", "requests_per_second": "Requests/s", "goodput_per_second": "Goodput/s",
		"slo_ttft_ms": judgedAt + " TTFT (ms)", "slo_tpot_ms": judgedAt + " TPOT (ms)",
		"input_tokens_per_request": "Tokens in", "output_tokens_per_request": "Tokens out", "cached_share": "Cached share",
		"accuracy": "Accuracy", "agreement": "Agreement", "j_per_correct_answer": "J/correct answer",
	}
	for prefix, time := range map[string]string{"latency": "latency", "ttft": "TTFT", "itl": "ITL"} {
		for _, percentile := range []string{"p50", "p90", "p99"} {
			headings[prefix+"_"+percentile+"_ms"] = percentile + " " + time + " (ms)"
		}
	}
	return cmp.Or(headings[name], name)
}

// cell shows a figure with its interval. Any other number may be a setting or an instant, and keeps more digits.
func (s heldSheet) cell(row int, name string) string {
	v := s.value(row, name)
	number, isNumber := v.(float64)
	low, hasInterval := s.value(row, name+lowSuffix).(float64)
	high, _ := s.value(row, name+highSuffix).(float64)
	switch {
	case v == nil && s.isText(name):
		return ""
	case v == nil:
		return "–"
	case !isNumber:
		return fmt.Sprint(v)
	case strings.HasSuffix(name, "_tokens_per_request"): // the window's edges blur its further digits
		return strings.TrimSuffix(FormatFixed(number, 1), ".0")
	case !hasInterval:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', decimalsFor(number, 5), 64), 64) // it was just written
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	case low == high:
		return FormatNumber(number)
	}
	value, interval := FormatEstimate(energy.Estimate{Value: number, Low: low, High: high})
	return value + " (" + interval + ")"
}
