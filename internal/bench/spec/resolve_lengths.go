package spec

import "github.com/wattmark/wattmark/internal/bench/workload"

// This file has the rules for lengths that are not one normal distribution.

// mixLengths comes before the rules for prompts, to which it gives the longest kind's lengths, so
// that an engine is started with room for them.
func (r *resolver) mixLengths() {
	if !r.has(lengthMix) {
		return
	}
	mix, err := workload.ParseLengthMix(r.text(lengthMix), maxTokens)
	if err != nil {
		r.refuse(lengthMix, "{task.length_mix} %w", err)
		return
	}
	rival := r.firstDiffering(inputTokens + " task.input_tokens_stddev " + outputTokens + " task.output_tokens_stddev " + lengthRange)
	input, output := mix.Longest()
	sameAsLongest := r.count(inputTokens) == input && r.count(outputTokens) == output // as a stored cell has them
	if rival != "" && !sameAsLongest {
		r.refuse(rival, "%s and {task.length_mix} both give the lengths; keep one", r.name(rival))
	}
	r.needs(r.able.Generates, lengthMix, "generates no text", "chat")
	r.assume(inputTokens, input)
	r.assume(outputTokens, output)
	r.Workload.LengthMix = mix
}

// spreadLengths follows the rules for prompts.
func (r *resolver) spreadLengths() {
	w := &r.Workload
	varied := r.firstDiffering(lengthMix + " " + lengthRange)
	ratio := r.number(lengthRange)
	spread := r.firstDiffering("task.input_tokens_stddev task.output_tokens_stddev")
	switch {
	case varied == "":
		return
	case w.InputFile != "":
		r.refuse(varied, "%s is for made-up prompts, and %s has its own; drop one", r.name(varied), w.InputFile)
	case r.batched():
		r.refuse(varied, "%s cannot be honoured, as offline the prompts go through the batch API of %s; drop it, or give serving_mode: server", r.name(varied), r.Engine)
	case spread != "":
		r.refuse(spread, "%s and %s both spread the lengths; keep one", r.name(spread), r.name(varied))
	case ratio > 0 && w.LengthMix != nil:
		r.refuse(lengthRange, "{task.length_range_ratio} and {task.length_mix} both spread the lengths; keep one")
	case r.Endpoint.LengthInput() != "", lengthField(r.Launch.Sampling) != "":
		r.unused("The requests carry a length of their own for the reply, so %s varies only the prompts", r.name(varied))
	}
	w.InputTokens.Range = ratio
	if w.OutputTokens.Mean > 0 {
		w.OutputTokens.Range = ratio
	}
}
