package spec

import (
	"cmp"
	"math"
)

// This file has the rules for the traffic that warms a server up.

// serverWarmup is a file's, whose default is to go on until the cards are steady.
func (r *resolver) serverWarmup() {
	const mode, duration = "server.warmup.mode", "server.warmup.duration_seconds"
	if (r.has(warmupCount) || r.has(warmupLimit)) && !r.has(mode) {
		r.assume(mode, "fixed")
		r.assume(duration, 0)
	}
	w := &r.Warmup
	w.Seconds = r.number(duration)
	w.RestSeconds = r.number("server.cooldown_seconds")
	w.UntilSteady = r.text(mode) == "composite"
	if w.UntilSteady {
		w.Seconds = r.number("server.warmup.timeout_seconds")
	}
	r.warmupLoad()
}

// warmupLoad gives the warm-up its end, and any pace of its own. It follows the measured traffic's rules.
func (r *resolver) warmupLoad() {
	w := &r.Warmup
	if r.has(warmupLimit) {
		w.Deadline = Deadline{Seconds: r.number(warmupLimit), GraceSeconds: maxSeconds}
	}
	if r.has(warmupGrace) {
		w.Deadline.GraceSeconds = r.number(warmupGrace)
		if !r.has(warmupLimit) {
			r.refuse(warmupGrace, "{server.warmup.grace_seconds} follows a warm-up of a set time; give {server.warmup.limit_seconds}, or drop it")
		}
	}
	own := r.firstDiffering(warmupAtOnce + " " + warmupRate + " " + warmupArrival)
	if own == "" {
		return
	}
	pace := r.warmupPace()
	if r.Traffic.WarmupRequests == 0 && w.Deadline.Seconds == 0 && w.Seconds == 0 {
		r.unused("%s changes nothing without {server.warmup.n_requests} or {server.warmup.limit_seconds}", r.name(own))
		return
	}
	w.Pace = &pace
}

// warmupPace is the measured traffic's, but for what the warm-up has of its own.
func (r *resolver) warmupPace() Traffic {
	t := r.Traffic
	rate := cmp.Or(r.number(warmupRate), t.Rate)
	atOnce := r.count(warmupAtOnce)
	pattern := r.text(warmupArrival)
	if rate == 0 {
		if pattern != "" {
			r.unused("{server.warmup.arrival} changes nothing without {server.warmup.rate}")
		}
		return Traffic{Concurrency: cmp.Or(atOnce, t.Concurrency)}
	}
	pace := Traffic{Rate: rate, Cap: cmp.Or(atOnce, t.Cap), Burstiness: t.Burstiness, Seed: cmp.Or(t.Seed, r.Workload.Seed)}
	if t.Rate == 0 {
		pace.Burstiness = r.burstiness()
		if r.has(concurrency) {
			pace.Cap = cmp.Or(atOnce, t.Concurrency)
		}
	}
	switch {
	case pattern == constant:
		pace.Burstiness = 0
	case pattern == gamma && r.has(smoothness):
		pace.Burstiness = 1 / math.Sqrt(r.number(smoothness))
	case pattern == gamma:
		pace.Burstiness = r.number(burstiness)
	case pattern == poisson:
		pace.Burstiness = 1
	}
	return pace
}
