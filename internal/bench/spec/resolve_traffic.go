package spec

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// This file has the rules for a server's traffic: its pace, its length, and the limits that it is held to.

func (r *resolver) traffic() {
	r.pace()
	r.tracePart()
	r.length()
	r.slo()
	r.goodput()
	r.serverMetrics()
}

func (r *resolver) pace() {
	const speed = "server.traffic.speed"
	t := &r.Traffic
	w := r.Workload
	paced := r.has(concurrency) || r.has(requestRate)
	switch {
	case paced && r.differs(fixedSchedule):
		r.refuse(fixedSchedule, "{server.traffic.concurrency}, {server.traffic.rate} and {server.traffic.fixed_schedule} are ways to pace requests; give one")
	case w.Sessions != nil && !paced:
		t.Concurrency = r.count("server.sessions.concurrency")
	case r.has(requestRate):
		r.rate()
	case w.Trace && !paced && !r.untimed:
		t.Speed = r.number(speed)
		t.Concurrency = 1 // of any warm-up
	default:
		t.Concurrency = r.count(concurrency)
		if t.Concurrency == 0 {
			r.refuse("serving_mode", "a server needs traffic; add server: {traffic: {rate: N}}, or concurrency: N there")
		}
	}
	if r.origin.dialect == Profile && t.Rate == 0 && !r.has(warmupRate) && r.differs(arrival) {
		r.used[arrival] = true
		r.unused("{server.traffic.arrival} changes nothing without {server.traffic.rate}")
	}
	if r.differs(speed) && t.Speed == 0 {
		r.refuse(speed, "{server.traffic.speed} is for a trace that is sent at its own times; give {task.dataset.input_file} payload:FILE, and no other pace")
	}
}

// tracePart is for any trace, at its own times or not.
func (r *resolver) tracePart() {
	part := workload.TracePart{FromMS: r.optional(traceFrom), ToMS: r.optional(traceTo)}
	given := r.firstDiffering(traceFrom + " " + traceTo)
	switch {
	case given == "":
	case !r.Workload.Trace:
		r.refuse(given, "%s chooses a part of a trace; give {task.dataset.input_file} payload:FILE, or drop it", r.name(given))
	case part.FromMS != nil && part.ToMS != nil && *part.FromMS > *part.ToMS:
		r.refuse(given, "{server.traffic.trace_from_ms} is past {server.traffic.trace_to_ms}; swap them")
	}
	r.Workload.TracePart = part
}

func (r *resolver) rate() {
	t := &r.Traffic
	t.Rate = r.number(requestRate)
	switch {
	case !r.has(concurrency):
		t.Cap = r.count("server.traffic.concurrency_cap")
	case r.origin.dialect == Profile: // as in AIPerf
		t.Cap = r.count(concurrency)
	default:
		r.used[concurrency] = true
		r.refuse(concurrency, "rate and concurrency are two ways to pace requests; keep one, or limit a rate with concurrency_cap")
	}
	t.Burstiness = r.burstiness()
	if t.Burstiness == 0 {
		return
	}
	t.Seed = r.Workload.Seed
	if r.has("server.traffic.seed") {
		t.Seed = r.whole("server.traffic.seed")
	}
}

// burstiness is the coefficient of variation of a rate's gaps.
func (r *resolver) burstiness() float64 {
	if r.origin.dialect == Profile && r.has(smoothness) { // as in AIPerf
		r.assume(arrival, gamma)
	}
	pattern := r.text(arrival)
	own := 1.0
	if pattern == constant {
		own = 0
	}
	shapeGiven := r.has(burstiness) || r.has(smoothness)
	// Beside another pattern that is named, a shape is passed over: a sweep of the patterns has one for all.
	if pattern != gamma && (r.has(arrival) || !shapeGiven) {
		return own
	}
	var asked float64
	if r.has(smoothness) {
		asked = 1 / math.Sqrt(r.number(smoothness))
	} else {
		asked = r.number(burstiness)
	}
	switch {
	case r.has(smoothness) && r.has(burstiness):
		r.refuse(smoothness, "{server.traffic.burstiness} and {server.traffic.smoothness} both shape the arrivals; keep one")
	case pattern != gamma && asked != own && r.has(smoothness):
		r.refuse(smoothness, "{server.traffic.smoothness} is for gamma arrivals; give {server.traffic.arrival} gamma")
	case pattern != gamma && asked != own:
		r.refuse(burstiness, "Poisson arrivals have a burstiness of 1; add arrival: gamma")
	}
	return asked
}

const (
	windowSeconds = "server.traffic.window_seconds"
	intervalMS    = "server.traffic.interval_ms"
)

// length settles when the measured traffic begins and ends.
func (r *resolver) length() {
	const stability, usualIntervalMS = "server.traffic.stability_percent", 10_000
	t := &r.Traffic
	var ends []string
	for _, path := range []string{windowSeconds, intervalMS, requestCount} {
		if r.has(path) {
			r.used[path] = true
			ends = append(ends, path)
		}
	}
	endsByItself := t.Speed != 0 || r.Workload.Sessions != nil
	r.deadline()
	timed := t.Deadline.Seconds > 0
	switch {
	case timed && (r.has(windowSeconds) || r.has(intervalMS)):
		r.refuse(durationSeconds, "{server.traffic.duration_seconds} and %s are two ways to end a run; give one", r.name(ends[0]))
	case len(ends) > 1:
		r.refuse(ends[1], "%s and %s are two ways to end a run; give one", r.name(ends[0]), r.name(ends[1]))
	case endsByItself && len(ends) == 1 && !r.has(requestCount):
		r.refuse(ends[0], "%s cannot be honoured with a trace or conversations, which end by themselves; drop it, or take a trace's start with {server.traffic.window_requests}", r.name(ends[0]))
	case r.has(intervalMS), r.differs(stability) && len(ends) == 0 && !endsByItself && !timed:
		t.IntervalSeconds = cmp.Or(r.number(intervalMS), usualIntervalMS) / 1000
		t.StablePercent = r.number(stability)
	default:
		if r.differs(stability) {
			r.used[stability] = true
			r.unused("{server.traffic.stability_percent} changes nothing in a run of a set length")
		}
		r.window(endsByItself || timed || r.Workload.Trace && len(ends) == 0)
	}
}

func (r *resolver) deadline() {
	switch {
	case r.has(durationSeconds):
		r.Traffic.Deadline = Deadline{Seconds: r.number(durationSeconds), GraceSeconds: r.number(graceSeconds)}
	case r.given[graceSeconds].IsFlag():
		r.refuse(graceSeconds, "{server.traffic.grace_seconds} follows a run of a set time; give {server.traffic.duration_seconds}, or drop it")
	}
}

// window ends the run by a count or a time, unless it ends by itself.
func (r *resolver) window(endsByItself bool) {
	t := &r.Traffic
	t.Requests = r.count(requestCount)
	if !endsByItself {
		t.RampSeconds = r.number("server.traffic.ramp_exclusion_seconds")
	}
	switch {
	case t.Requests > 0, endsByItself:
	case r.origin.dialect == Profile:
		t.Requests = max(10, 2*t.Concurrency)
	case t.Rate == 0 && !r.has(windowSeconds) && !r.has(concurrency): // the engine's own little run
		t.Requests = r.count("task.dataset.n_prompts")
	default:
		t.WindowSeconds = r.number(windowSeconds)
	}
	sessions := r.Workload.Sessions
	if sessions != nil {
		r.Notes = append(r.Notes, t.Unreached(sessions.Count, r.name("server.sessions.n_sessions"))...)
	} else if t.RampSeconds == 0 { // a ramp fills the concurrency before the window
		r.Notes = append(r.Notes, t.Unreached(t.Requests, r.name(requestCount))...)
	}
}

// serverMetrics reads where the engines' own metrics are.
func (r *resolver) serverMetrics() {
	e := &r.Endpoint
	e.NoMetrics = r.has(readServerPage) && !r.flag(readServerPage)
	if r.Engine != engine.Endpoint {
		return
	}
	for i, raw := range r.list(serverPages) {
		address, err := httpurl.Complete(fmt.Sprintf("%s number %d", r.name(serverPages), i+1), raw, "/metrics")
		if err != nil {
			r.reject(serverPages, err)
		}
		if !slices.Contains(e.MetricsURLs, address) {
			e.MetricsURLs = append(e.MetricsURLs, address)
		}
	}
	if e.NoMetrics && e.MetricsURLs != nil {
		r.refuse(serverPages, "{endpoint.metrics_urls} names metrics to read, and {endpoint.read_metrics} has none read; keep one")
	}
}

// slo, like goodput, refuses limits that could not be judged, which would show only after the run.
func (r *resolver) slo() {
	const firstToken, perToken, percentile = "server.traffic.slo.ttft_ms", "server.traffic.slo.tpot_ms", "server.traffic.slo.percentile"
	limit := r.firstDiffering(firstToken + " " + perToken)
	slo := journal.SLO{TTFTMS: r.optional(firstToken), TPOTMS: r.optional(perToken), Percentile: r.number(percentile)}
	switch {
	case limit == "" && r.given[percentile].IsFlag():
		r.unused("{server.traffic.slo.percentile} changes nothing without {server.traffic.slo.ttft_ms} or {server.traffic.slo.tpot_ms}")
	case limit == "":
	case !r.able.Streams:
		r.refuseAPI(limit, "%s cannot be judged with %s, which streams no tokens; use {server.traffic.goodput} with request_latency", r.name(limit), r.apiName())
	case !r.Endpoint.Streaming:
		r.refuse(limit, "%s needs the tokens' times; turn on {request.streaming}", r.name(limit))
	default:
		r.SLO = &slo
	}
}

func (r *resolver) goodput() {
	const path = "server.traffic.goodput"
	var pairs Pairs
	switch given := r.get(path).(type) {
	case Pairs:
		pairs = strings.Fields(strings.Join(given, " "))
	case map[string]any:
		for _, metric := range slices.Sorted(maps.Keys(given)) {
			if given[metric] != nil {
				pairs = append(pairs, metric+":"+Text(given[metric]))
			}
		}
	}
	if len(pairs) == 0 {
		return
	}
	limits, err := parseGoodput(r.name(path), pairs, tally.GoodputMetrics())
	if err != nil {
		r.reject(path, err)
		return
	}
	r.Goodput = limits
	if len(pairs) > len(limits) {
		r.unused("{server.traffic.goodput} names a metric more than once, and only its last limit counts")
	}
	for _, metric := range slices.Sorted(maps.Keys(limits)) {
		ofImages := strings.HasPrefix(metric, "image_")
		switch {
		case metric == "request_latency":
		case ofImages != r.able.NeedsImages || !ofImages && !r.able.Streams:
			r.refuseAPI(path, "{server.traffic.goodput} %s cannot be judged with %s; use request_latency", metric, r.apiName())
		case !ofImages && !r.Endpoint.Streaming:
			r.refuse(path, "{server.traffic.goodput} %s needs the tokens' times; turn on {request.streaming}, or use request_latency", metric)
		}
	}
}
