package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/table"
)

// The titles that a trace's other columns go by, best first.
const (
	startTitles      = "start starttime started startedat requeststart sent sentat begin arrival arrivaltime arrivedat timestamp time"
	endTitles        = "end endtime ended endedat requestend finished finishedat completedat stop"
	latencyTitles    = "latency requestlatency e2elatency duration elapsed"
	firstTokenTitles = "firsttoken firsttokentime firsttokenat"
	ttftTitles       = "ttft timetofirsttoken"
	cachedTitles     = "cachedtokens cachedinputtokens"
)

// Task is a row of a trace.
type Task struct {
	Size estimate.Size
	// Model is "" if the trace names none.
	Model string
	// Flight is set only once the trace's times are asked for. It counts from the first row's start.
	Flight estimate.Flight
}

// Trace is an open table of tasks.
type Trace struct {
	// TimeUnit, if set before ReadTimes, is that of the times whose titles name none.
	TimeUnit string

	sizes                  *sizeTable
	decimal                table.Mark
	model                  table.Field
	cached                 column
	start, firstToken, end moment
}

// A moment is a column of times. Its clock is nil if it is not read.
type moment struct {
	table.Field
	clock *table.Clock
	// length says that it counts from the request's start.
	length bool
}

// OpenTrace reads a trace's header. decimal, if it is not 0, is the decimal mark. The caller must call Close.
func OpenTrace(path string, decimal table.Mark) (*Trace, error) {
	sizes, err := openTable(path, decimal, "")
	if err != nil {
		return nil, err
	}
	t := &Trace{sizes: sizes, decimal: decimal}
	t.model, err = sizes.Find(modelTitles)
	if err != nil {
		sizes.Close()
		return nil, err
	}
	return t, nil
}

// Close releases the file.
func (t *Trace) Close() { t.sizes.Close() }

// Path names the file.
func (t *Trace) Path() string { return t.sizes.Path }

// ReadTimes has Each give the requests' times, and reports whether the trace has starts, and ends too.
// Tasks that are sized by a magnitude have neither.
func (t *Trace) ReadTimes() (starts, ends bool, err error) {
	if t.sizes.magnitude.At >= 0 {
		return false, false, nil
	}
	t.start, err = t.findMoment(startTitles, "")
	if err != nil || t.start.clock == nil {
		return false, false, err
	}
	t.end, err = t.findMoment(endTitles, latencyTitles)
	if err != nil {
		return false, false, err
	}
	t.firstToken, err = t.findMoment(firstTokenTitles, ttftTitles)
	if err != nil {
		return false, false, err
	}
	t.cached.Field, err = t.sizes.Find(cachedTitles)
	t.cached.mark = t.sizes.CountMark(t.cached.At, t.decimal)
	return true, t.end.clock != nil, err
}

func (t *Trace) findMoment(times, lengths string) (m moment, err error) {
	m.Field, err = t.sizes.Find(times)
	if err == nil && m.At < 0 {
		m.length = true
		m.Field, err = t.sizes.Find(lengths)
	}
	if err != nil || m.At < 0 {
		return m, err
	}
	cells := slices.DeleteFunc(t.sizes.Column(m.At), table.Missing)
	if len(cells) == 0 {
		return m, nil
	}
	locale := table.Locale{Decimal: t.decimal, Zone: time.UTC}
	m.clock, err = t.sizes.Clock(-1, m.At, cmp.Or(m.Unit, t.TimeUnit), locale)
	if err != nil || !m.clock.Assumed {
		return m, err
	}
	// Mooncake's timestamps are whole milliseconds. Others have taken its keys for seconds.
	isBailians := slices.Contains(t.sizes.Header, "parent_chat_id")
	mooncake := strings.EqualFold(m.Title, "timestamp") && strings.EqualFold(t.sizes.input.Title, "input_length") && !isBailians
	var stamps table.Timestamps
	for _, cell := range cells {
		at, _, _ := table.Mark('.').Number(cell)
		stamps.Add(at)
	}
	fractional := slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, ".") })
	switch {
	case m.length || mooncake && (fractional || stamps.LookLikeSeconds()):
		err = notice.Errorf("%s: the column %s has no unit", t.Path(), notice.Quote(m.Title)).
			Fix("end its title with _s or _ms").Fix("give %s", runsetting.TimeUnit)
	case mooncake:
		m.clock, err = t.sizes.Clock(-1, m.At, "ms", locale)
	}
	return m, err
}

// Each gives the tasks, once. It skips those of size 0 and those that failed.
func (t *Trace) Each(ctx context.Context, each func(Task) error) error {
	var origin *time.Duration
	return t.sizes.EachRecord(func(row table.Row) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		size, err := t.sizes.size(row)
		if err != nil || size == (estimate.Size{}) {
			return err
		}
		if size.Output == 0 && t.sizes.output.Title == "Response tokens" { // which is how BurstGPT marks a failure
			return nil
		}
		task := Task{Size: size, Model: row.Cell(t.model.At)}
		if t.start.clock == nil {
			return each(task)
		}
		start, err := t.timeIn(row, t.start)
		if err != nil {
			return err
		}
		if origin == nil {
			origin = new(start)
		}
		task.Flight, err = t.flight(row, size, start)
		if err != nil {
			return err
		}
		task.Flight.StartS = (start - *origin).Seconds()
		return each(task)
	})
}

func (t *Trace) flight(row table.Row, size estimate.Size, start time.Duration) (f estimate.Flight, err error) {
	f.Input = int32(size.Input)
	f.Output = int32(size.Output)
	if !table.Missing(row.Cell(t.cached.At)) {
		cached, err := t.sizes.count(row, t.cached)
		if err != nil {
			return f, err
		}
		f.Input = max(0, f.Input-int32(cached))
	}
	if t.end.clock == nil {
		return f, nil
	}
	f.LatencyS, err = t.secondsTo(row, t.end, start)
	if err == nil && t.firstToken.clock != nil && !table.Missing(row.Cell(t.firstToken.At)) {
		f.TTFTS, err = t.secondsTo(row, t.firstToken, start)
	}
	if err == nil && (f.TTFTS < 0 || f.LatencyS < f.TTFTS) {
		err = t.sizes.At(row.Line, "its start, first token and end are not in that order; correct it, or call a length ttft_s or latency_s")
	}
	return f, err
}

func (t *Trace) secondsTo(row table.Row, m moment, start time.Duration) (float64, error) {
	at, err := t.timeIn(row, m)
	if !m.length {
		at -= start
	}
	return at.Seconds(), err
}

func (t *Trace) timeIn(row table.Row, m moment) (time.Duration, error) {
	at, err := m.clock.Read(row)
	if err != nil {
		return 0, t.sizes.notA("time like those above it", row, column{Field: m.Field})
	}
	return at, nil
}
