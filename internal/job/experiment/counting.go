package experiment

import (
	"context"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// lendTokenizer has the client count by the user's tokenizer, or by the model's where the engine
// cannot count, so that prompts are cut and made up as they are for any other engine.
func (r *run) lendTokenizer(ctx context.Context, target *protocol.Target) {
	target.SpecialTokens = r.content.SpecialTokens
	if target.CountTokens != nil || !r.content.NeedsCutting() && r.content.Uncalibrated() == nil {
		return
	}
	t, err := r.started.Tokenizer(ctx, target.Model)
	if err != nil {
		r.notes.Add(runcode.EngineCannot, "The engine %s cannot count tokens, and %v. For the prompts that other engines get, name the model's tokenizer in task.tokenizer.name.", r.Config.Engine, err)
	}
	if t != nil {
		target.CountTokens = t.Count
		target.SpecialTokens = t.Special
	}
}
