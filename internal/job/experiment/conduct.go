package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle/afterwork"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file is the steps of a run that is being recorded.

func (r *run) conduct(ctx context.Context) error {
	batchSize, _ := r.Config.Launch.BatchSize()
	r.driver = drive.New(r.server, r.meter, drive.Options{
		Batched:   r.Batched(),
		BatchSize: batchSize,
		Names:     r.names,
		Watcher:   watcher{r.progress, r.started},
		Keeper:    r.startKeeping(),
		Usage:     r.Host.Usage,
	})
	for _, step := range []func(context.Context) error{r.auditReplicas, r.findServerPage, r.takeBaseline, r.cutPrompts, r.calibrate, r.warmUp, r.rest, r.measure} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.noteDifferences()
	return r.admit()
}

// A watcher passes on what the driver does to the display, and to an engine that the run started.
type watcher struct {
	progress *tracker
	*launch.Server
}

func (w watcher) Began(phase journal.Phase, requests int) {
	stage := Measuring
	if phase == journal.WarmUp {
		stage = WarmingUp
	}
	w.progress.enter(stage, requests)
}

func (w watcher) Counted(failed bool) { w.progress.count(failed) }

func (w watcher) Failed(text string) string {
	w.NoteFailure()
	return w.Scrub(text)
}

// quietSince is when the server last worked, on the meter's clock.
func (r *run) quietSince() time.Duration { return max(r.loadedAt, r.driver.QuietSince()) }

// readyModels has the server hold the run's models. It reports whether any has just been loaded,
// as it has by an engine that the run started.
func (r *run) readyModels(ctx context.Context, hold time.Duration) (justLoaded bool, err error) {
	ready, err := r.server.Ready(ctx, hold)
	if !r.StartsEngine() {
		r.warn(ready.Unlisted)
	}
	justLoaded = ready.JustLoaded || r.StartsEngine()
	if justLoaded {
		r.loadedAt = r.meter.Now()
	}
	return justLoaded, err
}

func (r *run) cutPrompts(ctx context.Context) error {
	if !r.content.NeedsCutting() {
		return nil
	}
	r.progress.enter(Cutting, 0)
	warnings, err := r.content.Cut(ctx, r.server)
	r.warn(warnings)
	return err
}

func (r *run) calibrate(ctx context.Context) error {
	words := r.content.Uncalibrated()
	if words == nil {
		return nil
	}
	r.progress.enter(Calibrating, 0)
	return r.driver.Calibrate(ctx, words, "")
}

// rest lets the cards cool, and their sensors show the quiet before the window.
func (r *run) rest(ctx context.Context) error {
	rest := duration(r.Config.Warmup.RestSeconds)
	if rest > 0 {
		r.progress.enter(Resting, 0)
		resting, stop := context.WithTimeout(ctx, r.quietSince()+rest-r.meter.Now())
		defer stop()
		if r.Config.Warmup.RestUntilSteady {
			awaitCool(resting, r.meter.Recorder)
		} else {
			<-resting.Done()
		}
	}
	return r.meter.Settle(ctx, r.quietSince())
}

func (r *run) measure(ctx context.Context) error {
	compiled := r.started.WatchCompiling()
	stopFollowing := r.followServer(ctx)
	began := r.meter.Now()
	o, err := r.sendMeasured(ctx)
	stopFollowing()
	if compiled() {
		r.meter.Warn(runcode.CompiledWhileMeasuring, "The engine compiled kernels for a batch shape that the warm-up had not reached, and that wait is in the figures. "+
			"Run it again, now that they are cached, or lengthen the warm-up.")
	}
	r.warn(r.content.Repeats(o.OK + o.Failed))
	if !r.StartsEngine() { // one that the run started is known by its files
		r.setup.RepliedModels = r.driver.CheckRepliedModels()
	} else if err == nil {
		err = r.checkEngine(o)
	}

	r.progress.enter(Finishing, 0)
	if err == nil {
		afterwork.Confirm(ctx, r.meter.Recorder, r.baseline, r.quietSince())
	}
	// Even after a Ctrl-C: the last joules are not known until the next updates.
	settled := r.meter.Settle(context.WithoutCancel(ctx), r.quietSince())
	_ = present.AwaitUpdates(ctx, r.meter.Recorder, began, r.quietSince()) // a Ctrl-C gives up only this wait
	r.auditDevices(ctx)
	r.storeReplies()
	return errors.Join(err, settled)
}

func (r *run) sendMeasured(ctx context.Context) (drive.Outcome, error) {
	c := r.content
	if c.Sessions != nil {
		return r.driver.Converse(ctx, c.Sessions, r.Config.Traffic)
	}
	return r.driver.Measure(ctx, r.Config.Traffic, c.Source, c.Trace)
}

// checkEngine fails a run whose own engine did not serve it.
func (r *run) checkEngine(o drive.Outcome) error {
	switch {
	case o.Failed == 0:
		return nil
	case o.OK == 0:
		return fmt.Errorf("no request succeeded: %w", o.LastError)
	case r.started.HasGone():
		return fmt.Errorf("the engine stopped taking requests, and %d failed", o.Failed)
	}
	return nil
}

// loaded is what was learnt of the model once the engine was ready.
type loaded struct {
	Device string // if the engine says
	Blocks int
}

// auditDevices leaves the energy unknown if the CPU shared the model's work and only GPUs
// were counted. It comes last, as a server may load its model only for the first request.
func (r *run) auditDevices(ctx context.Context) {
	if !meter.OnlyGPUs(r.devices) {
		return
	}
	// After a Ctrl-C too, which must not then wait long for a server that hangs.
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	evidence := ""
	for _, replica := range r.server.Replicas() {
		evidence = cmp.Or(evidence, replica.OnCPU(asking))
	}
	if r.loaded.Device == "cpu" {
		evidence = r.Config.Engine + " has put the model on the CPU"
	}
	if evidence == "" {
		evidence = r.started.OnCPU(r.loaded.Blocks)
	}
	if evidence != "" {
		reason := r.names.Spell(meter.CPUMissed(evidence)).Error()
		r.meter.Record(journal.Record{Absent: &journal.Absent{Code: runcode.EngineOnCPU, Reason: reason}})
	}
}
