package content

import (
	"context"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file is the prompts of a dataset, which are cut to length by the server's tokenizer.

func (c *Content) loadDataset(ctx context.Context) error {
	const forWarmUp = 200
	w := c.cfg.Workload
	dataset := workload.Dataset{Source: w.InputFile, Order: w.Order, Seed: w.Seed}
	all, lengths, questions, identity, err := dataset.LoadInFull(ctx, c.Hub)
	if err != nil {
		return notice.Blame(runsetting.Dataset, err)
	}
	used := min(w.Prompts, len(all))
	measured := all[:used]
	spare := all[used:]
	if len(spare) == 0 {
		spare = measured
	}
	c.Prompts = slices.Concat(measured, spare[max(0, len(spare)-forWarmUp):])
	spareLengths := lengths[len(lengths)-(len(c.Prompts)-used):] // the spare ones are the last
	c.lengths = c.boundLengths(slices.Concat(lengths[:used], spareLengths))
	c.questions = questions[:used]
	c.dataset = identity
	c.answers = workload.DigestOfAnswers(questions)
	c.freshenDataset(measured)
	c.usePrompts(used)
	if w.Tokenizer != "" {
		return c.openTokenizer(ctx)
	}
	return nil
}

// boundLengths keeps the lengths that a dataset asks of its replies within the experiment's own.
func (c *Content) boundLengths(lengths []int) []int {
	longest := slices.Max(lengths)
	most := c.cfg.Workload.OutputTokens.Mean
	switch {
	case longest == 0:
		return nil
	case c.Batched:
		c.Notes.Add(runcode.SettingsUnused, "A batch has one length for all its replies, so task.max_output_tokens takes the place of the dataset's own. With serving_mode: server, each has its own.")
		return nil
	case c.NewEngine && c.cfg.ServingMode == spec.Offline && c.cfg.Workload.ExactAsked:
		c.Notes.Add(runcode.SettingsUnused, "Offline, task.exact_output gives every reply the length of task.max_output_tokens, in place of the dataset's own, as a batch must.")
		return nil
	case most > 0 && longest > most:
		c.Notes.Add(runcode.SettingsUnused, "The dataset asks for replies of up to %d tokens, and task.max_output_tokens holds them to %d.", longest, most)
		for i := range lengths {
			lengths[i] = min(lengths[i], most)
		}
	}
	return lengths
}

// usePrompts measures the first of the dataset's prompts, and leaves the rest for warm-up.
func (c *Content) usePrompts(measured int) {
	w := c.cfg.Workload
	c.file = workload.NewFile(c.Prompts, measured, w.OutputTokens, w.Seed)
	c.file.SetLengths(c.lengths)
	c.file.SetQuestions(c.questions)
	c.Source = &workload.Mix{Texts: c.file, Batch: 1, Tags: c.tags}
}

// A Tokenizer counts and cuts text as the model does.
type Tokenizer interface {
	// Tokens is not ok if there is no way to count.
	Tokens(ctx context.Context, text string) (tokens int, ok bool)
	// Cut is not exact if it had to guess.
	Cut(ctx context.Context, text string, tokens int) (cut string, exact bool)
}

// NeedsCutting reports whether Cut must come before the first request.
func (c *Content) NeedsCutting() bool { return c.cfg.Workload.MaxInputTokens > 0 }

// Cut cuts a dataset's prompts to length, tags included.
func (c *Content) Cut(ctx context.Context, tokenizer Tokenizer) (warnings notice.List, err error) {
	w := c.cfg.Workload
	c.tags.Even(func(text string) (int, bool) { return tokenizer.Tokens(ctx, text) })
	guessed := false
	cut := func(text string) string {
		kept, exact := tokenizer.Cut(ctx, text, w.MaxInputTokens)
		guessed = guessed || !exact && kept != text
		return kept
	}
	measured := c.file.Len()
	for i, prompt := range c.Prompts {
		request := i
		if i >= measured {
			request = i - len(c.Prompts)
		}
		c.Prompts[i] = c.tags.Cut(prompt, request, cut)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	c.usePrompts(measured)
	if guessed {
		warnings.Add(runcode.CutByCharacters, "The engine offers no tokenizer, so prompts were cut at four characters for each of %d tokens. The tokens reported are its own count.", w.MaxInputTokens)
	}
	return warnings, nil
}
