// Package experiment conducts one run against one engine: prepare, baseline, warm up, measure,
// finish. It joins packages launch, content and drive to a recorder, and computes nothing.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/content"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Options is what a run needs besides its settings.
type Options struct {
	Version string
	Host    launch.Host
	// Progress is called at each stage, and a few times a second, never concurrently.
	Progress func(Progress)
	// Admit, if set, may refuse the run once its weights, engine and prompts are known. It is
	// asked again when the replies have named their model, and a refusal then fails the run.
	Admit func(journal.Setup) error
	// OnDiskFailure, if set, is called before a failed result is returned, if a disk was the cause.
	OnDiskFailure func()
	// Original, if set, is the run that this one repeats.
	Original *Original
	// Standby, if set, may have a loaded engine for the run, and may be left with the run's.
	Standby *Standby
}

type run struct {
	*launch.Plan
	options  Options
	given    spec.Document // the settings, to be stored
	names    notice.Names
	progress *tracker
	abort    context.CancelCauseFunc
	// postpone puts the run's time limit that much later than it first was.
	postpone func(by time.Duration)

	// These are set as the run gets ready.
	setup      journal.Setup
	notes      notice.List // until there is a meter
	sensors    *meter.Sensors
	devices    []sensor.Device // that are counted
	undo       []func()        // what was done to the cards, and what was opened
	restoreErr error           // why the cards could not be put back
	content    *content.Content
	started    *launch.Server // nil for a server that is already running
	engine     Standby        // owns started, until the run leaves it to the next
	server     *drive.Server
	loaded     loaded

	meter       *folder.Run
	driver      *drive.Driver
	keeper      *keeper                // nil unless replies are kept
	serverPages []*enginepage.Follower // of the servers that have metrics of their own
	baseline    idle.Look
	// differences is those from the original that have been recorded.
	differences notice.List
	// loadedAt is when the model was last known to be loading, on the meter's clock.
	loadedAt      time.Duration
	journalFailed atomic.Bool
}

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return notice.BadInput{Err: err}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// check plans the experiment, and refuses all that can be seen to be wrong without a download.
func check(ctx context.Context, cfg spec.Experiment, host launch.Host) (*launch.Plan, error) {
	if err := checkMeasurement(cfg.Measurement); err != nil {
		return nil, badInput(err)
	}
	p, err := launch.NewPlan(ctx, cfg, host)
	if err != nil {
		return nil, badInput(err)
	}
	return p, badInput(p.Check())
}

// Run conducts the experiment. Cancelling ctx interrupts it. A run that was
// interrupted, or whose engine failed, still has a result, and its status says so. An
// error means that there is no result, or that the one returned could not be stored,
// or is a CardError.
func Run(ctx context.Context, cfg spec.Experiment, o Options) (res *result.Result, err error) {
	p, err := check(ctx, cfg, o.Host)
	if err != nil {
		return nil, err
	}
	work, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &run{Plan: p, options: o, given: cfg.Stored(), engine: Standby{load: LoadOf(cfg)}, names: cfg.Names(), abort: abort, notes: slices.Clone(cfg.Notes), progress: startTracker(o.Progress)}
	defer r.progress.stop()
	defer func() { err = r.withRestore(err) }()
	defer r.close()
	defer func() { r.bequeath(res) }()
	defer r.limitWallTime()()
	err = r.prepare(work)
	if err != nil && work.Err() != nil {
		return nil, context.Cause(work) // a download that is cut short blames the network
	}
	if err != nil {
		return nil, err
	}

	defer r.limitWork()()
	// An engine's failure still earns a result, with the end of its log.
	model, failure := r.startEngine(work)
	if failure == nil {
		if err := r.connect(work, model); err != nil {
			return nil, err
		}
	}
	if err := r.startRecording(); err != nil {
		return nil, badInput(err)
	}
	if failure == nil {
		failure = r.conduct(work)
	}
	return r.finish(ctx, failure)
}

func (r *run) label() string {
	if filepath.IsAbs(r.Model) && r.StartsEngine() {
		return filepath.Base(r.Model)
	}
	return r.Config.Model
}

// close frees the cards only once the engine has left them.
func (r *run) close() {
	if r.server != nil {
		r.server.Close()
	}
	if r.sensors != nil {
		r.sensors.Close()
	}
	r.engine.server.Stop()
	r.engine.server = nil
	for _, undo := range slices.Backward(r.undo) {
		undo()
	}
	r.engine.Stop()
}

func (r *run) admit() error {
	if r.options.Admit == nil {
		return nil
	}
	return r.options.Admit(r.setup)
}

func (r *run) startRecording() (err error) {
	if r.sensors != nil { // an engine with its own exporter has none if it failed to start
		r.devices = r.sensors.Devices() // before the meter takes them
	}
	stored := r.Config.Redacted()
	r.meter, err = folder.Start(r.header(stored), r.sensors, folder.Options{
		Parent: r.Config.ResultsDir,
		Label:  cmp.Or(r.Config.Name, r.label()),
		Config: stored,
		OnError: func(err error) {
			r.journalFailed.Store(true)
			r.abort(err)
		},
	})
	if err != nil {
		return err
	}
	if err := r.storeSettings(); err != nil {
		r.meter.Discard()
		return err
	}
	r.progress.attach(r.meter)
	r.warn(r.notes)
	r.noteDifferences()
	return nil
}

func (r *run) warn(warnings notice.List) {
	for _, w := range warnings {
		r.meter.Warn(w.Code, "%s", w.Message)
	}
}

func (r *run) header(stored spec.Experiment) journal.Header {
	s := r.setup
	s.Wattmark = r.options.Version
	s.Command = stored.Command
	s.Engine = stored.Engine
	s.Model = stored.Model
	s.ServingMode = stored.ServingMode
	s.Defaults = stored.Defaults
	s.Runner = stored.Launch.Runner
	s.Image = stored.Launch.Image
	if r.options.Original != nil {
		s.RerunOf = secret.Text(r.options.Original.Folder)
	}
	s.Interface = "batch"
	if !r.Batched() {
		s.Interface = "http"
		s.URL = stored.Endpoint.URL
		s.EndpointType = stored.Endpoint.Type
		able, err := protocol.Abilities(s.EndpointType)
		s.NoOutput = err == nil && !able.Generates
	}
	return journal.Header{
		Facts:        journal.Facts{Names: r.names},
		Setup:        s,
		Images:       stored.Workload.ImageBatch,
		Rates:        stored.Measurement.Rates,
		Method:       stored.Method,
		SLO:          stored.SLO,
		Goodput:      stored.Goodput,
		DropReadings: stored.DropReadings,
	}
}

// finish stores the result. failure is what cut the run short, if anything did.
func (r *run) finish(ctx context.Context, failure error) (*result.Result, error) {
	end := journal.End{Status: journal.Complete, Log: r.started.LogOfFailure(), RepliedModels: r.setup.RepliedModels}
	if r.driver != nil {
		end.PeakBytes = r.driver.PeakBytes()
	}
	diskFailed := false
	switch {
	case failure == nil:
	case ctx.Err() != nil:
		end.Status = journal.Interrupted
	default:
		var explained error
		end.Log, explained = r.started.Explain(failure)
		diskFailed = isFullDisk(failure) || isFullDisk(explained)
		end.Status = journal.Failed
		end.Error = r.Config.Explain(explained).Error()
	}
	r.meter.AwaitDisk(ctx, func(time.Duration) { r.progress.enter(AwaitingDisk, 0) })
	res, err := r.meter.Finish(end)
	if (diskFailed || r.journalFailed.Load()) && r.options.OnDiskFailure != nil {
		r.options.OnDiskFailure()
	}
	return res, err
}

func isFullDisk(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, engine.ErrDiskFull)
}
