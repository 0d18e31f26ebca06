package prom

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor"
)

// This file follows each card's energy counter through dcgm-exporter's series. A card has one
// counter, and a series for each pod, MIG slice and scrape that it has had.

const (
	cardEnergy = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
	cardPower  = "DCGM_FI_DEV_POWER_USAGE"
	// mostWatts is more than any card draws.
	mostWatts = 5000
)

// A pod is the zero value where there is none.
type pod struct{ cluster, namespace, name string }

// exporterPod is the label that Prometheus gives to a card that has no pod of its own.
var exporterPod = regexp.MustCompile(`dcgm[-_]?exporter`)

func podOf(s *series) pod {
	name := cmp.Or(s.labels["exported_pod"], s.labels["pod_name"], s.labels["pod"], s.labels["kubernetes_pod_name"])
	if name == "" || exporterPod.MatchString(name) {
		return pod{}
	}
	namespace := cmp.Or(s.labels["exported_namespace"], s.labels["pod_namespace"], s.labels["namespace"], s.labels["kubernetes_namespace"])
	return pod{s.labels["cluster"], namespace, name}
}

// cardID is "" for a series that names no card. Some exporters give a MIG slice's UUID for its card's.
func cardID(s *series) string {
	id := s.labels["UUID"]
	if strings.HasPrefix(id, "MIG-") {
		id = hostOf(s) + "/gpu" + s.labels["gpu"]
	}
	return strings.ToLower(id)
}

func hostOf(s *series) string {
	return cmp.Or(s.labels["Hostname"], s.labels["hostname"], s.labels["instance"])
}

func cardBasis(s *series) sensor.Basis {
	if s.labels["simulated"] == "true" {
		return sensor.Simulated
	}
	return sensor.Measured
}

// A holder is a pod that has a card, or a MIG slice of it.
type holder struct {
	pod
	slice string
	size  int // of the slice, in the card's smallest
}

// A reading is one series' point.
type reading struct {
	step   int
	joules float64
	holder holder
}

// A draw is what a card drew between two steps. Several may have the same steps.
type draw struct {
	from, to int
	joules   float64
	share    float64 // of that time
	holders  []holder
	// unsure has those of either end, if the card changed hands at an unknown moment.
	unsure bool
}

// readingsOf has a card's readings, by step.
func readingsOf(all []*series) (steps [][]reading) {
	var readings []reading
	for _, s := range all {
		h := holder{pod: podOf(s), slice: s.labels["GPU_I_ID"]}
		h.size = max(1, sensor.NewSlice(h.slice, s.labels["GPU_I_PROFILE"]).Size)
		for _, p := range s.points {
			readings = append(readings, reading{step: p.step, joules: p.value / 1000, holder: h})
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.joules, b.joules)) })
	for len(readings) > 0 {
		n := 1
		for n < len(readings) && readings[n].step == readings[0].step {
			n++
		}
		steps = append(steps, readings[:n])
		readings = readings[n:]
	}
	return steps
}

// A follower walks along one card's counter.
type follower struct {
	grid    grid
	step    int      // at which the counter last moved
	joules  float64  // its value then
	holders []holder // since then
	draws   []draw
}

// drawsOf gives all that a card is known to have drawn.
func drawsOf(g grid, all []*series) []draw {
	steps := readingsOf(all)
	first := steps[0]
	f := follower{grid: g, step: first[0].step, joules: first[len(first)-1].joules, holders: holdersIn(first, 0)}
	for i := 1; i < len(steps); i++ {
		f.take(steps[i], steps[min(i+1, len(steps)-1)])
	}
	return f.draws
}

// take is given a step's readings, lowest first, and those of the step after.
func (f *follower) take(readings, next []reading) {
	step := readings[0].step
	elapsed := f.grid.span(f.step, step).Seconds() + staleness.Seconds()
	// Two exporters, or two slices, refresh at different moments, so a value a little back is no restart.
	floor := max(f.joules/2, f.joules-mostWatts*staleness.Seconds())
	restarted := slices.IndexFunc(readings, func(r reading) bool { return r.joules >= floor })
	if restarted < 0 {
		restarted = len(readings)
	}
	after, before := readings[:restarted], readings[restarted:]
	if len(before) > 0 {
		f.advance(before, next, elapsed)
	}
	if len(after) == 0 {
		return
	}
	// The driver was loaded again. Until then the node may have been off, so only this step is known.
	sharesStep := len(before) > 0
	f.joules = 0
	f.step = step - 1
	f.holders = holdersIn(after, 0)
	count := len(f.draws)
	f.advance(after, next, f.grid.step.Seconds()+staleness.Seconds())
	for i := count; sharesStep && i < len(f.draws); i++ {
		f.draws[i].share = 0
	}
}

// advance books the rise to the highest of some readings. A pod that gave up the card in this step
// has its series' last value to say where its part ends.
func (f *follower) advance(readings, next []reading, seconds float64) {
	top := readings[len(readings)-1]
	risen := top.joules - f.joules
	if risen <= 0 { // the exporter has not refreshed, or is stuck
		return
	}
	present := holdersIn(readings, 0)
	if risen <= mostWatts*seconds {
		f.book(readings, next, present)
	}
	f.step = top.step
	f.joules = top.joules
	f.holders = slices.DeleteFunc(present, func(h holder) bool { return !holds(next, h) })
	if len(f.holders) == 0 {
		f.holders = holdersIn(readings, top.joules)
	}
}

func (f *follower) book(readings, next []reading, present []holder) {
	top := readings[len(readings)-1]
	whole := draw{from: f.step, to: top.step, joules: top.joules - f.joules, share: 1, holders: present}
	if slices.ContainsFunc(f.holders, func(h holder) bool { return holds(readings, h) }) {
		f.bookInTurn(whole, readings, next)
		return
	}
	if f.grid.span(whole.from, whole.to).Seconds() > f.grid.step.Seconds()+staleness.Seconds() {
		whole.holders = slices.Concat(f.holders, present)
		whole.unsure = true
		f.draws = append(f.draws, whole)
		return
	}
	f.bookInTurn(whole, readings, next)
}

// bookInTurn cuts a draw where each series that ends in it does. A piece belongs to those that reach
// its end, unless they are waiting for a slice that another still has.
func (f *follower) bookInTurn(whole draw, readings, next []reading) {
	reached := f.joules
	for i, r := range readings {
		isCut := i == len(readings)-1 || !holds(next, r.holder) && r.joules >= highest(readings, r.holder)
		if !isCut || r.joules <= reached {
			continue
		}
		piece := whole
		piece.joules = r.joules - reached
		piece.share = piece.joules / whole.joules
		piece.holders = slices.DeleteFunc(slices.Clone(whole.holders), func(h holder) bool {
			hasLeft := !holds(next, h) && highest(readings, h) < r.joules
			isWaiting := h != r.holder && h.slice == r.holder.slice && !holds(next, r.holder) && !slices.Contains(f.holders, h)
			return hasLeft || isWaiting
		})
		f.draws = append(f.draws, piece)
		reached = r.joules
	}
}

func holds(readings []reading, h holder) bool {
	return slices.ContainsFunc(readings, func(r reading) bool { return r.holder == h })
}

func highest(readings []reading, h holder) float64 {
	most := math.Inf(-1)
	for _, r := range readings {
		if r.holder == h {
			most = max(most, r.joules)
		}
	}
	return most
}

// holdersIn lists each once, of the readings that reach a value.
func holdersIn(readings []reading, least float64) (holders []holder) {
	for _, r := range readings {
		if r.joules >= least && !slices.Contains(holders, r.holder) {
			holders = append(holders, r.holder)
		}
	}
	return holders
}
