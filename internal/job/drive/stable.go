package drive

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file keeps to perf_analyzer's rule: traffic flows until the last three intervals
// agree, or for ten, and those three are the window.

const (
	comparedIntervals = 3
	// MostIntervals is how many a run may last.
	MostIntervals = 10
	// anySpread is the percentage by which perf_analyzer's users turn the comparison off.
	anySpread = 999
)

// An interval is the requests that succeeded in a stretch of time.
type interval struct {
	requests int
	latency  time.Duration // their sum
}

// spread is how far the highest rate or mean latency of some intervals is above the lowest,
// in percent.
func spread(intervals []interval) float64 {
	var rates, latencies []float64
	for _, i := range intervals {
		if i.requests == 0 {
			return math.Inf(1)
		}
		rates = append(rates, float64(i.requests))
		latencies = append(latencies, i.latency.Seconds()/float64(i.requests))
	}
	return 100 * (max(slices.Max(rates)/slices.Min(rates), slices.Max(latencies)/slices.Min(latencies)) - 1)
}

// An openInterval gathers the present interval. It is safe for concurrent use.
type openInterval struct {
	mu    sync.Mutex
	soFar interval
}

func (o *openInterval) add(latency time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.soFar.requests++
	o.soFar.latency += latency
}

// next returns the interval, and starts another.
func (o *openInterval) next() interval {
	o.mu.Lock()
	defer o.mu.Unlock()
	ended := o.soFar
	o.soFar = interval{}
	return ended
}

func (d *Driver) measureUntilStable(ctx context.Context, s Stretch, length time.Duration, percent float64) (Outcome, error) {
	began := time.Now()
	window := journal.Window{From: d.recorder.At(began), Cut: true}
	d.recorder.Record(journal.Record{Window: &window})

	var open openInterval
	until, stop := context.WithCancel(ctx)
	s.Until = until
	s.Count = 0
	s.succeeded = open.add
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		end, err := d.awaitStable(until, &open, began, length, percent)
		if err == nil {
			window.From = d.recorder.At(end) - comparedIntervals*length
			window.To = new(d.recorder.At(end))
		}
	})
	o, err := d.Send(ctx, s)
	stop()
	watching.Wait()
	window.To = cmp.Or(window.To, new(d.quietSince))
	d.recorder.Record(journal.Record{Window: &window})
	return o, err
}

// awaitStable returns the end of the last interval, unless ctx ends before it.
func (d *Driver) awaitStable(ctx context.Context, open *openInterval, began time.Time, length time.Duration, percent float64) (time.Time, error) {
	var seen []interval
	var off float64
	end := began
	for len(seen) < MostIntervals {
		end = end.Add(length)
		if err := meter.Sleep(ctx, time.Until(end)); err != nil {
			return end, err
		}
		seen = append(seen, open.next())
		if len(seen) < comparedIntervals {
			continue
		}
		off = spread(seen[len(seen)-comparedIntervals:])
		if off <= percent || percent >= anySpread {
			return end, nil
		}
	}
	fix := d.options.Names.Sprintf("Lengthen %s.", runsetting.MeasurementInterval)
	if math.IsInf(off, 1) {
		d.recorder.Warn(runcode.NotStable, "After %d intervals, one of the last three had no reply, so they cannot be compared. %s", len(seen), fix)
	} else {
		d.recorder.Warn(runcode.NotStable, "After %d intervals, the last three still differed by %.3g %% in throughput or latency, where %g %% was asked for. %s", len(seen), off, percent, fix)
	}
	return end, nil
}
