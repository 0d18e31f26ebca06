package requestlog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/compat/benchlog"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/table"
)

// This file reads any table that has a row for each request.

// A tableReader knows where each part of a request is. A column that the log lacks is -1.
type tableReader struct {
	*table.Reader
	titles []string               // as the file has them
	named  map[string]table.Field // by the user, under their meanings
	locale table.Locale
	err    error
	// A time is written as such, or as a length from the start.
	start, firstToken, lastToken, end moment
	input, output, cached             int
	firstTokens                       int
	model, tenant, source, cutOff     int
	outcomes                          []outcomeColumn
	names                             map[string]string  // of models and tenants, each kept once
	marks                             map[int]table.Mark // of the counts
}

type moment struct {
	column int
	clock  *table.Clock
	length bool
}

// fail keeps the first error, so that all the columns can be looked for before it is checked.
func (r *tableReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// field is the column that the user named, or else the first that has one of the titles.
func (r *tableReader) field(titles string) table.Field {
	field, named := r.namedAs(titles)
	if named {
		return field
	}
	field, err := r.Find(titles)
	r.fail(err)
	return field
}

func (r *tableReader) namedAs(titles string) (table.Field, bool) {
	meaning, _, _ := strings.Cut(titles, " ")
	field, named := r.named[meaning]
	return field, named
}

func (r *tableReader) find(titles string) int { return r.field(titles).At }

func (r *tableReader) moment(times, lengths string) moment {
	field := table.Field{At: -1}
	_, namedLength := r.namedAs(lengths)
	if !namedLength {
		field = r.field(times)
	}
	isLength := field.At < 0
	if isLength {
		field = r.field(lengths)
	}
	m := moment{column: field.At, length: isLength}
	if m.column < 0 {
		return m
	}
	var err error
	m.clock, err = r.Clock(-1, m.column, field.Unit, r.locale)
	if err == nil && isLength && m.clock.Assumed {
		name, _, _ := strings.Cut(lengths, " ")
		err = notice.Errorf("%s: %s has no unit", r.Path, r.column(m.column)).Fix("rename it %s_s or %s_ms", name, name).
			Fix("give it as in %s", runsetting.RequestColumn.To(fmt.Sprintf("'%d=%s[ms]'", m.column+1, name)))
	}
	r.fail(err)
	return m
}

func readTable(s *table.Reader, named []Column, locale table.Locale) (*Log, error) {
	r := &tableReader{Reader: s, named: map[string]table.Field{}, locale: locale, marks: map[int]table.Mark{}, names: map[string]string{}}
	if err := r.nameColumns(named); err != nil {
		return nil, err
	}
	r.start = r.moment("start start_time started started_at request_start sent sent_at begin arrival arrival_time timestamp time", "")
	r.end = r.moment("end end_time ended ended_at request_end finished finished_at completed_at stop", "latency request_latency e2e_latency duration elapsed")
	r.firstToken = r.moment("first_token first_token_time first_token_at", "ttft time_to_first_token")
	r.lastToken = r.moment("last_token last_token_time last_token_at", "")
	r.input = r.find("input_tokens prompt_tokens context_tokens input_length isl prompt_eval_count usage.prompt_tokens")
	r.output = r.find("output_tokens completion_tokens generated_tokens output_length osl eval_count usage.completion_tokens")
	r.firstTokens = r.find("first_tokens")
	r.cached = r.find("cached_tokens cached_input_tokens")
	r.source = r.find("token_source")
	r.cutOff = r.find("cut_off")
	r.model = r.find("model model_name model_id request.model response.model")
	r.tenant = r.find("tenant tenant_id tenant_name x_tenant team team_id customer customer_id")
	r.outcomes = r.findOutcomeColumns()
	if r.err != nil {
		return nil, r.err
	}
	if r.start.column < 0 || r.end.column < 0 {
		return nil, notice.Errorf("%s: a request log needs columns named start_s and end_s, or start_s and latency_s, and it has %s", s.Path, r.someColumns()).
			Fix("say which is which, as in %s", runsetting.RequestColumn.To("'2=latency[ms]'"))
	}
	for _, column := range []int{r.input, r.output, r.cached, r.firstTokens} {
		r.marks[column] = s.CountMark(column, locale.Decimal)
	}
	var requests []journal.Request
	err := s.EachRecord(func(row table.Row) error {
		request, err := r.parse(row)
		if err == nil && len(requests) == benchlog.MaxRequests {
			err = benchlog.ErrTooMany
		}
		if err != nil {
			return s.At(row.Line, "%w", err)
		}
		requests = append(requests, request)
		return nil
	})
	if err != nil {
		return nil, err
	}
	window, _ := benchlog.Measured(requests) // a table has a row
	all := benchlog.Benchmark{Requests: requests, Window: window}
	return &Log{Log: benchlog.Log{Benchmarks: []benchlog.Benchmark{all}}, Path: s.Path, Clock: *r.start.clock}, nil
}

func (r *tableReader) parse(row table.Row) (request journal.Request, err error) {
	if err := r.parseTimes(row, &request); err != nil {
		return request, err
	}
	if err := r.parseCounts(row, &request); err != nil {
		return request, err
	}
	request.Phase = journal.Measured
	request.Model = r.name(row.Cell(r.model))
	request.Tenant = r.name(row.Cell(r.tenant))
	request.Error, err = r.outcome(row)
	if request.End == nil && request.Error != "" && !strings.EqualFold(row.Cell(r.cutOff), "true") {
		request.End = new(*cmp.Or(request.LastToken, request.FirstToken, &request.Start)) // it failed, at a time that was not kept
	}
	return request, err
}

func (r *tableReader) parseTimes(row table.Row, request *journal.Request) error {
	start, err := r.timeIn(row, r.start, 0)
	if err != nil {
		return err
	}
	if start == nil {
		return fmt.Errorf("%s is empty; give the request's start, or remove the line", r.column(r.start.column))
	}
	request.Start = *start
	previous := *start
	for _, next := range []struct {
		moment
		into **time.Duration
	}{{r.firstToken, &request.FirstToken}, {r.lastToken, &request.LastToken}, {r.end, &request.End}} {
		at, err := r.timeIn(row, next.moment, *start)
		switch {
		case err != nil:
			return err
		case at == nil:
			continue
		case *at < previous:
			return errors.New("its start, first token, last token and end are not in that order; correct it, or call a length ttft_s or latency_s")
		}
		*next.into = at
		previous = *at
	}
	if request.FirstToken != nil {
		request.LastToken = cmp.Or(request.LastToken, request.End)
	}
	return nil
}

// timeIn gives nil for a cell with no value. A length counts from start.
func (r *tableReader) timeIn(row table.Row, m moment, start time.Duration) (*time.Duration, error) {
	cell := row.Cell(m.column)
	if table.Missing(cell) {
		return nil, nil
	}
	at, err := m.clock.Read(row)
	if err != nil {
		return nil, fmt.Errorf("%s holds %s, which is not a time written like the first; correct it", r.column(m.column), notice.Quote(cell))
	}
	if m.length {
		at += start
	}
	return &at, nil
}

func (r *tableReader) parseCounts(row table.Row, request *journal.Request) error {
	var firstTokens *int
	for _, count := range []struct {
		column int
		into   **int
	}{{r.input, &request.InputTokens}, {r.output, &request.OutputTokens}, {r.cached, &request.CachedTokens}, {r.firstTokens, &firstTokens}} {
		cell := row.Cell(count.column)
		if table.Missing(cell) {
			continue
		}
		n, ok := r.marks[count.column].Count(cell, math.MaxInt32)
		if !ok {
			return fmt.Errorf("%s holds %s, which is not a count of tokens; correct it, or leave the cell empty", r.column(count.column), notice.Quote(cell))
		}
		*count.into = &n
	}
	if firstTokens != nil {
		request.FirstTokens = *firstTokens
	}
	request.TokenSource = row.Cell(r.source)
	if request.TokenSource != "tokenizer" && request.TokenSource != "chunks" {
		request.TokenSource = "log"
	}
	return nil
}

// name copies a cell, which would otherwise keep its whole row in memory.
func (r *tableReader) name(cell string) string {
	if _, seen := r.names[cell]; !seen {
		cell = strings.Clone(cell)
		r.names[cell] = cell
	}
	return r.names[cell]
}
