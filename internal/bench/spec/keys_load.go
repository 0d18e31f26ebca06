package spec

import "time"

// This file is the part of the table for the shapes of load that AIPerf's users ask for.

const (
	durationSeconds = "server.traffic.duration_seconds"
	graceSeconds    = "server.traffic.grace_seconds"
	traceFrom       = "server.traffic.trace_from_ms"
	traceTo         = "server.traffic.trace_to_ms"
	warmupCount     = "server.warmup.n_requests"
	warmupLimit     = "server.warmup.limit_seconds"
	warmupGrace     = "server.warmup.grace_seconds"
	warmupAtOnce    = "server.warmup.concurrency"
	warmupRate      = "server.warmup.rate"
	warmupArrival   = "server.warmup.arrival"
	lengthMix       = "task.length_mix"
	lengthRange     = "task.length_range_ratio"
	serverPages     = "endpoint.metrics_urls"
	readServerPage  = "endpoint.read_metrics"
)

// LongestWait is the most seconds that a setting may give, and stands for no limit.
const LongestWait = maxSeconds

func loadShapeKeys() []key {
	return []key{
		amount(durationSeconds, "Stop sending after this long, or sooner at a count or a trace's end, and measure until the last reply", nil, 0.01, maxSeconds).
			flag(loadFlags, "--benchmark-duration").timedIn(time.Second),
		wait(graceSeconds, "How long to wait for replies after {server.traffic.duration_seconds}; the rest are cut off", 30).
			flag(loadFlags, "--benchmark-grace-period").timedIn(time.Second),
		amount(traceFrom, "Leave out a trace's requests whose timestamps are before this, in `ms`", nil, 0, 1e13).
			flag(loadFlags, "--fixed-schedule-start-offset"),
		amount(traceTo, "Leave out a trace's requests whose timestamps are after this, in `ms`", nil, 0, 1e13).
			flag(loadFlags, "--fixed-schedule-end-offset"),

		amount(warmupLimit, "Send unmeasured requests for this long, or until {server.warmup.n_requests} have gone", nil, 0.01, maxSeconds).
			flag(loadFlags, "--warmup-duration").timedIn(time.Second),
		wait(warmupGrace, "How long to wait for replies after {server.warmup.limit_seconds}; by default, all are waited for", nil).
			flag(loadFlags, "--warmup-grace-period").timedIn(time.Second),
		count(warmupAtOnce, "The warm-up's own concurrency, or at a rate its cap", nil, 1, maxConcurrency).
			flag(loadFlags, "--warmup-concurrency"),
		amount(warmupRate, "The warm-up's own requests a second", nil, minRate, maxRate).
			flag(loadFlags, "--warmup-request-rate"),
		choice(warmupArrival, "The warm-up's own `pattern` of arrivals: constant, poisson or gamma", poisson, gamma, constant).unset().
			flag(loadFlags, "--warmup-arrival-pattern"),

		word(lengthMix, "A `mix` of made-up requests, as IN,OUT:PERCENT;… with any standard deviation after a bar, such as 256|10,128:60;2048,512:40", nil).
			flag(promptFlags, "--sequence-distribution --seq-dist"),
		amount(lengthRange, "Draw the lengths of made-up prompts and of replies evenly from this `share` below their means to as much above", 0, 0, 0.999).
			flag(promptFlags, "--random-range-ratio"),

		words(serverPages, "The `URLs` of the engines' own metrics, if they are not at the server's address").
			flag(serverFlags, "--server-metrics"),
		toggle(readServerPage, "Read the server's own metrics, which show its batch, its queue and other clients", true).
			flag(serverFlags, "--no-server-metrics").setting(false).saying("do not read the server's own metrics, so that other clients go unseen"),
	}
}
