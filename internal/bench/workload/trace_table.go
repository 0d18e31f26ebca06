package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/table"
)

// readTable reads one such as Azure's or BurstGPT's.
func (r *traceReader) readTable(text []byte) error {
	path := r.path
	s, err := table.New(path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	when, err := s.Find("timestamp time arrival arrival_time arrived_at start")
	if err != nil {
		return err
	}
	input, err := s.Find("context_tokens input_tokens input_length prompt_tokens request_tokens num_prefill_tokens")
	if err != nil {
		return err
	}
	output, err := s.Find("generated_tokens output_tokens output_length completion_tokens response_tokens num_decode_tokens")
	if err != nil {
		return err
	}
	if min(when.At, input.At, output.At) < 0 {
		return fmt.Errorf("%s: a trace's table needs the columns TIMESTAMP, ContextTokens and GeneratedTokens (or time_s, input_tokens and output_tokens), and it has %.40q", path, s.Header[:min(len(s.Header), 12)])
	}
	session, err := s.Find("session_id")
	if err != nil {
		return err
	}
	unit := cmp.Or(when.Unit, r.TimeUnit)
	isBurstGPTs := r.Format == BurstGPTTrace || isNamed(input.Title, "request_tokens") && isNamed(output.Title, "response_tokens")
	if isBurstGPTs {
		unit = cmp.Or(unit, "s")
	}
	clock, err := s.Clock(-1, when.At, unit, table.Locale{Zone: time.UTC})
	if err != nil {
		return err
	}
	if clock.Assumed {
		return notice.Errorf("%s: the column %s has no unit", path, notice.Quote(when.Title)).
			Fix("rename it time_s or time_ms").Fix("give %s", runsetting.TimeUnit)
	}
	marks := [2]table.Mark{s.CountMark(input.At, 0), s.CountMark(output.At, 0)}
	// Such tables have millions of rows, and growing to those would take three times the memory.
	const shortestRow = len("0,1,1\n")
	r.entries = make([]entry, 0, min(bytes.Count(text, []byte("\n")), len(text)/shortestRow, maxPrompts))
	return s.EachRecord(func(row table.Row) error {
		at, err := clock.Read(row)
		if err != nil {
			return s.At(row.Line, "%s is not a time like those above it; correct or remove the line", notice.Quote(row.Cell(when.At)))
		}
		var lengths [2]int
		for i, column := range [2]table.Field{input, output} {
			n, ok := marks[i].Count(row.Cell(column.At), maxLength)
			if !ok {
				return s.At(row.Line, "%s is not a number of tokens; write a whole number up to %d under %s", notice.Quote(row.Cell(column.At)), maxLength, notice.Quote(column.Title))
			}
			lengths[i] = n
		}
		if isBurstGPTs && lengths[1] == 0 { // which is how it marks a failure
			r.failed++
			return nil
		}
		// No server takes or gives less than a token.
		err = r.add(entry{at: at, timed: true, input: max(lengths[0], 1), output: max(lengths[1], 1), chain: row.Cell(session.At)})
		if err != nil {
			return s.At(row.Line, "%w", err)
		}
		return nil
	})
}
