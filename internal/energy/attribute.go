package energy

import (
	"slices"
	"sort"
	"time"
)

// Trace is a device's energy from the start of a measured window, at each
// moment in it. It runs from zero to the window's total.
type Trace struct {
	at     []time.Duration
	joules []float64
	floorW float64 // the lowest power seen
}

func (c *curve) trace(w Window, origin, total, floorW float64) Trace {
	t := Trace{at: []time.Duration{w.From}, joules: []float64{0}, floorW: floorW}
	for _, k := range c.knots {
		if at := duration(k.at); at > t.at[len(t.at)-1] && at < w.To {
			t.at = append(t.at, at)
			t.joules = append(t.joules, min(max(k.joules-origin, 0), total))
		}
	}
	t.at, t.joules = append(t.at, w.To), append(t.joules, total)
	return t
}

func (t Trace) until(at time.Duration) float64 {
	i := sort.Search(len(t.at), func(i int) bool { return t.at[i] > at })
	if i == len(t.at) {
		return t.joules[i-1]
	}
	part := float64(at-t.at[i-1]) / float64(t.at[i]-t.at[i-1])
	return t.joules[i-1] + part*(t.joules[i]-t.joules[i-1])
}

// Share is one request's part of a window.
type Share struct {
	Joules float64
	// Seconds is its part of the time; times idle power, its part of idle energy.
	Seconds float64
}

// Attribute splits the traces' energy over w between the requests: at each
// instant, equally between those in flight. What was drawn with none in flight is
// returned apart. The shares and that rest add up to the traces' total.
func Attribute(w Window, traces []Trace, requests []Window) (shares []Share, rest Estimate) {
	clip := func(t time.Duration) time.Duration { return min(max(t, w.From), w.To) }
	times := []time.Duration{w.From, w.To}
	for _, r := range requests {
		times = append(times, clip(r.From), clip(r.To))
	}
	slices.Sort(times)
	times = slices.Compact(times)
	index := func(t time.Duration) int {
		i, _ := slices.BinarySearch(times, clip(t))
		return i
	}
	arrivals := make([]int32, len(times))
	for _, r := range requests {
		arrivals[index(r.From)]++
		arrivals[index(r.To)]--
	}

	// running[i] is the share of a request in flight whenever any was, to times[i].
	running := make([]Share, len(times))
	var inFlight int32
	var drawn, quietSeconds float64
	for i := 1; i < len(times); i++ {
		inFlight += arrivals[i-1]
		var total float64
		for _, t := range traces {
			total += t.until(times[i])
		}
		joules, seconds := total-drawn, (times[i] - times[i-1]).Seconds()
		drawn = total
		running[i] = running[i-1]
		if inFlight == 0 {
			rest.Value += joules
			quietSeconds += seconds
			continue
		}
		running[i].Joules += joules / float64(inFlight)
		running[i].Seconds += seconds / float64(inFlight)
	}

	shares = make([]Share, len(requests))
	for i, r := range requests {
		a, b := running[index(r.From)], running[index(r.To)]
		shares[i] = Share{b.Joules - a.Joules, b.Seconds - a.Seconds}
	}
	// The sensor blurs load into the pauses, which drew at least the lowest power.
	for _, t := range traces {
		rest.Low += t.floorW * quietSeconds
	}
	rest.Low = min(rest.Low, rest.Value)
	rest.High = min(2*rest.Value-rest.Low, max(drawn, rest.Value))
	return shares, rest
}
