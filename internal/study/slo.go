package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file judges an SLO over repeated runs. To ask that every run meet it would fail any setting
// near its limit by chance, and the more surely the more often it is run.

// NearMiss is the most strain that one run may show, and be put down to chance.
const NearMiss = 1.05

// Strains has each of a run's latencies over its limit, at the SLO's percentile. It is 0 for one
// that is not known, and infinite if the request at the percentile failed.
func Strains(r *result.Result) (strains []float64) {
	const finestMS = 1e-6 // a limit may be 0
	if r.SLO == nil {
		return nil
	}
	for _, v := range []*result.Verdict{r.SLO.TTFT, r.SLO.TPOT} {
		switch {
		case v == nil:
		case v.Met == nil:
			strains = append(strains, 0)
		case v.ObservedMS == nil:
			strains = append(strains, math.Inf(1))
		default:
			strains = append(strains, max(*v.ObservedMS, finestMS)/max(v.LimitMS, finestMS))
		}
	}
	return strains
}

// KeepsLimit judges one limit by its strain in each run. Their mean must lie a standard error or
// more under the limit, as it always does if no run missed, and any miss must be a near one.
func KeepsLimit(strains []float64) bool {
	worst := slices.Max(strains)
	if worst <= 1 {
		return true
	}
	if worst > NearMiss || len(strains) == 1 {
		return false
	}
	mean, deviation := stat.MeanStdDev(strains, nil)
	return mean+stat.StdErr(deviation, float64(len(strains))) <= 1
}

// KeepsSLO judges the complete runs of one setting together. It is nil without an SLO, or if that
// could not be judged in a run.
func KeepsSLO(runs []*result.Result) *bool {
	var byLimit [2][]float64
	judged := len(runs) > 0
	for _, r := range runs {
		if r.SLO == nil || r.SLO.Met == nil {
			judged = false
			continue
		}
		strains := Strains(r)
		if !*r.SLO.Met && len(strains) == 0 {
			return new(false)
		}
		for limit, strain := range strains {
			if strain == 0 {
				judged = false
				continue
			}
			byLimit[limit] = append(byLimit[limit], strain)
		}
	}
	for _, strains := range byLimit {
		if len(strains) > 0 && !KeepsLimit(strains) {
			return new(false)
		}
	}
	if !judged {
		return nil
	}
	return new(true)
}
