package study

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
)

// This file says which runs share a loaded engine: those that follow each other within a cycle, and
// differ only in their traffic. Each cycle loads it anew, so an experiment's spread still covers
// what differs from one start to the next.

// reuses reports whether a run is to get the engine of the one before it.
func (p *Plan) reuses(before, after turn) bool {
	load := p.forecasts[after.experiment].Load
	mayShare := p.Execution.ReuseEngine && p.Cluster == nil && load != experiment.Load{}
	return mayShare && before.cycle == after.cycle && before.experiment != after.experiment && load == p.forecasts[before.experiment].Load
}

// likelyAfter is the seconds that a run is likely to take when it follows another.
func (p *Plan) likelyAfter(before, after turn) float64 {
	f := p.forecasts[after.experiment]
	if p.reuses(before, after) {
		return f.Likely - f.Saved
	}
	return f.Likely
}

// byLoad puts the cells that can share an engine together, where the first of them is.
func (p *Plan) byLoad(cells []int) []int {
	return slices.Concat(groupBy(cells, func(cell int) string {
		load := p.forecasts[cell].Load
		if load == (experiment.Load{}) {
			return fmt.Sprint(cell)
		}
		return string(load[:])
	})...)
}

// gatherLoads makes a shuffled cycle a shuffle of the engines, and of the traffic on each. The other
// orders are the user's choice, and stay as they are.
func (p *Plan) gatherLoads() {
	if p.Execution.Order != spec.Shuffle || !p.Execution.ReuseEngine || p.Cluster != nil {
		return
	}
	for cycle := range slices.Chunk(p.turns, len(p.Cells)) {
		cells := make([]int, len(cycle))
		for i, t := range cycle {
			cells[i] = t.experiment
		}
		for i, cell := range p.byLoad(cells) {
			cycle[i].experiment = cell
		}
	}
}

// handOver stops the engine of the last run, unless the next is to have it. That comes before their
// gap, so that the cards rest empty.
func (s *Series) handOver(index int) {
	cell, _ := s.At(index)
	next := turn{cell, s.runs.Runs[index].Cycle}
	if s.last == nil || !s.plan.reuses(*s.last, next) {
		s.standby.Stop()
	}
	s.last = &next
}
