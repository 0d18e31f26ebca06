package content

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file readies prompts whose replies are kept.

// readyForScoring refuses questions that cannot be marked, and spares them their tags if it can:
// an engine that the run starts has seen none of them until they repeat.
func (c *Content) readyForScoring() error {
	q := c.cfg.Quality
	if !q.KeepReplies || c.file == nil {
		return nil
	}
	tags := c.tagsInUse()
	if tags != nil && c.NewEngine {
		tags.Bare = c.file.Len()
		if c.cfg.Traffic.Requests > 0 && c.cfg.Traffic.Requests <= tags.Bare && c.cfg.Traffic.RampSeconds == 0 {
			c.kind = journal.Distinct
		}
	}
	if q.Scores() && c.IsTagged(0) {
		c.Notes.Add(runcode.ScoredBehindTags, "The scores are of prompts that begin with three random words, which keep them out of the running server's cache. "+
			"To score them as written, restart the server and give task.dataset.repeat_prompts, or --repeat-prompts.")
	}
	if q.Rule == "" {
		return nil
	}
	for _, question := range c.file.Questions() {
		if err := quality.CheckAnswers(q.Rule, question.Row, question.Answers); err != nil {
			return fmt.Errorf("%s cannot be scored for accuracy: %w", c.cfg.Workload.InputFile, err)
		}
	}
	return nil
}

func (c *Content) tagsInUse() *workload.Tags {
	mix, isMix := c.Source.(*workload.Mix)
	if !isMix {
		return nil
	}
	return mix.Tags
}

// IsTagged reports whether a measured request has words before its prompt.
func (c *Content) IsTagged(request int) bool { return c.tagsInUse().Before("", request) != "" }
