package highest

import (
	"math"
	"slices"
	"strconv"
)

// This file picks each load from those before it and nothing else.

const (
	// closeEnough is how far above the answer the load that fell short may lie.
	closeEnough = 1.03
	// mostLoads ends a search whose runs keep contradicting each other.
	mostLoads = 24
)

// A probe is a load, and what its runs showed.
type probe struct {
	load float64
	kept bool
	// strain is its worst latency over the limit, and 0 if that is not known.
	strain float64
	// served is the share of the load that an overloaded server got through, and else 0.
	served float64
	// hopeless says that requests missed the SLO even with the server to themselves.
	hopeless bool
}

// A Range bounds a search, and says where it begins.
type Range struct{ Least, Start, Most float64 }

// bracket gives the highest load that kept the SLO, and the lowest above it. Either may be nil.
func bracket(probes []probe) (low, high *probe) {
	for i, p := range probes {
		if p.kept && (low == nil || p.load > low.load) {
			low = &probes[i]
		}
	}
	for i, p := range probes {
		above := low == nil || p.load > low.load
		if above && (high == nil || p.load < high.load) {
			high = &probes[i]
		}
	}
	return low, high
}

// next gives the load to try, unless the search is over.
func (r Range) next(probes []probe) (load float64, more bool) {
	low, high := bracket(probes)
	switch {
	case len(probes) == 0:
		return r.Start, true
	case low == nil && high.hopeless:
		return 0, false
	case low == nil:
		load = high.load / stride(high.strain)
	case high == nil:
		load = low.load * stride(low.strain)
	case high.load > closeEnough*low.load:
		load = between(*low, *high, probes)
	case corroborated(*high, probes):
		return 0, false
	default:
		load = high.load * 1.05
	}
	load = min(max(rounded(load), r.Least), r.Most)
	tried := slices.ContainsFunc(probes, func(p probe) bool { return p.load == load })
	return load, !tried
}

// stride is the factor by which to move from a load that is on one side of all those tried. Near
// the limit it is small, since a run far past it leaves the server a long queue.
func stride(strain float64) float64 {
	if strain > 0.4 && strain < 1.5 {
		return 2
	}
	return 4
}

// between picks a load inside a bracket. A queue's or a batch's latency grows as 1/(1 − load/capacity),
// so its inverse is a straight line in the load. Where the lower end shows no sign of the limit, or
// that line keeps landing on one side, it halves.
func between(low, high probe, probes []probe) float64 {
	const closing = 1.024 // within closeEnough, however it is rounded
	load := math.Sqrt(low.load * high.load)
	oneSided := len(probes) > 2 && probes[len(probes)-1].kept == probes[len(probes)-2].kept
	rising := low.strain > 0.3 && high.strain > 1
	if rising && !oneSided {
		share := (1/low.strain - 1) / (1/low.strain - 1/high.strain)
		load = low.load + share*(high.load-low.load)
	}
	capacity := high.served * high.load
	if capacity > closeEnough*low.load {
		load = min(load, capacity)
	}
	if high.load < closing*closing*low.load {
		return math.Sqrt(low.load * high.load)
	}
	return min(max(load, low.load*closing), high.load/closing)
}

// corroborated reports whether a load a little higher fell short too. One miss alone may be a
// server that was cold, or busy with something else.
func corroborated(miss probe, probes []probe) bool {
	const near = 1.3
	return slices.ContainsFunc(probes, func(p probe) bool { return p.load > miss.load && p.load <= near*miss.load })
}

// rounded has three digits.
func rounded(load float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(load, 'g', 3, 64), 64) // it was just written
	return short
}
