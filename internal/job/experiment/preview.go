package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file is what can be done for an experiment short of running it.

// Preview is what a run would do.
type Preview struct {
	Format string `json:"format"`
	// Config has the form of a result's config.json.
	Config spec.Experiment `json:"config"`
	// Commands are exact, but for secrets, the job's name, port 8000 in place of the one that a run picks, and
	// a hub's GGUF by its id.
	Commands []string `json:"commands"`
	GPUs     []string `json:"gpus"`
	// MemoryGB is the weights and one batch's key-value cache at full length, without activations or the
	// engine's overhead.
	MemoryGB    result.Figure `json:"memory_gb"`
	MemoryBasis sensor.Basis  `json:"memory_basis"`
	Warnings    notice.List   `json:"warnings"`
}

// DryRun starts and downloads nothing, and needs neither a GPU nor a container runner.
func DryRun(ctx context.Context, cfg spec.Experiment, host Host) (*Preview, error) {
	const examplePort = 8000
	p, err := check(ctx, cfg, host)
	if err != nil {
		return nil, err
	}
	v := &Preview{Format: "wattmark.plan/1", Config: p.cfg.Redacted(), Commands: []string{}, GPUs: []string{}, Warnings: notice.List{}, MemoryBasis: sensor.Modelled}
	for _, n := range cfg.Notes {
		v.Warnings = append(v.Warnings, n)
	}
	notReady := func(err error) {
		if err != nil {
			v.Warnings = append(v.Warnings, notice.Notice{Code: notice.NotReady, Message: secret.Text(fmt.Sprintf("It could not run here yet: %v.", err))})
		}
	}
	v.MemoryGB = p.memory(ctx)
	if p.runner == nil {
		return v, nil
	}
	notReady(p.checkArguments())
	notReady(p.preflight(ctx))
	var sensors *meter.Sensors
	if p.engine.MetricsPath == "" {
		sensors, err = p.openSensors(ctx)
		if err == nil {
			defer sensors.Close()
		}
		notReady(err)
	}
	where, err := p.place(sensors)
	if err != nil {
		notReady(err)
		where, _ = p.place(nil) // with no cards it cannot fail
	}
	for _, d := range where.cards {
		v.GPUs = append(v.GPUs, fmt.Sprintf("%s (%s)", d.Label(), d.Name))
	}
	// The commands are built from the masked settings, so no quoting can hide a secret in them.
	p.cfg.Launch = v.Config.Launch
	p.model = secret.Text(p.model)
	l, err := p.launch(runner.NewWorkspace(host.CacheDir), examplePort, where)
	if err != nil {
		return nil, badInput(err)
	}
	if _, found := p.runner.Digest(ctx, l.job.Image); !found && p.runner.Pull(l.job.Image) != nil {
		v.Commands = append(v.Commands, runner.Command{Args: p.runner.Pull(l.job.Image)}.Show(nil))
	}
	v.Commands = append(v.Commands, l.command.Show(l.job.Passed))
	return v, nil
}

func (p *plan) memory(ctx context.Context) result.Figure {
	if p.runner == nil || p.engine.OwnStore && !filepath.IsAbs(p.model) {
		return result.Null("the model is the server's own")
	}
	text := func(name string) string {
		v, _ := p.cfg.Launch.Params[name].(string)
		return v
	}
	size, err := model.Inspect(ctx, p.hub, p.model, text("revision"), true)
	if err != nil {
		return result.Null(secret.Text(err.Error()))
	}
	w := p.cfg.Workload
	t := p.cfg.Traffic
	tokens := cmp.Or(w.MaxInputTokens, w.InputTokens.Mean) + w.OutputTokens.Mean
	sequences := cmp.Or(t.Cap, t.Concurrency, 1)
	if w.OutputTokens.Mean == 0 || tokens == w.OutputTokens.Mean {
		tokens = size.Context
	}
	if batch, given := p.cfg.Launch.BatchSize(); given {
		sequences = batch
	} else if p.batched() {
		sequences = t.Requests
	}
	if slots := p.cfg.Slots(); slots > 0 {
		sequences = min(sequences, slots)
	}
	bytes, ok := size.MemoryBytes(cmp.Or(text("dtype"), text("torch_dtype")), sequences, tokens)
	if !ok || tokens == 0 {
		return result.Null("the model's files do not give its shape")
	}
	return result.Known(energy.Exactly(float64(bytes) * sensor.GBPerByte))
}

// Prepare fetches the image, the model and the dataset, and says what is now at hand.
func Prepare(ctx context.Context, cfg spec.Experiment, host Host) (have map[string]string, err error) {
	p, err := check(ctx, cfg, host)
	if err != nil {
		return nil, err
	}
	r := &run{plan: p, release: func() {}, progress: startTracker(nil)}
	defer r.progress.stop()
	defer r.close()
	if p.inImage() || p.engine.Load != nil {
		if err := p.preflight(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.loadPrompts(ctx); err != nil {
		return nil, err
	}
	digest, err := p.fetch(ctx, true)
	if err == nil && p.engine.Load != nil { // only its own server can fill its store
		err = r.loadOnce(ctx)
	}
	have = map[string]string{"format": "wattmark.prepared/1", "model": secret.Text(cfg.Model), "dataset": cmp.Or(secret.Text(r.setup.Dataset), "synthetic")}
	if p.inImage() {
		have["image"], have["image_digest"] = secret.Text(p.cfg.Launch.Image), digest
	}
	return have, err
}

func (r *run) loadOnce(ctx context.Context) (err error) {
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.server, err = newServer(ctx, r.host.CacheDir)
	if err != nil {
		return err
	}
	l, err := r.launch(r.server.workspace, r.server.port, placement{})
	if err == nil {
		if _, err = r.start(ctx, l); err != nil {
			_, err = r.server.explain(err)
		}
	}
	return err
}
