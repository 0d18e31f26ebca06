package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/content"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor/gpulock"
)

// This file is what comes before a run has a result folder.

// prepare does all that comes before the engine, the quickest refusals first.
func (r *run) prepare(ctx context.Context) error {
	if err := r.CheckSecrets(); err != nil {
		return badInput(err)
	}
	if err := r.Preflight(ctx); err != nil {
		return err
	}
	if r.StartsEngine() && runner.Sweep(r.Host.CacheDir) > 0 {
		fmt.Fprintln(r.Host.Downloads, "Cleared what a killed run had left behind")
	}
	r.inherit()
	where, err := r.takeCards(ctx)
	if err != nil {
		return err
	}
	r.content, err = loadContent(ctx, r.salted())
	if err != nil {
		return err
	}
	r.notes = append(r.notes, r.content.Notes...)
	r.content.Identify(&r.setup)
	r.setup.ImageDigest, err = r.Fetch(ctx, false)
	if err != nil {
		return err
	}
	r.setup.Software = r.Software(ctx, r.setup.ImageDigest)
	r.checkInherited()
	if r.StartsEngine() && r.engine.server == nil {
		r.engine.server, err = r.NewServer(ctx, where)
	}
	r.started = r.engine.server
	return err
}

func loadContent(ctx context.Context, p *launch.Plan) (*content.Content, error) {
	return content.Load(ctx, p.Config, content.Options{Hub: p.Hub, NewEngine: p.StartsEngine(), Batched: p.Batched()})
}

// takeCards opens the sensors, keeps other runs off their cards, and changes those as asked.
func (r *run) takeCards(ctx context.Context) (where launch.Placement, err error) {
	r.sensors, where, err = r.Survey(ctx)
	if err != nil {
		return where, badInput(err)
	}
	if r.sensors != nil && r.Config.Command == "run" && !r.Config.Launch.NoLock && r.engine.unlock == nil {
		r.engine.unlock, err = gpulock.Hold(r.sensors.Devices(), r.Host.LockDir, r.Config.Engine+" on "+r.label())
		if err != nil {
			return where, err
		}
	}
	changed, err := r.changeCards(ctx, where)
	if !changed {
		return where, err
	}
	// A sensor describes its cards as it opens, and the result must have them as they now are.
	r.sensors.Close()
	r.sensors, _, err = r.Survey(ctx)
	return where, err
}

// startEngine returns the model's name in requests, once the engine takes them.
func (r *run) startEngine(ctx context.Context) (model string, err error) {
	if r.started == nil {
		return cmp.Or(cmp.Or(r.Config.Models...), r.Config.Model), nil
	}
	if r.engine.runs > 0 {
		r.started.Attach(ctx, r.Plan, r.abort)
		return r.engine.model, nil
	}
	r.progress.enter(Starting, 0)
	defer r.limitStart()()
	r.engine.model, err = r.started.Start(ctx, r.content.Prompts, r.abort)
	return r.engine.model, err
}

// connect makes the client, and learns what answers it. The caller may then refuse the run.
func (r *run) connect(ctx context.Context, model string) (err error) {
	e := &r.Config.Endpoint
	r.setup.Sampling = r.Config.SamplingInEffect()
	if r.started != nil {
		e.URL = r.started.URL
		e.ExtraInputs = r.started.Fields
	} else {
		e.ExtraInputs, err = r.Fields()
		if err != nil {
			return badInput(err)
		}
	}
	target := r.target(model)
	r.lendTokenizer(ctx, &target)
	r.server, err = drive.Connect(target, r.Config.Models)
	if err == nil {
		err = r.server.Spread(e.URLs)
	}
	if err != nil {
		return badInput(err)
	}
	replies, asked := e.ExtraInputs["n"]
	if asked && spec.Text(replies) != "1" {
		r.notes.Add(runcode.SeveralReplies, "Each request asks for several replies. Their tokens are summed, so the time between tokens is that of all of them together.")
	}
	if r.OwnExporter {
		r.sensors, err = r.started.OpenExporter(ctx)
		if err != nil {
			return badInput(err)
		}
	}
	if r.Config.Command == "run" {
		r.describe(ctx)
	}
	r.identify(ctx)
	return r.admit()
}

func (r *run) target(model string) protocol.Target {
	e := r.Config.Endpoint
	return protocol.Target{
		URL:         e.URL,
		Type:        e.Type,
		Path:        e.Path,
		Model:       model,
		Streaming:   e.Streaming,
		Backend:     e.Backend,
		Header:      e.Headers,
		Extra:       e.ExtraInputs,
		ExactOutput: r.Config.Workload.ExactOutput,
		CountTokens: r.content.CountTokens,
		Timeout:     duration(e.RequestTimeoutSeconds),
		Stall:       duration(e.StallTimeoutSeconds),
		Names:       r.names,
		Transport:   r.Host.Transport,
	}
}

// describe learns what the engine has loaded.
func (r *run) describe(ctx context.Context) {
	said := r.server.Describe(ctx)
	size, _ := model.Inspect(ctx, r.Hub, r.Model, r.Revision(), false) // without it, FLOPs are null
	r.setup.EngineVersion = said.Version
	r.setup.ActiveParameters = cmp.Or(size.ActiveParameters, said.Parameters)
	r.loaded = loaded{Device: said.Device, Blocks: size.Blocks}
	if r.Config.ServingMode == spec.Offline && !r.Batched() {
		r.notes.Add(runcode.OfflineOverHTTP, "%s has no batch API, so its prompts were sent over HTTP, %d at a time.", r.Config.Engine, r.Config.Traffic.Concurrency)
	}
}

// identify records what tells this run's weights and engine from others of the same names.
// It follows the engine's start, as that may bring a newer commit into the hub's cache.
func (r *run) identify(ctx context.Context) {
	if !r.StartsEngine() {
		identity := r.server.IdentifyAll(ctx)
		r.setup.EngineVersion = cmp.Or(r.setup.EngineVersion, identity.Version)
		r.setup.Weights = identity.Weights
		r.compareReplicas(ctx, identity)
		return
	}
	named := model.Digests{}
	named.AddNamedIn(r.Config.Launch.Params)
	r.setup.ExtraWeights = named
	switch {
	case r.Engine.OwnStore && !filepath.IsAbs(r.Model):
		r.setup.Weights = r.server.Identify(ctx).Weights
	case r.Engine.NeedsFile: // r.Model has become a path, which names no commit
		r.setup.Weights, r.setup.ModelCommit = model.Identify(r.Hub, r.Config.Model, r.Revision())
	default:
		r.setup.Weights, r.setup.ModelCommit = model.Identify(r.Hub, r.Model, r.Revision())
	}
}
