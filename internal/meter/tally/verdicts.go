package tally

import (
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// judgeSLO holds the requests to the limits. One that failed keeps to neither.
func (t *tally) judgeSLO() *result.SLO {
	slo := t.log.Header.SLO
	if slo == nil {
		return nil
	}
	timed := t.timedRequests()
	judge := func(name string, limit *float64, of func(journal.Request) (float64, bool)) *result.Verdict {
		if limit == nil {
			return nil
		}
		var times []float64
		for _, r := range t.log.Requests.All() {
			if !timed(r) {
				continue
			}
			ms, ok := of(r)
			if ok && r.OK() {
				times = append(times, ms)
			} else if !r.OK() && !r.CutOff {
				times = append(times, math.Inf(1))
			}
		}
		v := &result.Verdict{LimitMS: *limit}
		if len(times) == 0 {
			t.res.Warnings.Add(runcode.SLOUnknown, "No request gave a %s, so that limit is not judged.", name)
			return v
		}
		// The nearest rank, so that the verdict and the share within the limit agree.
		slices.Sort(times)
		observed := times[int(math.Ceil(slo.Percentile*float64(len(times))-1e-9))-1]
		within, _ := slices.BinarySearch(times, math.Nextafter(*limit, math.Inf(1)))
		v.Met = new(observed <= *limit)
		v.Within = new(float64(within) / float64(len(times)))
		if !math.IsInf(observed, 0) {
			v.ObservedMS = &observed
		}
		if !*v.Met {
			t.res.Warnings.Add(runcode.SLOMissed, "Only %.1f %% of the requests kept their %s within %g ms, where %g %% must.", 100**v.Within, name, *limit, 100*slo.Percentile)
		}
		return v
	}
	out := &result.SLO{
		Percentile: slo.Percentile, Met: new(true),
		TTFT: judge("time to first token", slo.TTFTMS, firstTokenDelay), TPOT: judge("time between tokens", slo.TPOTMS, interTokenGap),
	}
	for _, v := range []*result.Verdict{out.TTFT, out.TPOT} {
		if v != nil && (v.Met != nil && !*v.Met || v.Met == nil && out.Met != nil && *out.Met) {
			out.Met = v.Met
		}
	}
	return out
}

// compute is what the run asked of the hardware, besides energy.
func (t *tally) compute() result.Compute {
	c := result.Compute{FLOPs: figures.Null("the model's size is not known"), FLOPsBasis: sensor.Modelled}
	counts := t.res.Requests
	weights := float64(t.log.Header.Setup.ActiveParameters)
	if weights > 0 {
		c.FLOPs = figures.Null("the tokens are not known")
	}
	if weights > 0 && counts.InputTokens != nil && counts.OutputTokens != nil && counts.OK > 0 {
		// A multiply and an add for each weight and token. Cached input costs none.
		tokens := *counts.InputTokens + *counts.OutputTokens
		if counts.CachedTokens != nil {
			tokens -= *counts.CachedTokens
		}
		c.FLOPs = figures.Known(energy.Exactly(2 * weights * float64(tokens)))
	}
	var used float64
	allKnown, gpus := true, 0
	for i, d := range t.res.Energy.Devices {
		if d.Kind != sensor.GPU {
			continue
		}
		seen := t.res.Telemetry[i]
		memory := seen.Metrics[sensor.MemoryUsed]
		if memory != nil {
			used += memory.Max
		} else {
			allKnown = false
		}
		gpus++
		if seen.Throttled != nil && (c.Throttled == nil || !*c.Throttled) {
			c.Throttled = new(draw.Throttled(seen.Throttled))
		}
	}
	if allKnown && gpus > 0 {
		c.PeakMemoryGB = &used
	}
	end := t.log.End
	if end != nil && end.PeakBytes > 0 {
		c.EnginePeakMemoryGB = new(float64(end.PeakBytes) * sensor.GBPerByte)
	}
	return c
}
