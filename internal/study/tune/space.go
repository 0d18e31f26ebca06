package tune

import (
	"maps"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// A space says how alike the settings of a sweep are, key by key.
type space struct {
	size int
	axes []axis
}

// An axis is one key. Its numbers are placed by their rank, since whoever wrote the sweep
// spaced them as they thought the effect goes. Any other value, or none, stands alone.
type axis struct {
	level []int     // of each setting
	place []float64 // of each level, from -1 to 1, or NaN
}

func newSpace(settings []map[string]any) space {
	keys := map[string]bool{}
	for _, s := range settings {
		for key := range s {
			keys[key] = true
		}
	}
	sp := space{size: len(settings)}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var a axis
		var numbers []float64
		levels := map[string]int{}
		for _, s := range settings {
			text := spec.Text(s[key])
			if _, seen := levels[text]; !seen {
				n, isNumber := spec.Number(s[key])
				if isNumber {
					numbers = append(numbers, n)
				} else {
					n = math.NaN()
				}
				levels[text] = len(a.place)
				a.place = append(a.place, n)
			}
			a.level = append(a.level, levels[text])
		}
		slices.Sort(numbers)
		for i, n := range a.place {
			if rank, found := slices.BinarySearch(numbers, n); found && len(numbers) > 2 {
				a.place[i] = 2*float64(rank)/float64(len(numbers)-1) - 1
			} else {
				a.place[i] = math.NaN()
			}
		}
		if len(a.place) > 1 {
			sp.axes = append(sp.axes, a)
		}
	}
	return sp
}

// similarity is the covariance of a key's effect at two levels: a trend, and a Matérn curve
// around it, which allows for a knee.
func (a axis) similarity(i, j int) float64 {
	const reach = 1.2
	u, v := a.place[i], a.place[j]
	switch {
	case !math.IsNaN(u + v):
		r := math.Sqrt(5) * math.Abs(u-v) / reach
		return u*v + (1+r+r*r/3)*math.Exp(-r)
	case i == j:
		return 1
	}
	return 0
}

// A view is the similarity of every level to the settings that were tried: by axis, level and setting.
type view struct {
	space
	tried []int
	to    [][][]float64
}

func (s space) from(tried []int) view {
	v := view{s, tried, make([][][]float64, len(s.axes))}
	for k, a := range s.axes {
		v.to[k] = make([][]float64, len(a.place))
		for level := range a.place {
			for _, cell := range tried {
				v.to[k][level] = append(v.to[k][level], a.similarity(level, a.level[cell]))
			}
		}
	}
	return v
}

// covariance fills row with that between a setting and the first of those tried. As a
// product over the keys it holds each one's own effect, and ever weaker interactions.
func (v view) covariance(row []float64, cell int, weights []float64) {
	for i := range row {
		row[i] = 1
	}
	for k, a := range v.axes {
		w := weights[k]
		for i, similar := range v.to[k][a.level[cell]][:len(row)] {
			row[i] *= 1 + w*similar
		}
	}
}

func (s space) variance(cell int, weights []float64) float64 {
	product := 1.0
	for k, a := range s.axes {
		level := a.level[cell]
		product *= 1 + weights[k]*a.similarity(level, level)
	}
	return product
}
