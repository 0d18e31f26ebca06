package study

import (
	"math/rand/v2"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// A turn is a run's experiment, by its place among them, and its cycle from 1.
type turn struct{ experiment, cycle int }

func order(kind string, experiments, cycles int, seed int64) []turn {
	turns := make([]turn, 0, experiments*cycles)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for cycle := range cycles {
		row := make([]int, experiments)
		for i := range row {
			row[i] = i
		}
		switch {
		case kind == spec.Shuffle:
			random.Shuffle(experiments, func(i, j int) { row[i], row[j] = row[j], row[i] })
		case kind == spec.Reverse && cycle%2 == 1:
			slices.Reverse(row)
		case kind == spec.LatinSquare:
			williams(row, cycle)
		}
		for _, experiment := range row {
			turns = append(turns, turn{experiment, cycle + 1})
		}
	}
	if kind == spec.Sequential {
		slices.SortStableFunc(turns, func(a, b turn) int { return a.experiment - b.experiment })
	}
	return turns
}

// williams fills in a row of a design in which each experiment takes each place, and
// follows each other, equally often. The first row is 0, 1, n−1, 2, n−2 …, and each next
// adds one. For an odd n the square is balanced only together with its mirror image.
func williams(row []int, number int) {
	n := len(row)
	for place := range row {
		step := (place + 1) / 2
		if place%2 == 0 {
			step = n - step
		}
		row[place] = (number + step) % n
	}
	if n%2 == 1 && number/n%2 == 1 {
		slices.Reverse(row)
	}
}

// balancedAfter is the number of cycles in a whole Williams design.
func balancedAfter(experiments int) int { return experiments * (1 + experiments%2) }
