package content

import (
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file readies prompts whose replies are kept.

// readyForScoring refuses questions that cannot be marked, and spares them their tags if it can:
// an engine that the run starts has seen none of them until they repeat.
func (c *Content) readyForScoring() error {
	q := c.cfg.Quality
	switch {
	case c.Sessions != nil && (q.Rule != "" || q.Agreement):
		return errors.New("a conversation's later turns depend on its earlier replies, so it has no accuracy or agreement; score it with a command")
	case c.file == nil && q.Rule != "":
		return errors.New("a trace or made-up prompts have no answers for accuracy; give a file of prompts with a column named answer")
	case c.file == nil || !q.KeepReplies:
		return nil
	}
	for n := range c.file.Len() {
		if len(c.file.Item(n).Batch) > 0 {
			return fmt.Errorf("%s has several texts on one line, and replies can be kept only if each request has one; give each text a line", c.cfg.Workload.InputFile)
		}
	}
	tags := c.tagsInUse()
	if tags != nil && c.NewEngine {
		bare := tags.SpareFirstPass(c.file)
		if c.cfg.Traffic.Requests > 0 && c.cfg.Traffic.Requests <= bare && c.cfg.Traffic.RampSeconds == 0 {
			c.kind = journal.Distinct
		}
	}
	if q.Scores() && tags.Marks(0) {
		c.Notes.Add(runcode.ScoredBehindTags, "%s", c.names.Sprintf("The scores are of prompts that begin with three random words, which keep them out of the server's cache. "+
			"To score them as written, start with an empty cache and give %s.", runsetting.RepeatPrompts))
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

// IsTagged reports whether a measured request has words before a prompt of the file's. It is false in
// a conversation, whose turns are not questions that repeat.
func (c *Content) IsTagged(request int) bool {
	return c.Sessions == nil && c.tagsInUse().Marks(request)
}

// Questions counts the measured prompts of a file or a dataset.
func (c *Content) Questions() int {
	if c.file == nil {
		return 0
	}
	return c.file.Len()
}
