package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/tokenizer"
	"github.com/wattmark/wattmark/internal/bench/media"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// compose puts together what is sent, where that is no dataset.
func (r *run) compose(ctx context.Context) error {
	w := r.cfg.Workload
	able, err := protocol.Abilities(r.cfg.Endpoint.Type)
	if err != nil {
		return err
	}
	mix := &workload.Mix{
		Batch: max(w.Batch, 1), ImageBatch: max(w.ImageBatch, 1), AudioBatch: max(w.AudioBatch, 1), Prefixes: w.Prefixes, PrefixTokens: w.PrefixTokens,
		Models: r.cfg.Models, RandomModel: r.cfg.RandomModel, Seed: w.Seed,
	}
	mix.Words = workload.NewSynthetic(w.InputTokens, w.OutputTokens, w.Prompts*mix.Batch, w.Seed)
	r.source = mix
	switch {
	case w.Trace:
		err = r.readTrace(mix, able)
	case w.InputFile != "":
		err = r.readFiles(mix, able)
	default:
		mix.Texts = mix.Words
		r.words = mix.Words
		if able.Ranks {
			mix.Queries = queries{mix.Words}
		}
	}
	salt := r.chooseSalt()
	r.freshenMix(mix, salt)
	if w.Prefixes > 0 {
		r.words = mix.Words
	}
	if s := w.Sessions; s != nil && !w.Trace {
		r.sessions = workload.Talks{Mix: mix, Count: s.Count, Length: s.Turns, PauseMS: s.DelayMS}
	}
	if err == nil && w.Tokenizer != "" {
		err = r.openTokenizer(ctx)
	}
	if err == nil {
		err = r.drawMedia(ctx, mix, salt)
	}
	if able.NeedsImages { // no text is sent
		r.words = nil
	}
	return err
}

// queries takes a source's prompts from far beyond those of the passages.
type queries struct{ workload.Source }

func (q queries) Item(n int) workload.Item { return q.Source.Item(-1<<30 - n) }

func (r *run) readFiles(mix *workload.Mix, able protocol.Able) (err error) {
	w := r.cfg.Workload
	texts := w.InputFile
	if able.Ranks {
		if info, err := os.Stat(texts); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is one file, and a ranking takes a folder with queries.jsonl and passages.jsonl; or drop --input-file for made-up ones", texts)
		}
		texts = filepath.Join(w.InputFile, "passages.jsonl")
		mix.Queries, err = workload.ReadFile(filepath.Join(w.InputFile, "queries.jsonl"), w.Prompts, w.OutputTokens, w.Seed)
		if err != nil {
			return err
		}
	}
	r.file, err = workload.ReadFile(texts, w.Prompts*mix.Batch, w.OutputTokens, w.Seed)
	if err != nil {
		return err
	}
	if err := r.settleLengths(able); err != nil {
		return err
	}
	mix.Texts = r.file
	switch {
	case r.file.HasImages() && !able.Images:
		return fmt.Errorf("%s names images, which --endpoint-type %s does not take; use multimodal, or remove them", texts, r.cfg.Endpoint.Type)
	case !r.file.HasImages() && able.NeedsImages && w.Images == nil:
		return fmt.Errorf(`%s names no image, and --endpoint-type %s needs them; write lines like {"image": "page.png"}`, texts, r.cfg.Endpoint.Type)
	case !r.file.HasImages() && w.Images == nil && w.ImageBatch > 1:
		r.notes.Add(notice.SettingsUnused, "%s names no image, so --batch-size-image changes nothing.", texts)
	}
	return r.file.LoadImages(media.ImageFile)
}

// settleLengths weighs the lengths that a file gives its replies against the other settings.
func (r *run) settleLengths(able protocol.Able) error {
	w := r.cfg.Workload
	switch {
	case w.ExactOutput && w.OutputTokens.Mean == 0 && !r.file.HasEveryLength():
		return fmt.Errorf("--output-tokens-mean-deterministic needs a length, which not every line of %s has as output_length; give --output-tokens-mean", w.InputFile)
	case !r.file.HasLengths():
	case !able.Generates:
		r.file.SetLengths(nil)
		r.notes.Add(notice.SettingsUnused, "--endpoint-type %s generates no text, so the lengths of replies in %s change nothing.", r.cfg.Endpoint.Type, w.InputFile)
	case w.Batch > 1:
		return fmt.Errorf("%s gives each reply a length, and a batch has one for all its texts; drop --batch-size-text, or remove the lengths", w.InputFile)
	case r.cfg.Endpoint.LengthInput() != "":
		r.file.SetLengths(nil)
		r.notes.Add(notice.SettingsUnused, "--extra-inputs %s takes the place of the lengths of replies in %s.", r.cfg.Endpoint.LengthInput(), w.InputFile)
	case w.OutputGiven:
		r.notes.Add(notice.SettingsUnused, "--output-tokens-mean holds only for the lines of %s that give no length of their own.", w.InputFile)
	}
	return nil
}

func (r *run) openTokenizer(ctx context.Context) error {
	w := r.cfg.Workload
	t, err := tokenizer.Open(ctx, r.hub, w.Tokenizer, w.TokenizerRevision)
	if err != nil {
		return err
	}
	if _, err := os.Stat(w.Tokenizer); err == nil && w.TokenizerRevision != "" && w.TokenizerRevision != "main" {
		r.notes.Add(notice.SettingsUnused, "The tokenizer is a local one, so --tokenizer-revision changes nothing.")
	}
	r.countTokens = t.Count
	if r.words != nil && !r.words.Fit(func(text string) (int, bool) { return t.Count(text), true }, true) {
		return errors.New("the tokenizer makes no tokens of English words; drop --tokenizer, or give --input-file")
	}
	return nil
}

func (r *run) drawMedia(ctx context.Context, mix *workload.Mix, salt int64) error {
	const repeated = 100 // as in GenAI-Perf
	w := r.cfg.Workload
	requests := r.likelyRequests()
	cycle := 0
	if r.setup.Prompts == journal.Repeated {
		cycle = cmp.Or(w.Prompts, repeated)
	}
	if w.Images != nil {
		mix.Images = workload.Pool[string]{
			Draw:  w.Images.Draw,
			Bytes: func(url string) int { return len(url) },
			Seed:  w.Seed, Salt: salt, Cycle: cycle * mix.ImageBatch,
		}
		if err := mix.Images.Fill(ctx, requests*mix.ImageBatch); err != nil {
			return err
		}
	}
	if w.Audio == nil {
		return nil
	}
	mix.Audio = workload.Pool[workload.Clip]{
		Draw: func(shape, content *rand.Rand) (clip workload.Clip) {
			clip.Data, clip.Format = w.Audio.Draw(shape, content)
			return clip
		},
		Bytes: func(clip workload.Clip) int { return len(clip.Data) },
		Seed:  w.Seed, Salt: salt, Cycle: cycle * mix.AudioBatch,
	}
	return mix.Audio.Fill(ctx, requests*mix.AudioBatch)
}

func (r *run) likelyRequests() int {
	const inATimedRun = 1000
	switch sessions := r.cfg.Workload.Sessions; {
	case r.cfg.Traffic.Requests > 0:
		return r.cfg.Traffic.Requests
	case r.trace != nil:
		return r.trace.Len()
	case sessions != nil:
		return sessions.Count * sessions.Turns.Mean
	}
	return inATimedRun
}
