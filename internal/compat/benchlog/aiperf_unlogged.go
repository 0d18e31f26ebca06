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
	last := 0
	for number := range p.starts {
		last = max(last, number)
	}
	recent := window.To - 2*longest
	for number, start := range p.starts {
		_, followed := p.starts[number+1]
		beforeGap := number < last && !followed && start >= recent
		if beforeGap || number == last && timedOut {
			window.To = min(window.To, start)
			shortened = true
		}
	}
	return window, shortened
}

func (p *aiperfPhase) addTo(r *reader, warmUp []journal.Request) error {
	all, _ := Measured(p.requests)
	window, shortened := p.window(aiperfTimedOut(r.path, p.name))
	const leastPart = 5 // less would be little but the load's start
	if shortened && window.To-window.From < (all.To-all.From)/leastPart {
		return fmt.Errorf("it cancelled requests that ran for most of the phase %q, and logs nothing of them; raise its --benchmark-grace-period, or its --benchmark-duration", p.name)
	}
	if shortened {
		r.log.Notes.AddOnce(runcode.WindowBeforeCutOff, "AIPerf's grace period ended, and it logs nothing of requests that were then in flight. So the window ends before those, and is shorter than AIPerf's own.")
	}
	r.log.Benchmarks = append(r.log.Benchmarks, Benchmark{Name: p.name, Requests: slices.Concat(p.requests, warmUp), Window: window})
	return nil
}

// aiperfTimedOut reports whether the summaries beside a log show that a phase lasted to the end of its grace period.
func aiperfTimedOut(path, phase string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl")
	summary := summaryAt(stem+"_aiperf.json", stem+".json")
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
