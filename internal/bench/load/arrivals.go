package load

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Arrivals is an open loop that sends Rate requests a second, however slowly the server answers.
type Arrivals struct {
	Rate float64
	// Burstiness is the gaps' coefficient of variation. At 0 they are even. Above it they are
	// drawn from a gamma distribution, and at 1 the arrivals are Poisson.
	Burstiness float64
	Seed       uint64
	// Cap is the most requests in flight, or 0. One that must wait is still timed from
	// when it was due.
	Cap int
}

// Run implements Pattern.
func (a Arrivals) Run(ctx context.Context, count int, prepare Prepare) {
	if a.Burstiness == 0 {
		openLoop(ctx, count, a.Cap, prepare, func(n int) float64 { return float64(n) / a.Rate })
		return
	}
	shape := 1 / (a.Burstiness * a.Burstiness)
	gaps := distuv.Gamma{Alpha: shape, Beta: shape * a.Rate, Src: rand.NewPCG(a.Seed, 0x617272697665)}
	var elapsed float64
	openLoop(ctx, count, a.Cap, prepare, func(n int) float64 {
		if n > 0 {
			elapsed += gaps.Rand()
		}
		return elapsed
	})
}
