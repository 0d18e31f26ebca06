// Package trend finds how one quantity moves with another.
package trend

import (
	"math"

	"github.com/wattmark/wattmark/internal/stats"
)

// Point is one observation.
type Point struct{ X, Y float64 }

// CommonSlope fits parallel lines, one through each group, by least squares. margin is
// the half-width of the slope's 95 % interval. ok is false if the points are too few.
func CommonSlope(groups [][]Point) (slope, margin float64, ok bool) {
	var xx, xy, yy float64
	freedom := -1
	for _, points := range groups {
		var centre Point
		for _, p := range points {
			centre.X += p.X / float64(len(points))
			centre.Y += p.Y / float64(len(points))
		}
		for _, p := range points {
			x, y := p.X-centre.X, p.Y-centre.Y
			xx += x * x
			xy += x * y
			yy += y * y
		}
		freedom += max(len(points)-1, 0)
	}
	if freedom < 1 || xx == 0 {
		return 0, 0, false
	}
	slope = xy / xx
	return slope, stats.Student95(float64(freedom)) * math.Sqrt(max(yy-slope*xy, 0)/float64(freedom)/xx), true
}
