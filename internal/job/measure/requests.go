package measure

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/benchlog"
	"github.com/wattmark/wattmark/internal/job/requestlog"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/table"
)

// This file finds the requests that a command logged, and lays them on the run's clock.

// A logWatch tells what the command wrote from what was there before it.
type logWatch struct {
	pattern string
	columns []requestlog.Column
	before  map[string]os.FileInfo
}

func watchLogs(cfg spec.Measure) (w *logWatch, err error) {
	w = &logWatch{pattern: cfg.Requests}
	w.columns, err = requestlog.ParseColumns(cfg.RequestColumns)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(w.pattern)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; name the log that the command will write, with * for a part of its path that is not known", w.pattern)
	}
	w.before = w.look()
	return w, nil
}

// look lists the file of that name, or else those that match it as a pattern.
func (w *logWatch) look() map[string]os.FileInfo {
	paths := []string{w.pattern}
	if _, err := os.Stat(w.pattern); err != nil {
		paths, _ = filepath.Glob(w.pattern) // what is no pattern matches nothing
	}
	found := map[string]os.FileInfo{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			found[path] = info
		}
	}
	return found
}

func (w *logWatch) written() ([]string, error) {
	files := w.look()
	if len(files) == 0 {
		return nil, fmt.Errorf("the command did not write %s; check where it saves each request, and that it is told to", w.pattern)
	}
	maps.DeleteFunc(files, func(path string, now os.FileInfo) bool {
		before := w.before[path]
		return before != nil && os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
	})
	if len(files) == 0 {
		return nil, fmt.Errorf("%s is from an earlier run, as the command did not change it; name the log that the command writes", w.pattern)
	}
	return slices.Sorted(maps.Keys(files)), nil
}

// A life is the command's, on the run's clock, with where that lay on the others.
type life struct {
	journal.Span
	// unixZero is when Unix time was 0, as it stood when the command began. step is how far it was set after that.
	unixZero, step time.Duration
	monotonicZero  *time.Duration // nil if it is not known
}

func beginLife(r *meter.Recorder) life {
	l := life{unixZero: unixZero(r)}
	zero, known := requestlog.MonotonicZero()
	if known {
		l.monotonicZero = new(r.At(zero))
	}
	l.From = r.Now()
	return l
}

func (l *life) end(r *meter.Recorder) {
	l.To = r.Now()
	l.step = l.unixZero - unixZero(r)
}

func unixZero(r *meter.Recorder) time.Duration {
	now := time.Now()
	return r.At(now) - time.Duration(now.UnixNano())
}

// slack allows for the rounding of a log's times.
const slack = 10 * time.Millisecond

func (l life) holds(r journal.Request) bool {
	return r.Start >= l.From-slack && *cmp.Or(r.End, &r.Start) <= l.To+slack
}

// read gives the requests of every log that the command wrote, as one.
func (w *logWatch) read(l life) (*requestlog.Log, error) {
	paths, err := w.written()
	if err != nil {
		return nil, err
	}
	all := &requestlog.Log{Log: benchlog.Log{Whole: true}}
	for _, path := range paths {
		log, err := requestlog.Read(path, w.columns, table.Locale{})
		if err != nil {
			return nil, err
		}
		if err := l.place(log, w.before[path] != nil); err != nil {
			return nil, err
		}
		for _, b := range log.Benchmarks {
			if len(paths) > 1 {
				b.Name = strings.TrimSpace(telling(path, paths) + " " + b.Name)
			}
			all.Benchmarks = append(all.Benchmarks, b)
		}
		all.Tool = log.Tool
		all.Whole = all.Whole && log.Whole
		all.Notes.Merge(log.Notes...)
	}
	all.Benchmarks = joinConcurrent(all.Benchmarks)
	return all, nil
}

// telling is the parts of a path in which it differs from the others that the same pattern matched.
func telling(path string, all []string) string {
	split := func(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }
	var parts []string
	for i, part := range split(path) {
		if slices.ContainsFunc(all, func(other string) bool { return split(other)[i] != part }) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "/")
}

// joinConcurrent makes one benchmark of those that mostly ran together, as the clients of a distributed load do.
func joinConcurrent(all []benchlog.Benchmark) (joined []benchlog.Benchmark) {
	slices.SortStableFunc(all, func(a, b benchlog.Benchmark) int { return cmp.Compare(a.Window.From, b.Window.From) })
	for _, b := range all {
		if len(joined) == 0 {
			joined = append(joined, b)
			continue
		}
		last := &joined[len(joined)-1]
		overlap := min(last.Window.To, b.Window.To) - b.Window.From
		shorter := min(last.Window.To-last.Window.From, b.Window.To-b.Window.From)
		if overlap < shorter/2 {
			joined = append(joined, b)
			continue
		}
		last.Requests = append(last.Requests, b.Requests...)
		last.Window.To = max(last.Window.To, b.Window.To)
	}
	return joined
}

// place moves a log onto the run's clock, and drops what earlier runs left in a file that was there before.
func (l life) place(log *requestlog.Log, wasThere bool) error {
	switch {
	case log.Clock.Dated:
		log.Move(l.unixZero)
	case log.Clock.OfDay:
		return fmt.Errorf("%s gives times of day with no date; have the command log Unix times", log.Path)
	case l.monotonicZero == nil:
		return fmt.Errorf("%s is timed by a clock that wattmark cannot read on this system; run both on Linux or macOS", log.Path)
	default:
		log.Move(*l.monotonicZero)
	}
	if err := l.checkStep(log); err != nil {
		return err
	}
	logged := log.Window()
	if wasThere {
		l.dropEarlier(log)
	}
	strays := func(b benchlog.Benchmark) bool {
		return slices.ContainsFunc(b.Requests, func(r journal.Request) bool { return !l.holds(r) })
	}
	if len(log.Benchmarks) == 0 || slices.ContainsFunc(log.Benchmarks, strays) {
		return fmt.Errorf("the requests in %s run from %.1f to %.1f s after the command began, but it ran for %.1f s; %s",
			log.Path, (logged.From - l.From).Seconds(), (logged.To - l.From).Seconds(), (l.To - l.From).Seconds(), clockAdvice(log))
	}
	window := log.Window()
	if window.To <= window.From {
		return fmt.Errorf("the requests in %s took no time; see what the command printed", log.Path)
	}
	return nil
}

// dropEarlier drops whole benchmarks, and a table's rows. A monotonic clock starts again with the host,
// so an earlier run may seem to be later.
func (l life) dropEarlier(log *requestlog.Log) {
	if log.Tool == "" && log.Clock.Dated {
		b := &log.Benchmarks[0]
		b.Requests = slices.DeleteFunc(b.Requests, func(r journal.Request) bool { return *cmp.Or(r.End, &r.Start) < l.From })
		b.Window, _ = benchlog.Measured(b.Requests) // with no requests it is dropped below
	}
	log.Benchmarks = slices.DeleteFunc(log.Benchmarks, func(b benchlog.Benchmark) bool { return !slices.ContainsFunc(b.Requests, l.holds) })
}

func clockAdvice(log *requestlog.Log) string {
	switch {
	case log.Clock.Dated:
		return "have it write a new log, on a host whose clock agrees with this one"
	case log.Tool == "":
		return "have it log Unix times, as these have no known zero"
	}
	return "run " + log.Tool + " on this host, since its clock starts with the host"
}

// checkStep refuses Unix times if that clock was set by enough to matter, since it is not known which of them moved.
func (l life) checkStep(log *requestlog.Log) error {
	const harmless = 1000 // a step of this part of a window moves its energy by no more
	for _, b := range log.Benchmarks {
		length := b.Window.To - b.Window.From
		if log.Clock.Dated && l.step.Abs() > max(slack, length/harmless) {
			return fmt.Errorf("this host's clock was set by %s while the command ran, or the host slept, so the times in %s cannot be placed; run it again", l.step.Round(time.Millisecond), log.Path)
		}
	}
	return nil
}
