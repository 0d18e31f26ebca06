package workload

import (
	"bytes"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// parseTraceTable reads a table such as Azure's.
func parseTraceTable(path string, text []byte) (entries []entry, err error) {
	s, err := table.New(path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	when, err := s.Find("timestamp time arrival arrival_time arrived_at start")
	if err != nil {
		return nil, err
	}
	input, err := s.Find("context_tokens input_tokens input_length prompt_tokens request_tokens num_prefill_tokens")
	if err != nil {
		return nil, err
	}
	output, err := s.Find("generated_tokens output_tokens output_length completion_tokens response_tokens num_decode_tokens")
	if err != nil {
		return nil, err
	}
	if min(when.At, input.At, output.At) < 0 {
		return nil, fmt.Errorf("%s: a trace's table needs the columns TIMESTAMP, ContextTokens and GeneratedTokens (or time_s, input_tokens and output_tokens), and it has %.40q", path, s.Header[:min(len(s.Header), 12)])
	}
	clock, err := s.Clock(-1, when.At, when.Unit, table.Locale{Zone: time.UTC})
	if err != nil {
		return nil, err
	}
	if clock.Assumed {
		return nil, fmt.Errorf("%s: the column %s has no unit; rename it time_s or time_ms", path, notice.Quote(when.Title))
	}
	marks := [2]table.Mark{s.CountMark(input.At, 0), s.CountMark(output.At, 0)}
	err = s.EachRecord(func(row table.Row) error {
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
			lengths[i] = max(n, 1) // no server takes or gives less
		}
		entries, err = addEntry(entries, entry{at: at, timed: true, input: lengths[0], output: lengths[1]})
		if err != nil {
			return s.At(row.Line, "%w", err)
		}
		return nil
	})
	return entries, err
}
