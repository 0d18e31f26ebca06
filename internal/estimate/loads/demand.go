package loads

import (
	"math"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file lays traffic out in steps of time, as the terms that power is a sum of.

// The terms of a step's energy.
const (
	busyTerm    = iota // seconds with anything in flight
	outputTerm         // tokens
	inputTerm          // tokens
	coolingTerm        // seconds just after the last request, before the clocks come down
	powerTerms
)

const (
	// coolingS is about how long an RTX 3090 stays above idle.
	coolingS = 2.0
	// prefillS is how long before its first token a prompt is charged, so that none is while it queues.
	prefillS = 1.0
)

// A demand is what some traffic asks of its servers in each step of a stretch of time.
type demand struct {
	fromS, stepS float64
	terms        [powerTerms][]float64
	// inFlight is in request-seconds.
	inFlight []float64
}

// newDemand adds up the replicas, each of which has its requests in order of their start.
func newDemand(replicas [][]estimate.Flight, fromS, stepS float64, steps int) *demand {
	var terms [powerTerms]spreader
	for i := range terms {
		terms[i] = newSpreader(fromS, stepS, steps)
	}
	inFlight := newSpreader(fromS, stepS, steps)
	for _, flights := range replicas {
		busyUntil := flights[0].StartS
		for i, f := range flights {
			first := f.StartS + f.TTFTS
			terms[inputTerm].add(max(f.StartS, first-prefillS), first, float64(f.Input))
			terms[outputTerm].add(first, f.EndS(), float64(f.Output))
			inFlight.cover(f.StartS, f.EndS())
			terms[busyTerm].cover(max(f.StartS, busyUntil), f.EndS())
			busyUntil = max(busyUntil, f.EndS())
			cooled := busyUntil + coolingS
			if i+1 < len(flights) {
				cooled = min(cooled, flights[i+1].StartS)
			}
			terms[coolingTerm].cover(busyUntil, cooled)
		}
	}
	d := &demand{fromS: fromS, stepS: stepS, inFlight: inFlight.finish()}
	for i := range terms {
		d.terms[i] = terms[i].finish()
	}
	return d
}

// pauseForPrompts moves one server's output tokens out of the time in which it read prompts, at
// so many seconds a token. Left even, they would take credit for the power of prefill.
func (d *demand) pauseForPrompts(flights []estimate.Flight, inputTokenS float64) {
	const leastShare = 0.1
	var changes []change
	var before float64
	shares := make([]float64, len(d.inFlight))
	for step, tokens := range d.terms[inputTerm] {
		shares[step] = max(leastShare, 1-tokens*inputTokenS/d.stepS)
		changes = append(changes, change{d.fromS + float64(step)*d.stepS, shares[step] - before})
		before = shares[step]
	}
	decoding := newLevel(changes)
	output := newSpreader(d.fromS, d.stepS, len(shares))
	for _, f := range flights {
		first := f.StartS + f.TTFTS
		output.add(first, f.EndS(), float64(f.Output)/max(leastShare, decoding.mean(max(first, d.fromS), f.EndS())))
	}
	for step, tokens := range output.finish() {
		d.terms[outputTerm][step] = tokens * shares[step]
	}
}

// demandOf covers traffic from its first start to its last end, in steps of about a second.
func demandOf(replicas [][]estimate.Flight) *demand {
	const mostSteps, leastSeconds = 1 << 20, 1e-6
	from, to := math.Inf(1), math.Inf(-1)
	for _, flights := range replicas {
		from = min(from, flights[0].StartS)
		for _, f := range flights {
			to = max(to, f.EndS())
		}
	}
	seconds := max(to-from, leastSeconds)
	steps := int(min(max(seconds, 1), mostSteps))
	return newDemand(replicas, from, seconds/float64(steps), steps)
}

func (d *demand) seconds() float64 { return d.stepS * float64(len(d.inFlight)) }

func (d *demand) at(step int) (x stats.Vector) {
	for i := range d.terms {
		x[i] = d.terms[i][step]
	}
	return x
}

func (d *demand) total() (x stats.Vector) {
	for i, steps := range d.terms {
		for _, v := range steps {
			x[i] += v
		}
	}
	return x
}

// batches is how many were in flight at a busy server in each step, weighted by the time that
// requests spent there.
func (d *demand) batches() (batches []stats.Weighted) {
	const rounding = 1e-9
	var all float64
	for step, seconds := range d.inFlight {
		busy := d.terms[busyTerm][step]
		if busy > rounding && seconds > rounding {
			batches = append(batches, stats.Weighted{Value: max(1, seconds/busy), Share: seconds})
			all += seconds
		}
	}
	for i := range batches {
		batches[i].Share /= all
	}
	return batches
}

// concurrency is the mean number in flight, as the requests met it.
func (d *demand) concurrency() float64 {
	var mean float64
	for _, batch := range d.batches() {
		mean += batch.Share * batch.Value
	}
	return max(mean, 1)
}

// A spreader shares amounts between steps of time, at a cost that does not grow with their length.
type spreader struct {
	fromS, stepS float64
	sums         []float64
	// rises is the change, at each step, of what goes to every whole step from there on.
	rises []float64
}

func newSpreader(fromS, stepS float64, steps int) spreader {
	return spreader{fromS, stepS, make([]float64, steps+1), make([]float64, steps+1)}
}

// cover adds a stretch's own seconds.
func (s *spreader) cover(from, to float64) {
	if to > from {
		s.add(from, to, to-from)
	}
}

// add drops what lies outside the steps.
func (s *spreader) add(from, to, amount float64) {
	const rounding = 1e-6
	steps := float64(len(s.sums) - 1)
	from = (from - s.fromS) / s.stepS
	to = (to - s.fromS) / s.stepS
	if to < -rounding || from > steps+rounding {
		return
	}
	if to-from < rounding {
		s.sums[int(min(max(from, 0), steps-1))] += amount
		return
	}
	perStep := amount / (to - from)
	s.rise(min(max(from, 0), steps), perStep)
	s.rise(min(max(to, 0), steps), -perStep)
}

func (s *spreader) rise(at, perStep float64) {
	step := int(at)
	s.sums[step] -= perStep * (at - float64(step))
	s.rises[step] += perStep
}

// finish gives the sum in each step.
func (s *spreader) finish() []float64 {
	var level float64
	for i, rise := range s.rises {
		level += rise
		s.sums[i] = max(0, s.sums[i]+level)
	}
	return s.sums[:len(s.sums)-1]
}
