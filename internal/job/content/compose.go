package content

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/hf/tokenizer"
	"github.com/wattmark/wattmark/internal/bench/media"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// compose puts together what is sent, where that is no dataset.
func (c *Content) compose(ctx context.Context) error {
	w := c.cfg.Workload
	able, err := protocol.Abilities(c.cfg.Endpoint.Type)
	if err != nil {
		return err
	}
	mix := &workload.Mix{
		Batch: max(w.Batch, 1), ImageBatch: max(w.ImageBatch, 1), AudioBatch: max(w.AudioBatch, 1), Prefixes: w.Prefixes, PrefixTokens: w.PrefixTokens,
		Models: c.cfg.Models, RandomModel: c.cfg.RandomModel, Seed: w.Seed,
	}
	mix.Words = workload.NewSynthetic(w.InputTokens, w.OutputTokens, w.Prompts*mix.Batch, w.Seed)
	mix.Words.MixLengths(w.LengthMix)
	c.Source = mix
	switch {
	case w.Trace:
		err = c.readTrace(mix, able)
	case w.InputFile != "":
		err = c.readFiles(mix, able)
	default:
		mix.Texts = mix.Words
		c.words = mix.Words
		if able.Ranks {
			mix.Queries = queries{mix.Words}
		}
	}
	if err != nil {
		return err
	}
	salt := c.chooseSalt()
	c.freshenMix(mix, salt)
	if w.Prefixes > 0 {
		c.words = mix.Words
	}
	if w.Sessions != nil && !w.Trace {
		c.Sessions = workload.Talks{Mix: mix, Count: w.Sessions.Count, Length: w.Sessions.Turns, PauseMS: w.Sessions.DelayMS}
	}
	if w.Tokenizer != "" {
		if err := c.openTokenizer(ctx); err != nil {
			return err
		}
	}
	if able.NeedsImages { // no text is sent
		c.words = nil
	}
	return c.drawMedia(ctx, mix, salt)
}

// unused warns of a setting that changes nothing.
func (c *Content) unused(format string, args ...any) {
	c.Notes.Add(runcode.SettingsUnused, "%s", c.names.Sprintf(format, args...))
}

// endpointType is that setting with its value, for a message.
func (c *Content) endpointType() notice.Assignment {
	return runsetting.EndpointType.To(c.cfg.Endpoint.Type)
}

// queries takes a source's prompts from far beyond those of the passages.
type queries struct{ workload.Source }

func (q queries) Item(n int) workload.Item { return q.Source.Item(-1<<30 - n) }

func (c *Content) readFiles(mix *workload.Mix, able protocol.Able) (err error) {
	w := c.cfg.Workload
	texts := w.InputFile
	if able.Ranks {
		info, err := os.Stat(texts)
		if err == nil && !info.IsDir() {
			return notice.Errorf("%s is one file, and a ranking takes a folder with queries.jsonl and passages.jsonl", texts).Fix("or drop %s for made-up ones", runsetting.InputFile)
		}
		texts = filepath.Join(w.InputFile, "passages.jsonl")
		queries, err := w.Layout.ReadFile(filepath.Join(w.InputFile, "queries.jsonl"), w.Prompts, w.OutputTokens, w.Seed)
		if err != nil {
			return err
		}
		queries.JoinTexts()
		mix.Queries = queries
	}
	c.file, err = w.Layout.ReadFile(texts, w.Prompts*mix.Batch, w.OutputTokens, w.Seed)
	if err != nil {
		return err
	}
	c.dataset = w.InputFile + "@" + c.file.Digest
	c.answers = c.file.Answers
	if queries, ok := mix.Queries.(*workload.File); ok {
		c.dataset += "+" + queries.Digest
	}
	if err := c.meetNeeds(c.file.Needs, able, c.file.JoinTexts); err != nil {
		return err
	}
	if err := c.settleLengths(able); err != nil {
		return err
	}
	mix.Texts = c.file
	switch {
	case c.file.HasImages() && !able.Images:
		return notice.Errorf("%s names images, which %s does not take", texts, c.endpointType()).Fix("use multimodal, or remove them")
	case !c.file.HasImages() && able.NeedsImages && w.Images == nil:
		return notice.Errorf("%s names no image, and %s needs them", texts, c.endpointType()).Fix(`write lines like {"image": "page.png"}`)
	case !c.file.HasImages() && w.Images == nil && w.ImageBatch > 1:
		c.unused("%s names no image, so %s changes nothing.", texts, runsetting.ImageBatch)
	}
	return c.file.LoadImages(media.ImageFile)
}

// settleLengths weighs the lengths that a file gives its replies against the other settings.
func (c *Content) settleLengths(able protocol.Able) error {
	w := c.cfg.Workload
	switch {
	case w.ExactOutput && w.OutputTokens.Mean == 0 && !c.file.HasEveryLength():
		return notice.Errorf("%s needs a length, which not every line of %s has as output_length", setting.ExactOutput, w.InputFile).Fix("give %s", runsetting.OutputTokens)
	case !c.file.HasLengths():
	case !able.Generates:
		c.file.SetLengths(nil)
		c.unused("%s generates no text, so the lengths of replies in %s change nothing.", c.endpointType(), w.InputFile)
	case w.Batch > 1:
		return notice.Errorf("%s gives each reply a length, and a batch has one for all its texts", w.InputFile).Fix("drop %s", runsetting.TextBatch).Fix("remove the lengths")
	case c.cfg.Endpoint.LengthInput() != "":
		c.file.SetLengths(nil)
		c.unused("%s takes the place of the lengths of replies in %s.", runsetting.ExtraInputs.To(c.cfg.Endpoint.LengthInput()), w.InputFile)
	case w.OutputGiven:
		c.unused("%s holds only for the lines of %s that give no length of their own.", runsetting.OutputTokens, w.InputFile)
	}
	return nil
}

func (c *Content) openTokenizer(ctx context.Context) error {
	w := c.cfg.Workload
	t, err := tokenizer.Open(ctx, c.Hub, w.Tokenizer, w.TokenizerRevision)
	if err != nil {
		chosenBy := setting.Tokenizer
		if w.TokenizerRevision != "" && w.Tokenizer == cmp.Or(cmp.Or(c.cfg.Models...), c.cfg.Model) {
			chosenBy = runsetting.TokenizerRevision // which alone stands for the model's own tokenizer
		}
		return notice.Blame(chosenBy, notice.Errorf("%w", err).Fix("or drop %s, so that the server counts", chosenBy))
	}
	_, err = os.Stat(w.Tokenizer)
	if err == nil && w.TokenizerRevision != "" && w.TokenizerRevision != "main" {
		c.unused("The tokenizer is a local one, so %s changes nothing.", runsetting.TokenizerRevision)
	}
	c.CountTokens = t.Count
	c.SpecialTokens = t.Special
	if c.words != nil && !c.words.Fit(func(text string) (int, bool) { return t.Count(text), true }, true) {
		return notice.Errorf("the tokenizer makes no tokens of English words").Fix("drop %s", setting.Tokenizer).Fix("give %s", runsetting.InputFile)
	}
	return nil
}

func (c *Content) drawMedia(ctx context.Context, mix *workload.Mix, salt int64) error {
	const repeated = 100 // as in GenAI-Perf
	w := c.cfg.Workload
	requests := c.likelyRequests()
	cycle := 0
	if c.kind == journal.Repeated {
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

func (c *Content) likelyRequests() int {
	const inATimedRun = 1000
	sessions := c.cfg.Workload.Sessions
	switch {
	case c.cfg.Traffic.Requests > 0:
		return c.cfg.Traffic.Requests
	case c.Trace != nil:
		return c.Trace.Len()
	case sessions != nil && c.cfg.Traffic.Deadline.Seconds == 0:
		return sessions.Count * sessions.Turns.Mean
	}
	return inATimedRun
}
