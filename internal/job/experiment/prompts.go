package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

func (p *plan) dataset() workload.Dataset {
	w := p.cfg.Workload
	return workload.Dataset{Source: w.InputFile, Order: w.Order, Seed: w.Seed}
}

// content is what a run sends. What it has no use for is nil.
type content struct {
	source   workload.Source
	sessions workload.Sessions
	prompts  []string       // of a dataset, until they are cut to length
	lengths  []int          // that they ask of their replies; nil if none does
	tags     *workload.Tags // of a dataset
	file     *workload.File
	trace    *workload.Trace
	// words makes up text, and must be fitted to the model's tokens.
	words       *workload.Synthetic
	countTokens func(string) int
}

func (r *run) loadPrompts(ctx context.Context) error {
	const forWarmUp = 200
	w := r.cfg.Workload
	if w.Order == "" {
		return badInput(r.compose(ctx))
	}
	all, lengths, identity, err := r.dataset().LoadWithLengths(ctx, r.hub)
	if err != nil {
		return badInput(err)
	}
	used := min(w.Prompts, len(all))
	measured := all[:used]
	spare := all[used:]
	if len(spare) == 0 {
		spare = measured
	}
	r.prompts = slices.Concat(measured, spare[max(0, len(spare)-forWarmUp):])
	spareLengths := lengths[len(lengths)-(len(r.prompts)-used):] // the spare ones are the last
	r.lengths = r.boundLengths(slices.Concat(lengths[:used], spareLengths))
	r.setup.Dataset = identity
	r.freshenDataset(measured)
	r.usePrompts(used)
	return nil
}

// boundLengths keeps the lengths that a dataset asks of its replies within the experiment's own.
func (r *run) boundLengths(lengths []int) []int {
	longest := slices.Max(lengths)
	most := r.cfg.Workload.OutputTokens.Mean
	switch {
	case longest == 0:
		return nil
	case r.batched():
		r.notes.Add(notice.SettingsUnused, "A batch has one length for all its replies, so task.max_output_tokens takes the place of the dataset's own. With serving_mode: server, each has its own.")
		return nil
	case most > 0 && longest > most:
		r.notes.Add(notice.SettingsUnused, "The dataset asks for replies of up to %d tokens, and task.max_output_tokens holds them to %d.", longest, most)
		for i := range lengths {
			lengths[i] = min(lengths[i], most)
		}
	}
	return lengths
}

// usePrompts measures the first of the dataset's prompts, and leaves the rest for warm-up.
func (r *run) usePrompts(measured int) {
	w := r.cfg.Workload
	r.file = workload.NewFile(r.prompts, measured, w.OutputTokens, w.Seed)
	r.file.SetLengths(r.lengths)
	r.source = &workload.Mix{Texts: r.file, Batch: 1, Tags: r.tags}
}

// cutPrompts has the server's tokenizer cut a dataset's prompts, tags included. A worker cuts its own.
func (r *run) cutPrompts(ctx context.Context) error {
	w := r.cfg.Workload
	if w.MaxInputTokens == 0 || r.batched() {
		return nil
	}
	r.progress.enter(Cutting, 0)
	r.tags.Even(func(text string) (int, bool) { return r.client.Tokens(ctx, text) })
	guessed := false
	cut := func(text string) string {
		kept, exact := r.client.Cut(ctx, text, w.MaxInputTokens)
		guessed = guessed || !exact && kept != text
		return kept
	}
	measured := r.file.Len()
	for i, prompt := range r.prompts {
		request := i
		if i >= measured {
			request = i - len(r.prompts)
		}
		r.prompts[i] = r.tags.Cut(prompt, request, cut)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	r.usePrompts(measured)
	if guessed {
		r.meter.Warn(notice.CutByCharacters, "The engine offers no tokenizer, so prompts were cut at four characters for each of %d tokens. The tokens reported are its own count.", w.MaxInputTokens)
	}
	return nil
}

var errUncounted = errors.New("the server does not count input tokens")

// calibrate fits made-up text to the server's own count of tokens, unless a tokenizer
// was given. Its probes are the only generation that a run does without being asked.
func (r *run) calibrate(ctx context.Context) error {
	if r.words == nil || r.countTokens != nil || r.batched() { // a worker cuts them to length, and each word is a token or more
		return nil
	}
	r.progress.enter(Calibrating, 0)
	able, _ := protocol.Abilities(r.cfg.Endpoint.Type) // the client has taken the type
	probes := 0
	probe := func(prompt string) (int, error) {
		if !able.CountsInput {
			return 0, fmt.Errorf("the endpoint type %s gives no count of a single text", r.cfg.Endpoint.Type)
		}
		record, reply := r.send(ctx, journal.Request{Phase: journal.Calibration, ID: probes}, r.client.NewProbe(prompt), time.Now())
		r.finish(ctx, record, &reply)
		probes++
		if reply.Err != nil || reply.InputTokens == nil {
			return 0, cmp.Or(reply.Err, errUncounted)
		}
		return *reply.InputTokens, nil
	}
	var err error
	if !r.words.Fit(func(text string) (int, bool) { return r.client.Tokens(ctx, text) }, false) {
		err = r.words.Calibrate(probe)
	} else if err = r.words.AllowFor(probe); !protocol.Lasting(err) {
		err = nil // they are exact but for any template
	}
	r.quietSince = r.meter.Now()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case protocol.Lasting(err):
		return err
	case err != nil:
		fix := r.cfg.Names().Advise(" To make them exact, give %s.", setting.Tokenizer)
		r.meter.Warn(notice.NotCalibrated, "Synthetic prompts take each word to be one token, because calibrating them failed: %v.%s", err, fix)
	}
	return nil
}
