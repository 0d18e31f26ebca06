// Package load decides when requests are sent. It knows neither what nor how.
package load

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Send sends one request and returns when it is over. due is when it should have
// left: latency counts from there, so that a late client cannot flatter the server.
type Send func(due time.Time)

// Prepare builds request n ahead of its time.
type Prepare func(n int) Send

// Pattern is a way to pace requests.
type Pattern interface {
	// Run sends requests 0 to count-1, each once. It starts none after ctx is
	// done, and returns when all that it started are over.
	Run(ctx context.Context, count int, prepare Prepare)
}

// Concurrency is a closed loop: that many requests are in flight, and each is
// followed at once by the next.
type Concurrency int

// Run implements Pattern.
func (c Concurrency) Run(ctx context.Context, count int, prepare Prepare) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(int(c), count) {
		workers.Go(func() {
			for ctx.Err() == nil {
				n := int(next.Add(1) - 1)
				if n >= count {
					return
				}
				send := prepare(n)
				send(time.Now())
			}
		})
	}
	workers.Wait()
}

// openLoop sends each request that many seconds after the first, with at most limit in
// flight unless that is 0.
func openLoop(ctx context.Context, count, limit int, prepare Prepare, seconds func(n int) float64) {
	slots := make(chan struct{}, cmp.Or(limit, math.MaxInt32))
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	var start time.Time
	for n := range count {
		send := prepare(n)
		if n == 0 {
			start = time.Now()
		}
		// From the start and not from the last one, so that lateness does not add up.
		due := start.Add(time.Duration(seconds(n) * float64(time.Second)))
		wait := time.Until(due)
		if wait > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(wait):
			}
		}
		select {
		case <-ctx.Done():
		case slots <- struct{}{}:
		}
		if ctx.Err() != nil {
			return
		}
		inFlight.Go(func() {
			send(due)
			<-slots
		})
	}
}
