// Package requestlog reads the requests that another program timed, from a benchmark's own log or any
// table, and puts them in a journal.
package requestlog

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/compat/benchlog"
	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/table"
)

// maxBytes allows for a log that holds every prompt and reply.
const maxBytes = 64 << 30

// Log is a file's requests, on its own clock until it is moved. A table has no Tool, and is one benchmark.
type Log struct {
	benchlog.Log
	Path  string
	Clock table.Clock // what kind of times it has
}

// Read reads a file. If any columns are named it is a table, whatever wrote it.
func Read(path string, named []Column, locale table.Locale) (*Log, error) {
	file, err := fileio.OpenText(path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; check the path", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w); give a file of requests", path, err)
	}
	defer file.Close()
	text := bufio.NewReaderSize(file, benchlog.HeadBytes)
	head, _ := text.Peek(benchlog.HeadBytes) // the reading that follows meets any fault again
	format, known := benchlog.Detect(head)
	if known && len(named) == 0 {
		log, err := format.Read(path, text)
		if err != nil {
			return nil, err
		}
		return &Log{Log: *log, Path: path, Clock: table.Clock{Dated: !log.Monotonic}}, nil
	}
	rows, err := table.New(path, text)
	if err != nil {
		return nil, err
	}
	return readTable(rows, named, locale)
}

// Window runs from the start of the first benchmark's to the end of the last one's.
func (l *Log) Window() journal.Span {
	all := l.Benchmarks[0].Window
	for _, b := range l.Benchmarks {
		all.From = min(all.From, b.Window.From)
		all.To = max(all.To, b.Window.To)
	}
	return all
}

// Move adds shift to every time.
func (l *Log) Move(shift time.Duration) {
	moved := func(t *time.Duration) *time.Duration {
		if t == nil {
			return nil
		}
		return new(*t + shift)
	}
	for i := range l.Benchmarks {
		b := &l.Benchmarks[i]
		b.Window.From += shift
		b.Window.To += shift
		for j := range b.Requests {
			r := &b.Requests[j]
			r.Start += shift
			r.FirstToken = moved(r.FirstToken)
			r.LastToken = moved(r.LastToken)
			r.End = moved(r.End)
		}
	}
}

// WindowOf is the window for a span. It is a cut unless the log shows that nothing was in flight for the time quiet on each side.
func (l *Log) WindowOf(span journal.Span, quiet time.Duration) journal.Window {
	beside := func(r journal.Request) bool {
		end := *cmp.Or(r.End, &r.Start)
		before := r.Start < span.From && end > span.From-quiet
		after := end > span.To && r.Start < span.To+quiet
		return before || after
	}
	busy := func(b benchlog.Benchmark) bool { return slices.ContainsFunc(b.Requests, beside) }
	return journal.Window{From: span.From, To: &span.To, Cut: !l.Whole || slices.ContainsFunc(l.Benchmarks, busy)}
}

// Record puts the requests in a journal, once they are on its clock, and says in its header where they came from.
// quiet is as for WindowOf.
func (l *Log) Record(r *meter.Recorder, window journal.Window, quiet time.Duration) {
	header := r.Header()
	header.Setup.Model = l.model()
	header.Facts.RequestLog = &journal.RequestLog{Tool: l.Tool, Benchmarks: l.benchmarksIn(window, quiet)}
	r.Record(journal.Record{Header: &header})
	r.Record(journal.Record{Window: &window})
	ids := map[journal.Phase]int{}
	for _, b := range l.Benchmarks {
		for _, request := range b.Requests {
			request.ID = ids[request.Phase]
			ids[request.Phase]++
			r.Request(request)
		}
	}
	for _, n := range l.Notes {
		r.Warn(n.Code, "%s", n.Message)
	}
}

// benchmarksIn lists the parts of the benchmarks that lie in a window, each under a name of its own, if there are several.
func (l *Log) benchmarksIn(window journal.Window, quiet time.Duration) (parts []journal.Benchmark) {
	taken := map[string]int{}
	for _, b := range l.Benchmarks {
		span := journal.Span{From: max(b.Window.From, window.From), To: min(b.Window.To, *window.To)}
		if span.To <= span.From {
			continue
		}
		part := journal.Benchmark{Name: secret.Text(b.Name), Window: l.WindowOf(span, quiet)}
		taken[b.Name]++
		if taken[b.Name] > 1 {
			part.Name += fmt.Sprintf(" (%d)", taken[b.Name])
		}
		parts = append(parts, part)
	}
	if len(parts) < 2 {
		return nil
	}
	return parts
}

// model is that of all the requests, or "" if they went to several.
func (l *Log) model() string {
	first := l.Benchmarks[0].Requests[0].Model
	for _, b := range l.Benchmarks {
		if slices.ContainsFunc(b.Requests, func(r journal.Request) bool { return r.Model != first }) {
			return ""
		}
	}
	return first
}
