// Package loads predicts what traffic costs at any load. From the runs in a profile it learns power
// and speed as functions of the batch; docs/energy-profiles.md explains both.
//
// It is apart from package estimate so that the library does not carry it.
package loads

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/stats"
)

// recordMore is the fix for a load that the runs say too little of.
const recordMore = "record the server with wattmark record -u, which sweeps the loads, or add a run with wattmark record --from"

// ErrNoRuns is the error of a profile that says nothing of how load changes energy.
var ErrNoRuns = errors.New("the profile holds no run at any load, only rows of single tasks; " + recordMore)

// Model is what a profile's runs show.
type Model struct {
	runs []*estimate.Run
	// power is nil if no run gives it.
	power *power
	speed speed
	// limitW is the most that the devices may draw.
	limitW float64
	doubts notice.List

	// concurrencies spans the runs' own, and batches what they spent some time at.
	concurrencies, batches span
	// inputs and contexts span the lengths of most requests.
	inputs, contexts span
	mostInFlight     int
	streamed         bool
}

// A span is the values of something that were recorded.
type span struct{ low, high float64 }

func noSpan() span { return span{math.Inf(1), math.Inf(-1)} }

func (s span) with(low, high float64) span { return span{min(s.low, low), max(s.high, high)} }

// reach is the factor by which a value lies outside, or 1 inside.
func (s span) reach(v float64) float64 { return max(1, s.low/v, v/s.high) }

// shortLength is added to lengths before they are compared, as all that are shorter behave alike.
const shortLength = 100

// Learn fits a profile's runs.
func Learn(p *estimate.Profile) (*Model, error) {
	const edge = 0.05
	m := &Model{concurrencies: noSpan(), batches: noSpan(), inputs: noSpan(), contexts: noSpan()}
	used := estimate.Profile{Setup: p.Setup}
	for _, recording := range p.Recordings {
		if recording.Run == nil {
			continue
		}
		used.Recordings = append(used.Recordings, recording)
		run := *recording.Run
		run.Requests = slices.Clone(run.Requests)
		estimate.SortByStart(run.Requests)
		d := recordedDemand(&run)
		batches := d.batches()
		if len(batches) == 0 {
			continue
		}
		m.runs = append(m.runs, &run)
		m.concurrencies = m.concurrencies.with(d.concurrency(), d.concurrency())
		m.batches = m.batches.with(stats.Quantile(batches, edge), stats.Quantile(batches, 1-edge))
		m.mostInFlight = max(m.mostInFlight, mostAtOnce(run.Requests, func(f estimate.Flight) float64 { return f.StartS }))
		var inputs, contexts []float64
		for _, f := range run.Requests {
			inputs = append(inputs, float64(f.Input)+shortLength)
			contexts = append(contexts, contextOf(f)+shortLength)
		}
		m.streamed = m.streamed || streamed(&run)
		slices.Sort(inputs)
		slices.Sort(contexts)
		m.inputs = m.inputs.with(stats.Percentile(inputs, edge), stats.Percentile(inputs, 1-edge))
		m.contexts = m.contexts.with(stats.Percentile(contexts, edge), stats.Percentile(contexts, 1-edge))
	}
	if len(m.runs) == 0 {
		return nil, ErrNoRuns
	}
	// How a run was split between its requests plays no part here.
	m.doubts = slices.DeleteFunc(used.Doubts(), func(n notice.Notice) bool { return n.Code == notice.EqualShare })
	m.speed = fitSpeed(m.runs)
	m.power = fitPower(m.runs, m.speed.coefficients[promptTerm])
	m.limitW = m.trustedLimit(p.Setup.Devices)
	return m, nil
}

// trustedLimit is the sum of the devices' power limits. It is infinite if one is not known, or if a run drew well over it.
func (m *Model) trustedLimit(devices []estimate.Device) (watts float64) {
	for _, d := range devices {
		watts += cmp.Or(d.PowerLimitW, math.Inf(1))
	}
	const overshoot = 1.1
	exceeds := func(r *estimate.Run) bool { return r.IdleW+slices.Max(r.AboveIdleW) > overshoot*watts }
	if watts == 0 || slices.ContainsFunc(m.runs, exceeds) {
		return math.Inf(1)
	}
	return watts
}

func streamed(r *estimate.Run) bool {
	return slices.ContainsFunc(r.Requests, func(f estimate.Flight) bool { return f.TTFTS > 0 })
}

// Streamed reports whether the runs tell the wait for a first token from the time between tokens.
func (m *Model) Streamed() bool { return m.streamed }

// supports refuses a concurrency that the runs say nothing of. One steady load cannot tell what
// it costs to be busy from what each token costs.
func (m *Model) supports(concurrency float64) error {
	const oneLoad = 1.1
	nearest := min(max(concurrency, m.batches.low), m.batches.high)
	if m.concurrencies.high > oneLoad*m.concurrencies.low || estimate.Alike(concurrency, nearest) {
		return nil
	}
	return fmt.Errorf("the profile was recorded at one load, of about %.0f in flight, and this traffic has about %.0f; %s", m.concurrencies.high, concurrency, recordMore)
}

// couldServe refuses times that the recorded server cannot have given, as they are far quicker
// than its quickest run, and at no lighter a load.
func (m *Model) couldServe(flights []estimate.Flight, concurrency float64) error {
	const quicker = 3
	lighter := concurrency < m.concurrencies.low && !estimate.Alike(concurrency, m.concurrencies.low)
	if lighter || quicker*tokenSeconds(flights) >= quickestToken(m.runs) {
		return nil
	}
	return errors.New("the requests ran over three times as fast as in any of the profile's runs, so their times are of another server, or of several; " +
		"predict them from their arrivals, with wattmark estimate --speed 1")
}

// tokenSeconds is how long some requests took for each token of output, or its like in input.
func tokenSeconds(flights []estimate.Flight) float64 {
	// inputPerStep is about how many input tokens take as long as one of output.
	const inputPerStep = 100
	var seconds, tokens float64
	for _, f := range flights {
		seconds += f.LatencyS
		tokens += float64(f.Output) + float64(f.Input)/inputPerStep
	}
	return seconds / max(tokens, 1)
}

func quickestToken(runs []*estimate.Run) float64 {
	seconds := math.Inf(1)
	for _, r := range runs {
		seconds = min(seconds, tokenSeconds(r.Requests))
	}
	return seconds
}

// lengthsReach is the factor by which the mean lengths of some requests lie outside those recorded.
func (m *Model) lengthsReach(flights []estimate.Flight) float64 {
	var input, context float64
	for _, f := range flights {
		input += float64(f.Input)
		context += contextOf(f)
	}
	n := float64(len(flights))
	return max(m.inputs.reach(input/n+shortLength), m.contexts.reach(context/n+shortLength))
}
