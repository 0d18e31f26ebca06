package study

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file is what comes before a study's first run.

func (p *Plan) everyCell() []int {
	cells := make([]int, len(p.Cells))
	for i := range cells {
		cells[i] = i
	}
	return cells
}

// distinct resolves the cells, and keeps the first of those that agree on what key gives.
func (p *Plan) distinct(cells []int, o Options, key func(spec.Experiment) any) (kept []spec.Experiment, err error) {
	seen := map[string]bool{}
	for _, i := range cells {
		cfg, err := p.Resolve(i, o)
		if err != nil {
			return nil, err
		}
		k := fmt.Sprint(key(cfg))
		if !seen[k] {
			seen[k] = true
			kept = append(kept, cfg)
		}
	}
	return kept, nil
}

// preflight stops at what would fail every run of an engine or of a dataset, while the
// user is still there to see it. It returns the images that the cells need.
func (p *Plan) preflight(ctx context.Context, cells []int, o Options) (images []launch.Image, err error) {
	all, err := p.distinct(cells, o, func(c spec.Experiment) any {
		return []any{c.Engine, c.Launch.Runner, c.Launch.Image, c.Model, c.Workload.InputFile, c.Quality.Rule}
	})
	checked := map[string]bool{}
	once := func(what ...string) bool {
		key := fmt.Sprintf("%q", what)
		defer func() { checked[key] = true }()
		return !checked[key]
	}
	for _, cfg := range all {
		_, err := os.Stat(cfg.Model)
		if err != nil && filepath.IsAbs(cfg.Model) && cfg.Engine != engine.Endpoint && once("model", cfg.Model) {
			o.say("The model %s does not exist, so its runs will fail", cfg.Model)
		}
		if !once(cfg.Engine, cfg.Launch.Runner, cfg.Launch.Image) {
			continue
		}
		image, err := experiment.Preflight(ctx, cfg, o.Host)
		if err != nil && !p.Execution.SkipPreflight && p.Cluster == nil { // a node may have what this host lacks
			return nil, fmt.Errorf("%s cannot run: %w. With --skip-preflight, its runs fail and the others go on", cfg.Engine, err)
		}
		if image.Name != "" && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, cfg := range all {
		if cfg.Workload.InputFile == "" || !once("prompts", cfg.Workload.InputFile, cfg.Workload.Order, cfg.Quality.Rule) {
			continue
		}
		if cfg.Workload.Order == "" || cfg.Quality.Rule != "" {
			if err := experiment.VetWorkload(ctx, cfg, o.Host); err != nil {
				return nil, cfg.Explain(err)
			}
			continue
		}
		_, notLocal := os.Stat(cfg.Workload.InputFile)
		if notLocal != nil && p.Execution.SkipPreflight {
			continue
		}
		_, _, err := workload.Dataset{Source: cfg.Workload.InputFile}.Load(ctx, o.Host.Hub())
		if err != nil {
			return nil, notice.BadInput{Err: err}
		}
	}
	notes, err := p.check(ctx, cells, o)
	for _, n := range notes {
		o.say("Note: %s", n.Message)
	}
	return images, err
}

// sayIfUnmetered tells of a missing sensor before hours are spent without it.
func (p *Plan) sayIfUnmetered(ctx context.Context, cells []int, o Options) {
	if p.Cluster != nil || o.Say == nil { // a node's sensors are not this host's
		return
	}
	all, _ := p.distinct(cells, o, func(c spec.Experiment) any { // the preflight has resolved them all
		return []any{c.Engine, c.Endpoint.URL, c.Measurement.Sensors, c.Measurement.MetricsURLs}
	})
	var reasons []string
	for _, cfg := range all {
		reason := experiment.Unmetered(ctx, cfg, o.Host)
		if reason != "" && ctx.Err() == nil {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) > 0 {
		o.say("Note: Energy will be unknown in %s: %s.", map[bool]string{true: "every run", false: "some runs"}[len(reasons) == len(all)], reasons[0])
	}
}

// pull fetches images side by side, and returns why any could not be.
func pull(ctx context.Context, images []launch.Image, o Options) error {
	const atOnce = 4
	failures := make([]error, len(images))
	slots := make(chan struct{}, atOnce)
	var pulling sync.WaitGroup
	var saying sync.Mutex
	for i, image := range images {
		pulling.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			_, failures[i] = o.Host.Pull(ctx, image, &lineWriter{each: func(line []byte) {
				saying.Lock()
				defer saying.Unlock()
				o.say("%s: %s", image.Name, line)
			}})
		})
	}
	pulling.Wait()
	return errors.Join(failures...)
}

// A lineWriter passes on whole lines, so that those of several pulls do not mix.
type lineWriter struct {
	partial []byte
	each    func([]byte)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for _, b := range p {
		switch {
		case b == '\n' && len(bytes.TrimSpace(w.partial)) > 0:
			w.each(w.partial)
			fallthrough
		case b == '\n' || b == '\r': // a bar that redraws itself shows only as it ends
			w.partial = w.partial[:0]
		default:
			w.partial = append(w.partial, b)
		}
	}
	return len(p), nil
}

// Prepare fetches the images, models and datasets of every cell, and lists them.
func (p *Plan) Prepare(ctx context.Context, o Options) (have []map[string]string, err error) {
	if p.Cluster != nil && p.Cluster.Kubernetes != nil {
		return nil, notice.BadInput{Err: errors.New("on Kubernetes each pod fetches what it needs, so there is nothing to prepare here; drop --prepare")}
	}
	cells := p.everyCell()
	if err := p.place(ctx, o); err != nil {
		return nil, err
	}
	images, err := p.preflight(ctx, cells, o)
	if err == nil {
		err = pull(ctx, images, o)
	}
	if err != nil {
		return nil, err
	}
	all, err := p.distinct(cells, o, func(c spec.Experiment) any {
		return []any{c.Engine, c.Launch.Image, c.Model, c.Launch.Params["revision"], c.Workload.InputFile}
	})
	for _, cfg := range all {
		one, err := experiment.Prepare(ctx, cfg, o.Host)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(have, func(other map[string]string) bool { return maps.Equal(one, other) }) {
			have = append(have, one)
		}
	}
	return have, err
}
