package tally

import (
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// A limited is something that a good request can be held to: a time in milliseconds, or a
// rate that it must reach.
type limited struct {
	of     func(journal.Request) (float64, bool)
	isRate bool
}

const firstTokenLimit = "time_to_first_token"

// goodputMetrics goes by GenAI-Perf's names, for requests of so many images.
func goodputMetrics(images int) map[string]limited {
	perImage := func(r journal.Request) (float64, bool) {
		ms, ok := latency(r)
		return ms / float64(max(images, 1)), ok
	}
	perSecond := func(ms func(journal.Request) (float64, bool)) limited {
		return limited{isRate: true, of: func(r journal.Request) (float64, bool) {
			each, ok := ms(r)
			return 1000 / each, ok
		}}
	}
	return map[string]limited{
		firstTokenLimit:                    {of: firstTokenDelay},
		"time_to_second_token":             {of: secondTokenGap},
		"inter_token_latency":              {of: interTokenGap},
		"request_latency":                  {of: latency},
		"output_token_throughput_per_user": perSecond(interTokenGap),
		"image_latency":                    {of: perImage},
		"image_throughput":                 perSecond(perImage),
	}
}

// GoodputMetrics names what a good request can be held to.
func GoodputMetrics() []string { return slices.Sorted(maps.Keys(goodputMetrics(1))) }

// RequestMetric gives a successful request's value of one of GoodputMetrics, if that was observed.
func RequestMetric(name string, images int) func(journal.Request) (float64, bool) {
	return goodputMetrics(images)[name].of
}

// goodput counts the successful requests that kept to every limit.
func (t *tally) goodput() *result.Goodput {
	limits := t.log.Header.Goodput
	if len(limits) == 0 {
		return nil
	}
	g := &result.Goodput{Limits: limits}
	metrics := goodputMetrics(t.log.Header.Images)
	timed := t.timedRequests()
	seen := map[string]bool{}
	var good, all float64
	for _, r := range t.log.Requests.All() {
		if !r.OK() || !timed(r) {
			continue
		}
		kept := true
		for name, limit := range limits {
			m, known := metrics[name]
			if !known {
				continue
			}
			if value, ok := m.of(r); ok {
				seen[name] = true
				kept = kept && (m.isRate && value >= limit || !m.isRate && value <= limit)
			} else if name == firstTokenLimit { // a reply of one token has no gaps to be too long, but one of none is late
				kept = false
			}
		}
		all++
		if kept {
			good++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		g.Reason = "no successful request gave its " + name + "; token times need streamed replies, and gaps two tokens or more that arrive apart"
		if all == 0 {
			g.Reason = "no request succeeded"
		}
		if !seen[name] {
			return g
		}
	}
	g.Reason = ""
	g.Share = new(good / all)
	if t.res.Requests.PerSecond != nil {
		g.PerSecond = new(*g.Share * *t.res.Requests.PerSecond)
	}
	return g
}
