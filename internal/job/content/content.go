// Package content puts together what a run sends: a dataset, a file, a trace or made-up text,
// with any images and audio, and begun so that no cache has seen it. It sends nothing.
package content

import (
	"context"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// Options is what the content depends on besides the settings.
type Options struct {
	Hub *hub.Client
	// NewEngine says that the run starts its engine, whose cache is then empty.
	NewEngine bool
	// Batched says that the prompts go to an engine's batch API.
	Batched bool
}

// Content is what a run sends. What it has no use for is nil.
type Content struct {
	Options
	Source   workload.Source
	Sessions workload.Sessions
	Trace    *workload.Trace
	// Prompts is a dataset's, which Cut shortens in place.
	Prompts []string
	// CountTokens is the user's own tokenizer, and SpecialTokens how many it adds to a prompt.
	CountTokens   func(string) int
	SpecialTokens int
	// Notes is the warnings that arose as it was put together.
	Notes notice.List

	cfg     spec.Experiment
	names   notice.Names
	lengths []int          // that a dataset's prompts ask of their replies; nil if none does
	tags    *workload.Tags // of a dataset
	file    *workload.File
	// questions is a dataset's measured prompts as it has them.
	questions []workload.Question
	// words makes up text, and must be fitted to the model's tokens.
	words *workload.Synthetic

	// These are as a result's setup has them.
	kind    string
	salt    *int64
	dataset string
	answers string
}

// Load reads and makes up all that can be had without a server.
func Load(ctx context.Context, cfg spec.Experiment, o Options) (*Content, error) {
	c := &Content{Options: o, cfg: cfg, names: cfg.Names()}
	load := c.compose
	if cfg.Workload.Order != "" {
		load = c.loadDataset
	}
	if err := load(ctx); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if err := c.readyForScoring(); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	return c, nil
}

// Uncalibrated is the made-up text that must still be fitted to the server's count of tokens, or nil.
func (c *Content) Uncalibrated() *workload.Synthetic {
	if c.CountTokens != nil {
		return nil
	}
	return c.words
}

// Identify adds to a setup what tells these prompts from others of the same name.
func (c *Content) Identify(setup *journal.Setup) {
	setup.Prompts = c.kind
	setup.PromptSalt = c.salt
	setup.Dataset = c.Dataset()
	if c.cfg.Quality.KeepReplies {
		setup.Answers = c.answers
	}
}

// Dataset names the dataset or the file, with its revision or digest. It is "" for made-up text.
func (c *Content) Dataset() string { return c.dataset }
