package experiment

import (
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Stage is what a run is doing, in words for the user.
type Stage string

// The stages, in order. A run skips those that it does not need.
const (
	Starting     Stage = "Starting the engine"
	Connecting   Stage = "Checking the server"
	Baseline     Stage = "Measuring idle power"
	Cutting      Stage = "Cutting prompts to length"
	Calibrating  Stage = "Calibrating prompt lengths"
	WarmingUp    Stage = "Warming up"
	Resting      Stage = "Letting the card cool"
	Measuring    Stage = "Measuring"
	Finishing    Stage = "Taking the last readings"
	AwaitingDisk Stage = "Waiting for the disk"
)

// Progress is a moment of a run. It is for display: no result is made from it.
type Progress struct {
	Stage   Stage
	Elapsed time.Duration // in this stage
	// Done counts the stage's requests that are over, Failed among them, of Total.
	Done, Failed, Total int
	Watts               *float64
	Basis               sensor.Basis
	Dir                 string // the result folder, once there is one
	DiskFailing         bool
	// Advice says how long to run, if a sensor is slow.
	Advice string
}

// A tracker counts a stage's requests, and reports to the observer.
type tracker struct {
	observe   func(Progress)
	observing sync.Mutex // apart from mu, so that a slow terminal delays no request

	mu     sync.Mutex
	stage  Stage
	since  time.Time
	total  int
	ended  int
	failed int
	meter  *folder.Run

	done    chan struct{}
	ticking sync.WaitGroup
}

func startTracker(observe func(Progress)) *tracker {
	const refresh = 200 * time.Millisecond
	t := &tracker{observe: observe, done: make(chan struct{})}
	t.ticking.Go(func() {
		for {
			select {
			case <-t.done:
				return
			case <-time.After(refresh):
				t.report()
			}
		}
	})
	return t
}

func (t *tracker) stop() {
	close(t.done)
	t.ticking.Wait()
}

func (t *tracker) attach(m *folder.Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.meter = m
}

func (t *tracker) enter(stage Stage, requests int) {
	t.mu.Lock()
	t.stage = stage
	t.since = time.Now()
	t.total = requests
	t.ended = 0
	t.failed = 0
	t.mu.Unlock()
	t.report()
}

func (t *tracker) count(failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended++
	if failed {
		t.failed++
	}
}

func (t *tracker) current() Stage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stage
}

func (t *tracker) report() {
	t.observing.Lock()
	defer t.observing.Unlock()
	t.mu.Lock()
	p := Progress{Stage: t.stage, Elapsed: time.Since(t.since), Done: t.ended, Failed: t.failed, Total: t.total}
	m := t.meter
	t.mu.Unlock()
	if t.observe == nil || p.Stage == "" {
		return
	}
	if m != nil {
		p.Dir = m.Dir()
		p.DiskFailing = m.DiskFailing()
		p.Advice = present.LengthAdvice(m.Recorder)
		if watts, basis, ok := present.Power(m.Recorder); ok {
			p.Watts = &watts
			p.Basis = basis
		}
	}
	t.observe(p)
}
