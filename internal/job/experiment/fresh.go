package experiment

import (
	"math"
	"math/rand/v2"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file keeps a run's prompts out of the server's prefix cache, which would otherwise
// be measured in place of the model.

// chooseSalt settles how the prompts begin. A running server may remember any earlier run, so
// there it is drawn anew. An engine that the run starts remembers none, so the salt is 0, and
// all the runs of a study do the very same work.
func (r *run) chooseSalt() int64 {
	w := r.cfg.Workload
	chosen := w.RepeatPrompts || w.Salt != nil
	if chosen && r.runner == nil && (!w.FreshSeed || w.InputFile != "") {
		r.notes.Add(notice.PromptsFixed, "Every run with these settings sends the same prompts, so the server may answer them from its cache of an earlier one.")
	}
	if w.RepeatPrompts {
		r.setup.Prompts = journal.Repeated
		return 0
	}
	var salt int64
	if w.Salt != nil {
		salt = *w.Salt
	} else if r.runner == nil {
		salt = 1 + rand.Int64N(spec.MaxSalt)
	}
	r.setup.Prompts = journal.Distinct
	r.setup.PromptSalt = &salt
	return salt
}

// freshenMix keeps apart the requests of a mix whose texts have been chosen.
func (r *run) freshenMix(mix *workload.Mix, salt int64) {
	w := r.cfg.Workload
	mix.Words.Salt(salt)
	if r.trace != nil {
		r.trace.Words.Salt(salt)
		r.trace.Verbatim = w.RepeatPrompts
	}
	switch {
	case w.RepeatPrompts:
	case r.file != nil, r.trace != nil && r.trace.HasTexts():
		mix.Tags = workload.NewTags(salt)
		r.setup.Prompts = journal.Tagged
	case w.Prompts > 0: // so many made-up prompts are a way to ask for repeats
		r.setup.Prompts = journal.Repeated
	}
}

// freshenDataset chooses the tags of a dataset. Its measured prompts need none if a new engine
// gets each once, and they begin differently.
func (r *run) freshenDataset(measured []string) {
	w := r.cfg.Workload
	salt := r.chooseSalt()
	if w.RepeatPrompts {
		return
	}
	r.tags = workload.NewTags(salt)
	sentOnce := r.runner != nil && r.cfg.ServingMode == spec.Offline && r.cfg.Traffic.Requests <= len(measured)
	if sentOnce && !workload.BeginAlike(openings(measured, w.MaxInputTokens)) {
		r.tags.UnmeasuredOnly = true
		return
	}
	r.setup.Prompts = journal.Tagged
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

// warnOfRepeats speaks of the repeats that the user has allowed.
func (r *run) warnOfRepeats(o outcome) {
	w := r.cfg.Workload
	prompts := math.MaxInt
	places := "requests"
	switch {
	case r.setup.Prompts != journal.Repeated:
	case r.trace != nil && r.trace.Repeats():
		prompts = r.trace.Len()
	case r.file != nil:
		prompts = r.file.Len()
	case w.Prompts > 0:
		prompts = w.Prompts * max(w.Batch, 1)
	}
	if w.Batch > 1 {
		places = "places in batches"
	}
	sent := (o.ok + o.failed) * max(w.Batch, 1)
	if sent > prompts {
		r.meter.Warn(notice.PromptsRepeated, "There are %d prompts for %d %s, so they repeat, and the server may answer from its cache.", prompts, sent, places)
	}
}
