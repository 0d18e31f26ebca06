package meter

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// queue admits requests in order while their weights fit.
func queue(capacity int, weigh func(tokens int) int) func() admission {
	return func() admission {
		head, taken := make(chan struct{}, 1), make(chan struct{}, capacity)
		return func(tokens int) func() {
			head <- struct{}{}
			for range weigh(tokens) {
				taken <- struct{}{}
			}
			<-head
			return func() {
				for range weigh(tokens) {
					<-taken
				}
			}
		}
	}
}

func slots(n int) func() admission { return queue(n, func(int) int { return 1 }) }

func cache(tokens int) func() admission {
	const block = 16
	return queue(tokens/block, func(tokens int) int { return 1 + tokens/block })
}

func gateway(delay time.Duration) func() admission {
	return func() admission {
		return func(int) func() {
			time.Sleep(delay)
			return func() {}
		}
	}
}

// invent puts the first token at a share of the request's time.
func invent(share func(*rand.Rand) float64) func(*journal.Request) {
	return func(r *journal.Request) {
		random := rand.New(rand.NewPCG(uint64(r.ID), 1))
		r.FirstToken = new(r.Start + time.Duration(share(random)*float64(*r.End-r.Start)))
	}
}

func unstreamed(r *journal.Request) { r.FirstToken, r.LastToken = nil, nil }

func TestWaitingIsNotCalledPrefill(t *testing.T) {
	runs := int(testbench.Cases(t, 10))
	closed := func(concurrency, count int, queue func() admission) traffic {
		return traffic{pattern: load.Concurrency(concurrency), count: count, queue: queue}
	}
	logged := func(concurrency, count int, queue func() admission, relog func(*journal.Request)) traffic {
		return traffic{pattern: load.Concurrency(concurrency), count: count, queue: queue, relog: relog}
	}
	reasoning := func(concurrency, count int, queue func() admission, unsent func(output int) int) traffic {
		return traffic{pattern: load.Concurrency(concurrency), count: count, queue: queue, unsent: unsent}
	}
	one := func(int) int { return 1 }
	five := func(int) int { return 5 }
	most := func(output int) int { return output * 3 / 4 }
	for _, c := range []struct {
		name string
		traffic
		separable  bool    // the phases must be given
		shareError float64 // the most for the median request, in percent
	}{
		{"8 on 1 slot", closed(8, 40, slots(1)), true, 5},
		{"16 on 4 slots", closed(16, 120, slots(4)), true, 5},
		{"64 on 32 slots", closed(64, 400, slots(32)), true, 5},
		{"Poisson, 80 % of 4 slots", traffic{pattern: load.Arrivals{Rate: 3.6, Burstiness: 1}, count: 120, queue: slots(4)}, true, 5},
		{"Poisson, 170 % of 4 slots", traffic{pattern: load.Arrivals{Rate: 7.6, Burstiness: 1}, count: 120, queue: slots(4)}, true, 5},
		{"equal lengths, 8 on 2 slots", traffic{pattern: load.Concurrency(8), count: 60, queue: slots(2), lengths: func(*rand.Rand) (int, int) { return 500, 60 }}, false, 5},
		{"1,000 on the simulator's 512", closed(1000, 2000, nil), false, 25}, // its truth charges those that wait inside the batch
		{"32 on a cache of 8,000 tokens", closed(32, 200, cache(8000)), false, 5},
		{"8 on a cache of 8,000 tokens", closed(8, 200, cache(8000)), false, 5},
		{"6 behind a delay of 0.5 s", closed(6, 120, gateway(time.Second/2)), false, 10},
		{"6 behind a delay of 50 ms", closed(6, 120, gateway(time.Second/20)), false, 10},
		{"6 behind a delay of 20 ms", closed(6, 120, gateway(time.Second/50)), false, 10},
		{"1 behind a delay of 20 ms", closed(1, 40, gateway(time.Second/50)), false, 10},
		{"unstreamed, 16 on 4 slots", logged(16, 120, slots(4), unstreamed), false, 20},
		{"unstreamed, 8 on 4 slots", logged(8, 120, slots(4), unstreamed), false, 20},
		{"unstreamed, 6", logged(6, 120, nil, unstreamed), false, 10},
		{"one token unsent, 1", reasoning(1, 40, nil, one), true, 5},
		{"one token unsent, 6", reasoning(6, 120, nil, one), true, 5},
		{"five tokens unsent, 6", reasoning(6, 120, nil, five), false, 10},
		{"five tokens unsent, 16 on 4 slots", reasoning(16, 120, slots(4), five), false, 10},
		{"most tokens unsent, 1", reasoning(1, 40, nil, most), false, 5},
		{"most tokens unsent, 6", reasoning(6, 120, nil, most), false, 10},
		{"most tokens unsent, 16 on 4 slots", reasoning(16, 120, slots(4), most), false, 20},
		{"invented at random, 1", logged(1, 40, nil, invent((*rand.Rand).Float64)), false, 5},
		{"invented at random, 6", logged(6, 120, nil, invent((*rand.Rand).Float64)), false, 10},
		{"invented at a third, 1", logged(1, 40, nil, invent(func(*rand.Rand) float64 { return 0.33 })), false, 5},
		{"invented at a tenth, 6", logged(6, 120, nil, invent(func(*rand.Rand) float64 { return 0.1 })), false, 20},
		{"invented at the start, 6", logged(6, 120, nil, invent(func(*rand.Rand) float64 { return 0.001 })), false, 20},
	} {
		var shareErrors, prefillErrors []float64
		held := 0
		for seed := range uint64(runs) {
			run, truth := mixedRun(t, c.traffic, seed)
			var truePrefill float64
			for i, r := range run.Log.Requests.All() {
				shareErrors = append(shareErrors, 100*math.Abs(run.Charges[i].AboveIdleJ/truth[r.ID].AboveIdleJ-1))
				truePrefill += truth[r.ID].PrefillJ
			}
			prefill := run.Result.Energy.Attribution.PrefillJ.Estimate
			if prefill == nil {
				continue
			}
			prefillErrors = append(prefillErrors, 100*(prefill.Value/truePrefill-1))
			if prefill.Low <= truePrefill && truePrefill <= prefill.High {
				held++
			}
		}
		given, shares := len(prefillErrors), stats.Summarize(shareErrors)
		t.Logf("%s: a request's median error is %.1f %% (p90 %.0f %%); prefill is given in %d of %d, held in %d, and off by %+.0f %%", c.name, shares.P50, shares.P90, given, runs, held, prefillErrors)
		if held < given-runs/10 {
			t.Errorf("%s: the interval misses the truth", c.name)
		}
		if c.separable && given < runs-runs/10 {
			t.Errorf("%s: the phases are withheld", c.name)
		}
		if shares.P50 > c.shareError {
			t.Errorf("%s: the requests' shares are off", c.name)
		}
	}
}
