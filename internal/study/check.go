package study

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file finds the mistakes that only the engines and the models' files can show.

// findings is what a check has come to.
type findings struct {
	mistakes []string
	notes    notice.List
}

func (f *findings) refuse(err error) {
	text := secret.Text(err.Error())
	if !slices.Contains(f.mistakes, text) {
		f.mistakes = append(f.mistakes, text)
	}
}

func (f *findings) note(code notice.Code, format string, args ...any) {
	f.notes.Merge(notice.New(code, "%s", secret.Text(fmt.Sprintf(format, args...))))
}

func (f *findings) err() error {
	const shown = 5
	if len(f.mistakes) == 0 {
		return nil
	}
	if len(f.mistakes) == 1 {
		return notice.BadInput{Err: errors.New(f.mistakes[0])}
	}
	sentences := []string{fmt.Sprintf("the study has %d mistakes", len(f.mistakes))}
	for i, mistake := range f.mistakes[:min(shown, len(f.mistakes))] {
		sentences = append(sentences, fmt.Sprintf("(%d) %s", i+1, mistake))
	}
	return notice.BadInput{Err: errors.New(strings.Join(sentences, ". "))}
}

// Check refuses models that do not suit their engines, and arguments that an installed engine's own
// parser does. Its notes say what could not be checked.
func (p *Plan) Check(ctx context.Context, o Options) (notice.List, error) {
	return p.check(ctx, p.everyCell(), o)
}

func (p *Plan) check(ctx context.Context, cells []int, o Options) (notice.List, error) {
	if p.Execution.SkipPreflight || p.ready != nil {
		return nil, nil
	}
	all, err := p.distinct(cells, o, func(c spec.Experiment) any {
		w := c.Workload
		return []any{argumentsOf(c), c.Model, w.InputFile, w.Prompts, w.MaxInputTokens, w.InputTokens, w.PrefixTokens, w.OutputTokens}
	})
	if err != nil {
		return nil, err
	}
	var f findings
	p.checkModels(ctx, all, o, &f)
	p.checkArguments(ctx, all, o, &f)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return f.notes, f.err()
}

// argumentsOf is the same for experiments on which a parser must agree.
func argumentsOf(c spec.Experiment) string {
	l := c.Launch
	return spec.Text([]any{c.Engine, l.Runner, l.Image, c.ServingMode, l.Params, l.Sampling, l.Execution})
}

func (p *Plan) inPods() bool { return p.Cluster != nil && p.Cluster.Kubernetes != nil }

// checkArguments asks the engines side by side, as each takes seconds to import.
func (p *Plan) checkArguments(ctx context.Context, all []spec.Experiment, o Options, f *findings) {
	seen := map[string]bool{}
	all = slices.DeleteFunc(slices.Clone(all), func(c spec.Experiment) bool {
		key := argumentsOf(c)
		repeated := seen[key]
		seen[key] = true
		return repeated || !c.HasArguments() || engine.Lookup(c.Engine).Install == ""
	})
	groups := groupBy(all, func(c spec.Experiment) string { return c.Engine + " " + c.Launch.Runner + " " + c.Launch.Image })
	verdicts := make([][]engine.Verdict, len(groups))
	var asking sync.WaitGroup
	for i, group := range groups {
		if p.inPods() {
			verdicts[i] = []engine.Verdict{{Unchecked: "it runs in a pod"}}
			continue
		}
		asking.Go(func() { verdicts[i] = launch.AskParser(ctx, group, o.Host) })
	}
	asking.Wait()
	for i, group := range groups {
		for at, v := range verdicts[i] {
			if v.Refused != "" {
				f.refuse(group[at].BlameArgument(v.Refused))
			}
			if v.Unchecked != "" {
				f.note(runcode.NotChecked, "The arguments of %s were not checked by the engine itself: %s.", group[at].Engine, v.Unchecked)
			}
		}
	}
}

func (p *Plan) checkModels(ctx context.Context, all []spec.Experiment, o Options, f *findings) {
	known := map[string]launch.Suitability{}
	counter := promptCounter{o.Host, map[string][]int{}}
	for _, cfg := range all {
		params := cfg.Launch.Params
		key := spec.Text([]any{cfg.Engine, cfg.Model, params["revision"], params["hf_overrides"], params["load_format"], params["gguf_file"]})
		suits, isKnown := known[key]
		var err error
		switch {
		case isKnown:
		case p.inPods() && filepath.IsAbs(cfg.Model):
			suits.Unchecked = "it is a path in a pod"
		default:
			suits, err = launch.Suit(ctx, cfg, o.Host)
		}
		known[key] = suits
		if err != nil {
			f.refuse(cfg.BlameModel(err))
			continue
		}
		if suits.Unchecked != "" {
			f.note(runcode.NotChecked, "The model %s was not checked: %s.", cfg.Model, suits.Unchecked)
		}
		checkContext(cfg, suits.Context, f, func() []int { return counter.lengths(ctx, cfg) })
	}
	compareTokenizers(ctx, all, counter, f)
}

// checkContext refuses a context that some prompt and its reply are sure to overrun. A dataset's prompts may
// all be under their limit, so lengths counts them, if it can.
func checkContext(cfg spec.Experiment, modelContext int, f *findings, lengths func() []int) {
	e := engine.Lookup(cfg.Engine)
	if e.Context == nil {
		return
	}
	w := cfg.Workload
	room := e.Context(cfg.Launch.Params, modelContext)
	reply := w.OutputTokens.Mean
	prompt := w.MaxInputTokens + w.PrefixTokens
	if w.InputFile == "" {
		prompt += w.InputTokens.Mean
	}
	if room.Tokens == 0 || prompt+reply <= room.Tokens {
		return
	}
	sure := w.InputFile == "" || reply >= room.Tokens
	if !sure {
		counted := lengths()
		if counted != nil {
			prompt, sure = slices.Max(counted), true
		}
	}
	overrun := fmt.Sprintf("a prompt of %d tokens and a reply of %d do not fit the %d tokens of context that %s has %s; lower task.max_input_tokens or task.max_output_tokens%s",
		prompt, reply, room.Tokens, cfg.Engine, room.Source, room.Fix)
	switch {
	case prompt+reply <= room.Tokens:
	case sure && !room.Guessed:
		f.refuse(cfg.BlameContext(room.Param, errors.New(overrun)))
	default:
		f.note(runcode.ContextTight, "It may be that %s.", overrun)
	}
}
