// Package experiment conducts one run against one engine: prepare, baseline, warm
// up, measure, finish. It joins the parts and computes nothing.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Options is what a run needs besides its settings.
type Options struct {
	Version string
	Host    Host
	// Progress is called at each stage, and a few times a second, never concurrently.
	Progress func(Progress)
	// Adjust, if set, changes the engine's cards once the run holds them. undo is called
	// when the engine has gone, before they are let go.
	Adjust func(cards []sensor.Device) (undo func(), err error)
	// Admit, if set, may refuse the run once its weights, engine and prompts are known. It is
	// asked again when the replies have named their model, and a refusal then fails the run.
	Admit func(journal.Setup) error
}

type run struct {
	*plan
	content
	setup    journal.Setup
	notes    notice.List // until there is a meter
	sensors  *meter.Sensors
	release  func()
	server   *server
	loaded   loaded
	onlyGPUs bool
	client   *protocol.Client
	meter    *meter.Meter
	progress *tracker
	abort    context.CancelCauseFunc
	// postpone puts the run's time limit that much later than it first was.
	postpone func(by time.Duration)
	// quietSince is when the server last worked, on the meter's clock.
	quietSince time.Duration
	// What the engine is being waited for, and how often it has answered.
	waiting, answered atomic.Int64
	warmedUp          int // requests so far, so that each has its own number
	peakBytes         int64
	replied           repliedModels
}

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return notice.BadInput{Err: err}
}

func check(ctx context.Context, cfg spec.Experiment, host Host) (*plan, error) {
	if err := checkMeasurement(cfg.Measurement); err != nil {
		return nil, badInput(err)
	}
	p, err := newPlan(ctx, cfg, host)
	if err == nil && p.runner != nil { // so that a setting which it refuses costs no download
		_, err = p.launch(runner.NewWorkspace(host.CacheDir), 0, placement{})
	}
	return p, badInput(err)
}

// Run conducts the experiment. Cancelling ctx interrupts it. A run that was
// interrupted, or whose engine failed, still has a result, and its status says so. An
// error means that there is no result, or that the one returned could not be stored.
func Run(ctx context.Context, cfg spec.Experiment, o Options) (*result.Result, error) {
	p, err := check(ctx, cfg, o.Host)
	if err != nil {
		return nil, err
	}
	work, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &run{plan: p, abort: abort, notes: cfg.Notes, release: func() {}, postpone: func(time.Duration) {}, progress: startTracker(o.Progress)}
	defer r.progress.stop()
	defer r.close()
	if limit := duration(cfg.Limits.WallSeconds); limit > 0 {
		defer time.AfterFunc(limit, func() { abort(fmt.Errorf("the run did not finish within %s; raise --timeout", limit)) }).Stop()
	}
	l, err := r.prepare(work, o)
	if err != nil {
		return nil, cmp.Or(context.Cause(work), err) // a download that is cut short blames the network
	}

	if limit := r.timeLimit(); limit > 0 {
		deadline := time.Now().Add(limit)
		timer := time.AfterFunc(limit, func() { abort(r.overdue()) })
		defer timer.Stop()
		r.postpone = func(by time.Duration) { timer.Reset(time.Until(deadline.Add(by))) }
	}
	failure, err := r.connect(work, l)
	if err != nil {
		return nil, err
	}
	if r.sensors != nil { // an engine that serves its own has none if it failed to start
		r.onlyGPUs = meter.OnlyGPUs(r.sensors.Devices()) // before the meter takes them
	}
	if failure == nil {
		r.identify(work)
	}
	if failure == nil && o.Admit != nil {
		if err := o.Admit(r.setup); err != nil {
			return nil, err
		}
	}
	stored := r.cfg.Redacted()
	r.meter, err = meter.Start(meter.Options{
		Parent: cfg.ResultsDir, Label: cmp.Or(cfg.Name, r.label()), Config: stored, Header: r.header(stored, o.Version), Sensors: r.sensors, OnError: abort,
	})
	if err != nil {
		return nil, badInput(err)
	}
	r.progress.attach(r.meter)
	for _, n := range r.notes {
		r.meter.Warn(n.Code, "%s", n.Message)
	}
	if failure == nil {
		failure = r.conduct(work)
		r.identifyReplies()
	}
	if failure == nil && o.Admit != nil {
		failure = o.Admit(r.setup)
	}

	end := journal.End{Status: journal.Complete, Log: r.server.logOfFailure(), PeakBytes: r.peakBytes, RepliedModels: r.setup.RepliedModels}
	switch {
	case failure == nil:
	case ctx.Err() != nil:
		end.Status = journal.Interrupted
	default:
		end.Log, failure = r.server.explain(failure)
		end.Status = journal.Failed
		end.Error = failure.Error()
	}
	r.meter.AwaitDisk(ctx, func(time.Duration) { r.progress.enter(AwaitingDisk, 0) })
	return r.meter.Finish(end)
}

func (r *run) label() string {
	if filepath.IsAbs(r.model) && r.runner != nil {
		return filepath.Base(r.model)
	}
	return r.cfg.Model
}

// close frees the cards only once the engine has left them.
func (r *run) close() {
	if r.client != nil {
		r.client.Close()
	}
	if r.sensors != nil {
		r.sensors.Close()
	}
	r.server.stop()
	r.release()
}

// prepare does all that comes before the engine, the quickest refusals first.
func (r *run) prepare(ctx context.Context, o Options) (l launch, err error) {
	if err := r.checkArguments(); err != nil {
		return l, badInput(err)
	}
	if err := r.preflight(ctx); err != nil {
		return l, err
	}
	if r.runner != nil && runner.Sweep(r.host.CacheDir) > 0 {
		fmt.Fprintln(r.host.Downloads, "Cleared what a killed run had left behind")
	}
	var where placement
	if r.engine.MetricsPath == "" { // else they wait for the engine, which is its own exporter
		r.sensors, err = r.openSensors(ctx)
		if err != nil {
			return l, badInput(err)
		}
		if r.runner != nil {
			where, err = r.place(r.sensors)
			if err != nil {
				return l, badInput(err)
			}
		}
		if err := r.hold(); err != nil {
			return l, err
		}
	}
	if o.Adjust != nil {
		if err := r.adjust(ctx, o.Adjust, where.cards); err != nil {
			return l, err
		}
	}
	if err := r.loadPrompts(ctx); err != nil {
		return l, err
	}
	r.setup.ImageDigest, err = r.fetch(ctx, false)
	if err != nil {
		return l, err
	}
	if r.runner == nil {
		l.fields, err = r.fields(r.spec(0, ""))
		return l, badInput(err)
	}
	r.server, err = newServer(ctx, r.host.CacheDir)
	if err != nil {
		return l, err
	}
	l, err = r.launch(r.server.workspace, r.server.port, where)
	return l, badInput(err)
}

func (r *run) hold() error {
	if r.cfg.Command != "run" || r.cfg.Launch.NoLock {
		return nil
	}
	release, err := r.sensors.Hold(r.host.LockDir, r.cfg.Engine+" on "+r.label())
	if err == nil {
		r.release = release
	}
	return err
}

// timeLimit is the time for the engine's work, and on top of it the planned waits.
func (r *run) timeLimit() time.Duration {
	const mostIntervals = 10
	t := r.cfg.Traffic
	planned := r.cfg.Measurement.BaselineSeconds + r.cfg.Warmup.Seconds + r.cfg.Warmup.RestSeconds
	planned += t.RampSeconds + t.WindowSeconds + mostIntervals*t.IntervalSeconds
	if s := r.cfg.Workload.Sessions; s != nil {
		planned += float64(s.Count*s.Turns.Mean) * float64(s.DelayMS.Mean) / 1000 / float64(t.Concurrency)
	}
	if t.Speed > 0 && r.trace != nil {
		planned += r.trace.At(r.trace.Len()-1).Seconds() / t.Speed
	}
	if t.Rate > 0 {
		planned += float64(t.Requests) / t.Rate
	}
	if r.cfg.Limits.ExperimentSeconds == 0 {
		return 0
	}
	return duration(r.cfg.Limits.ExperimentSeconds + planned)
}

func (r *run) overdue() error {
	what := fmt.Sprintf("the run was not over within %g s beyond its planned waits, while %s; the engine may hang, and if it is only slow", r.cfg.Limits.ExperimentSeconds, strings.ToLower(string(r.progress.current())))
	if r.progress.current() == Starting {
		what = fmt.Sprintf("the engine did not get ready within %g s; it may hang, or still be downloading, which run --prepare does ahead; if it is only slow", r.cfg.Limits.ExperimentSeconds)
	}
	return errors.New(what + ", raise study_execution.experiment_timeout_seconds")
}

// connect starts the engine, if there is one, and makes the client. failure is the
// engine's, which still earns a result.
func (r *run) connect(ctx context.Context, l launch) (failure, err error) {
	name := cmp.Or(cmp.Or(r.cfg.Models...), r.cfg.Model)
	if r.runner != nil {
		r.progress.enter(Starting, 0)
		r.waiting.Add(1)
		if limit := duration(r.cfg.Limits.ExperimentSeconds); limit > 0 { // none of the waits has begun
			defer time.AfterFunc(limit, func() { r.abort(r.overdue()) }).Stop()
		}
		name, failure = r.start(ctx, l)
		r.waiting.Add(-1)
		if failure != nil {
			return failure, nil
		}
		r.cfg.Endpoint.URL = r.server.url
	}
	r.cfg.Endpoint.ExtraInputs = l.fields
	r.client, err = protocol.New(r.target(name))
	if err != nil {
		return nil, badInput(err)
	}
	if n, asked := l.fields["n"]; asked && spec.Text(n) != "1" {
		r.notes.Add(notice.SeveralReplies, "Each request asks for several replies. Their tokens are summed, so the time between tokens is that of all of them together.")
	}
	if r.sensors == nil {
		// An engine's own exporter is what auto and a bare dcgm mean for it.
		if m := &r.cfg.Measurement; (meter.Choice{Measurement: *m}).AcceptsExporter() {
			m.MetricsURLs = []string{r.server.url + r.engine.MetricsPath}
			m.Visible = nil
		}
		r.sensors, err = r.openSensors(ctx)
		if err != nil {
			return nil, badInput(err)
		}
		if r.cfg.Measurement.Visible != nil { // they are real cards, or another's
			if _, err = r.place(r.sensors); err == nil {
				err = r.hold()
			}
		}
	}
	if r.cfg.Command == "run" && err == nil {
		r.describe(ctx)
	}
	return nil, err
}

// describe learns what the engine has loaded.
func (r *run) describe(ctx context.Context) {
	said := r.client.Describe(ctx)
	revision, _ := r.cfg.Launch.Params["revision"].(string)
	size, _ := model.Inspect(ctx, r.hub, r.model, revision, false) // without it, FLOPs are null
	r.setup.EngineVersion = said.Version
	r.setup.ActiveParameters = cmp.Or(size.ActiveParameters, said.Parameters)
	r.loaded = loaded{Device: said.Device, Blocks: size.Blocks}
	if r.cfg.ServingMode == spec.Offline && !r.batched() {
		r.notes.Add(notice.OfflineOverHTTP, "%s has no batch API, so its prompts were sent over HTTP, %d at a time.", r.cfg.Engine, r.cfg.Traffic.Concurrency)
	}
}

func (r *run) header(stored spec.Experiment, version string) journal.Header {
	s := r.setup
	s.Wattmark = version
	s.Command = stored.Command
	s.Engine = stored.Engine
	s.Model = stored.Model
	s.ServingMode = stored.ServingMode
	s.Runner = stored.Launch.Runner
	s.Image = stored.Launch.Image
	s.Interface = "batch"
	if !r.batched() {
		s.Interface = "http"
		s.URL = stored.Endpoint.URL
		s.EndpointType = stored.Endpoint.Type
		able, err := protocol.Abilities(s.EndpointType)
		s.NoOutput = err == nil && !able.Generates
	}
	return journal.Header{Facts: journal.Facts{Names: r.cfg.Names()}, Images: stored.Workload.ImageBatch, Setup: s, Rates: stored.Measurement.Rates, Method: stored.Method, SLO: stored.SLO, Goodput: stored.Goodput, DropReadings: stored.DropReadings}
}

func (r *run) conduct(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.takeBaseline, r.cutPrompts, r.calibrate, r.warmUp} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if rest := duration(r.cfg.Warmup.RestSeconds); rest > 0 {
		r.progress.enter(Resting, 0)
		if err := meter.Sleep(ctx, r.quietSince+rest-r.meter.Now()); err != nil {
			return err
		}
	}
	if err := r.meter.Settle(ctx, r.quietSince); err != nil {
		return err
	}
	logged := r.server.logSize()
	o, err := r.measure(ctx)
	r.auditCompiling(logged)
	r.warnOfRepeats(o)
	if err == nil && o.ok == 0 && o.lastError != nil && r.server != nil {
		err = fmt.Errorf("no request succeeded: %w", o.lastError)
	} else if err == nil && o.failed > 0 && r.server.hasGone() {
		err = fmt.Errorf("the engine stopped taking requests, and %d failed", o.failed)
	}

	// Even after a Ctrl-C: the last joules are not known until the next updates.
	r.progress.enter(Finishing, 0)
	settled := r.meter.Settle(context.WithoutCancel(ctx), r.quietSince)
	r.auditDevices(ctx)
	return errors.Join(err, settled)
}
