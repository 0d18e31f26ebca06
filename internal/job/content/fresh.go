package content

import (
	"math"
	"math/rand/v2"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file keeps a run's prompts out of the server's prefix cache, which would otherwise
// be measured in place of the model.

// chooseSalt settles how the prompts begin. A running server may remember any earlier run, so
// there it is drawn anew. An engine that the run starts remembers none, so the salt is 0, and
// all the runs of a study do the very same work.
func (c *Content) chooseSalt() int64 {
	w := c.cfg.Workload
	chosen := w.RepeatPrompts || w.Salt != nil
	if chosen && !c.NewEngine && (!w.FreshSeed || w.InputFile != "") {
		c.Notes.Add(runcode.PromptsFixed, "Every run with these settings sends the same prompts, so the server may answer them from its cache of an earlier one.")
	}
	if w.RepeatPrompts {
		c.kind = journal.Repeated
		return 0
	}
	var salt int64
	if w.Salt != nil {
		salt = *w.Salt
	} else if !c.NewEngine {
		salt = 1 + rand.Int64N(spec.MaxSalt)
	}
	c.kind = journal.Distinct
	c.salt = &salt
	return salt
}

// freshenMix keeps apart the requests of a mix whose texts have been chosen.
func (c *Content) freshenMix(mix *workload.Mix, salt int64) {
	w := c.cfg.Workload
	mix.Words.Salt(salt)
	if c.Trace != nil {
		c.Trace.Words.Salt(salt)
		c.Trace.Verbatim = w.RepeatPrompts
	}
	switch {
	case w.RepeatPrompts:
	case c.file != nil, c.Trace != nil && c.Trace.HasTexts():
		mix.Tags = workload.NewTags(salt)
		c.kind = journal.Tagged
	case w.Prompts > 0: // so many made-up prompts are a way to ask for repeats
		c.kind = journal.Repeated
	}
}

// freshenDataset chooses the tags of a dataset. Its measured prompts need none if a new engine
// gets each once, and they begin differently.
func (c *Content) freshenDataset(measured []string) {
	w := c.cfg.Workload
	salt := c.chooseSalt()
	if w.RepeatPrompts {
		return
	}
	c.tags = workload.NewTags(salt)
	sentOnce := c.NewEngine && c.cfg.ServingMode == spec.Offline && c.cfg.Traffic.Requests <= len(measured)
	if sentOnce && !workload.BeginAlike(openings(measured, w.MaxInputTokens)) {
		c.tags.UnmeasuredOnly = true
		return
	}
	c.kind = journal.Tagged
}

// openings is about what is left of the prompts when they are cut to that many tokens, if not 0.
func openings(prompts []string, tokens int) []string {
	const tokenBytes = 4
	if tokens == 0 {
		return prompts
	}
	cut := make([]string, len(prompts))
	for i, prompt := range prompts {
		cut[i] = prompt[:min(len(prompt), tokens*tokenBytes)]
	}
	return cut
}

// Repeats warns of the repeats that the user has allowed, once so many requests have been sent.
func (c *Content) Repeats(requests int) (warnings notice.List) {
	w := c.cfg.Workload
	prompts := math.MaxInt
	places := "requests"
	switch {
	case c.kind != journal.Repeated:
	case c.Trace != nil && c.Trace.Repeats():
		prompts = c.Trace.Len()
	case c.file != nil:
		prompts = c.file.Len()
	case w.Prompts > 0:
		prompts = w.Prompts * max(w.Batch, 1)
	}
	if w.Batch > 1 {
		places = "places in batches"
	}
	sent := requests * max(w.Batch, 1)
	if sent > prompts {
		warnings.Add(runcode.PromptsRepeated, "There are %d prompts for %d %s, so they repeat, and the server may answer from its cache.", prompts, sent, places)
	}
	return warnings
}
