package study

import (
	"context"
	"os"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/content"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file counts a dataset's prompts ahead of the runs, by each model's tokenizer.

// A promptCounter counts each model's prompts once. It downloads no dataset.
type promptCounter struct {
	host    launch.Host
	counted map[string][]int
}

// lengths has the tokens of each measured prompt, once it is cut. It is nil if they cannot be counted.
func (c promptCounter) lengths(ctx context.Context, cfg spec.Experiment) []int {
	w := cfg.Workload
	key := spec.Text([]any{cfg.Model, w.InputFile, w.Order, w.Seed, w.Prompts, w.MaxInputTokens})
	if _, known := c.counted[key]; !known {
		c.counted[key] = c.count(ctx, cfg)
	}
	return c.counted[key]
}

func (c promptCounter) count(ctx context.Context, cfg spec.Experiment) (lengths []int) {
	w := cfg.Workload
	_, absent := os.Stat(cfg.Model)
	e := engine.Lookup(cfg.Engine)
	if w.Order == "" || e.Install == "" || absent != nil && (e.OwnStore || e.NeedsFile) {
		return nil
	}
	hub := c.host.Hub()
	hub.Offline = true
	loaded, err := content.Load(ctx, cfg, content.Options{Hub: hub, NewEngine: true})
	if err != nil {
		return nil
	}
	t, err := launch.ModelTokenizer(ctx, cfg, c.host)
	if err != nil {
		return nil
	}
	for _, prompt := range loaded.Prompts[:min(w.Prompts, len(loaded.Prompts))] {
		tokens := t.Count(prompt) + t.Special
		if w.MaxInputTokens > 0 {
			tokens = min(tokens, w.MaxInputTokens)
		}
		lengths = append(lengths, tokens)
	}
	return lengths
}

// compareTokenizers notes engines whose forms of one model split the prompts differently, as a GGUF
// file does whose converter did not know the model. Only a prompt that is cut has the same tokens in both.
func compareTokenizers(ctx context.Context, all []spec.Experiment, counter promptCounter, f *findings) {
	const tolerance = 0.02
	var firsts []spec.Experiment
	for _, cells := range groupBy(all, func(c spec.Experiment) string { return c.Engine }) {
		if slices.ContainsFunc(cells, func(c spec.Experiment) bool { return c.Model != cells[0].Model }) {
			return // a study of several models, whose tokenizers are meant to differ
		}
		firsts = append(firsts, cells[0])
	}
	if !slices.ContainsFunc(firsts, func(c spec.Experiment) bool { return c.Model != firsts[0].Model }) {
		return
	}
	var fewest, most int
	var leanest, fullest string
	for _, cfg := range firsts {
		cfg.Workload = firsts[0].Workload
		total := 0
		for _, tokens := range counter.lengths(ctx, cfg) {
			total += tokens
		}
		if total > 0 && (fewest == 0 || total < fewest) {
			fewest, leanest = total, cfg.Engine
		}
		if total > most {
			most, fullest = total, cfg.Engine
		}
	}
	if float64(most) > (1+tolerance)*float64(fewest) {
		f.note(runcode.EnginesDiffer, "The prompts come to %d tokens with the model of %s, and to %d with that of %s, as their tokenizers differ. "+
			"Give them the same model, converted with its own pre-tokenizer, or lower task.max_input_tokens until every prompt is cut.", most, fullest, fewest, leanest)
	}
}
