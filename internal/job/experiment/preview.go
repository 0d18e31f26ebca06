package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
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
	MemoryGB    figures.Figure `json:"memory_gb"`
	MemoryBasis sensor.Basis   `json:"memory_basis"`
	Warnings    notice.List    `json:"warnings"`
}

// DryRun starts and downloads nothing, and needs neither a GPU nor a container runner.
func DryRun(ctx context.Context, cfg spec.Experiment, host launch.Host) (*Preview, error) {
	p, err := check(ctx, cfg, host)
	if err != nil {
		return nil, err
	}
	v := &Preview{Format: "wattmark.plan/1", Config: p.Config.Redacted(), Commands: []string{}, GPUs: []string{}, Warnings: append(notice.List{}, cfg.Notes...), MemoryBasis: sensor.Modelled}
	notReady := func(err error) {
		if err != nil {
			v.Warnings = append(v.Warnings, notice.Notice{Code: runcode.NotReady, Message: secret.Text(fmt.Sprintf("It could not run here yet: %v.", cfg.Names().Spell(err)))})
		}
	}
	v.MemoryGB = memory(ctx, p)
	if !p.StartsEngine() {
		return v, nil
	}
	notReady(p.CheckSecrets())
	notReady(p.Preflight(ctx))
	sensors, where, err := p.Survey(ctx)
	notReady(err)
	if sensors != nil {
		sensors.Close()
	}
	for _, d := range where.Cards {
		v.GPUs = append(v.GPUs, fmt.Sprintf("%s (%s)", d.Label(), d.Name))
	}
	v.Commands, err = p.Commands(ctx, where)
	if err != nil {
		return nil, badInput(err)
	}
	return v, nil
}

func memory(ctx context.Context, p *launch.Plan) figures.Figure {
	if !p.StartsEngine() || p.Engine.OwnStore && !filepath.IsAbs(p.Model) {
		return figures.Null("the model is the server's own")
	}
	text := func(name string) string {
		v, _ := p.Config.Launch.Params[name].(string)
		return v
	}
	size, err := model.Inspect(ctx, p.Hub, p.Model, p.Revision(), true)
	if err != nil {
		return figures.Null(secret.Text(err.Error()))
	}
	w := p.Config.Workload
	t := p.Config.Traffic
	tokens := cmp.Or(w.MaxInputTokens, w.InputTokens.Mean) + w.OutputTokens.Mean
	sequences := cmp.Or(t.Cap, t.Concurrency, 1)
	if w.OutputTokens.Mean == 0 || tokens == w.OutputTokens.Mean {
		tokens = size.Context
	}
	if batch, given := p.Config.Launch.BatchSize(); given {
		sequences = batch
	} else if p.Batched() {
		sequences = t.Requests
	}
	slots := p.Config.Slots()
	if slots > 0 {
		sequences = min(sequences, slots)
	}
	bytes, ok := size.MemoryBytes(cmp.Or(text("dtype"), text("torch_dtype")), sequences, tokens)
	if !ok || tokens == 0 {
		return figures.Null("the model's files do not give its shape")
	}
	return figures.Known(energy.Exactly(float64(bytes) * sensor.GBPerByte))
}

// Prepare fetches the image, the model and the dataset, and says what is now at hand.
func Prepare(ctx context.Context, cfg spec.Experiment, host launch.Host) (have map[string]string, err error) {
	p, err := check(ctx, cfg, host)
	if err != nil {
		return nil, err
	}
	if p.InImage() || p.Engine.Load != nil {
		if err := p.Preflight(ctx); err != nil {
			return nil, err
		}
	}
	prompts, err := loadContent(ctx, p)
	if err != nil {
		return nil, err
	}
	digest, err := p.Fetch(ctx, true)
	if err != nil {
		return nil, err
	}
	if p.Engine.Load != nil { // only its own server can fill its store
		if err := loadOnce(ctx, p); err != nil {
			return nil, err
		}
	}
	have = map[string]string{"format": "wattmark.prepared/1", "model": secret.Text(cfg.Model), "dataset": cmp.Or(secret.Text(prompts.Dataset()), "synthetic")}
	if p.InImage() {
		have["image"] = secret.Text(p.Config.Launch.Image)
		have["image_digest"] = digest
	}
	return have, nil
}

func loadOnce(ctx context.Context, p *launch.Plan) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	server, err := p.NewServer(ctx, launch.Placement{})
	if err != nil {
		return err
	}
	defer server.Stop()
	_, err = server.Start(ctx, nil, abort)
	if err != nil {
		_, err = server.Explain(err)
	}
	return err
}
