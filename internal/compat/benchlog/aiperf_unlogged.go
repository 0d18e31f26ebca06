package benchlog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file allows for the requests that AIPerf cancels when a phase's grace period ends. It logs nothing
// of them, so their energy would be put down to the others' tokens.

// An aiperfPhase is the measured requests of one load.
type aiperfPhase struct {
	name     string
	requests []journal.Request
	// starts has when each began, by its number in the order of sending.
	starts map[int]time.Duration
}

// window ends before the first request that is missing from the end of the phase. A gap in the numbers
// shows one, and timedOut says that there may be more after the last. Earlier gaps are of prompts that the
// server refused for their length, which draw nothing.
func (p *aiperfPhase) window(timedOut bool) (window journal.Span, shortened bool) {
	window, _ = Measured(p.requests) // a phase has a request
	var longest time.Duration
	for _, r := range p.requests {
		longest = max(longest, *r.End-r.Start)
	}
	ends, last := p.gaps()
	recent := window.To - 2*longest
	ends = slices.DeleteFunc(ends, func(start time.Duration) bool { return start < recent })
	lastStart, numbered := p.starts[last]
	if timedOut && numbered {
		ends = append(ends, lastStart)
	}
	for _, end := range ends {
		window.To = min(window.To, end)
	}
	return window, len(ends) > 0
}

// gaps gives the start of each request that a missing number follows, and the highest number.
func (p *aiperfPhase) gaps() (before []time.Duration, last int) {
	for number := range p.starts {
		last = max(last, number)
	}
	for number, start := range p.starts {
		_, followed := p.starts[number+1]
		if number < last && !followed {
			before = append(before, start)
		}
	}
	return before, last
}

// addTo takes the number of measured requests in the whole log.
func (p *aiperfPhase) addTo(r *reader, warmUp []journal.Request, logged int) error {
	all, _ := Measured(p.requests)
	window, shortened := p.window(aiperfTimedOut(r.path, p.name))
	const leastPart = 5 // less would be little but the load's start
	if shortened && window.To-window.From < (all.To-all.From)/leastPart {
		return fmt.Errorf("it cancelled requests that ran for most of the phase %q, and logs nothing of them; raise its --benchmark-grace-period, or its --benchmark-duration", p.name)
	}
	counted := aiperfSummary(r.path).Get("request_count.avg").Int()
	gaps, _ := p.gaps()
	if counted > int64(logged) && len(gaps) > 0 && slices.Min(gaps) < window.To {
		return fmt.Errorf("it has %d measured requests, with gaps, and the summary beside it counts %d, so the others' energy would be put down to these; give the whole file", logged, counted)
	}
	if shortened {
		r.log.Notes.AddOnce(runcode.WindowBeforeCutOff, "AIPerf's grace period ended, and it logs nothing of requests that were then in flight. So the window ends before those, and is shorter than AIPerf's own.")
	}
	r.log.Benchmarks = append(r.log.Benchmarks, Benchmark{Name: p.name, Requests: slices.Concat(p.requests, warmUp), Window: window})
	return nil
}

// aiperfSummary is that of the whole run, if it is beside the log.
func aiperfSummary(path string) gjson.Result {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl")
	return summaryAt(stem+"_aiperf.json", stem+".json")
}

// aiperfTimedOut reports whether the summaries beside a log show that a phase lasted to the end of its grace period.
func aiperfTimedOut(path, phase string) bool {
	summary := aiperfSummary(path)
	var limit float64
	for _, settings := range summary.Get("input_config.phases").Array() {
		if settings.Get("name").Str != phase || !settings.Get("duration").Exists() {
			continue
		}
		const usualGrace = 30
		grace := settings.Get("grace_period")
		limit = settings.Get("duration").Float() + usualGrace
		if grace.Type == gjson.Number {
			limit += grace.Num - usualGrace
		}
	}
	own := summaryAt(filepath.Join(filepath.Dir(path), "phases", filepath.Base(phase), "profile_export_aiperf.json"))
	if own.Exists() {
		summary = own
	}
	const layout = "2006-01-02T15:04:05"
	start, startErr := time.ParseInLocation(layout, summary.Get("start_time").Str, time.Local)
	end, endErr := time.ParseInLocation(layout, summary.Get("end_time").Str, time.Local)
	const early = 0.05 // seconds by which a timer may seem to be
	return limit > 0 && startErr == nil && endErr == nil && end.Sub(start).Seconds() > limit-early
}
