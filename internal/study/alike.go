package study

import (
	"math"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

const (
	// workTolerance is how far apart two settings' lengths may be, besides chance. Energy for a
	// token moves by about as much at most, and a rank is not resolved by less than that.
	workTolerance = 0.1
	// widestWork bounds what chance may excuse: the longer is then half as long again.
	widestWork = 1.0 / 3
)

// HowToEqualise is the fix for unequal work.
const HowToEqualise = "To make the work equal, use the same prompts and output limit, and have every reply run to that limit: " +
	"set task.exact_output (with flags, --output-tokens-mean-deterministic) or, as Ollama cannot, lower the limit."

// Lengths is the work of a setting: the tokens of its mean request.
type Lengths struct{ input, output length }

// A length is unknown if its mean is nil.
type length struct {
	mean *float64
	// chance is how far one run's mean may stray, 95 times in 100. More cycles do not narrow
	// it, as they may draw the same prompts and replies.
	chance float64
}

// LengthsOf takes complete runs of one setting.
func LengthsOf(runs []*result.Result) Lengths {
	return Lengths{
		input:  lengthOf(runs, func(c result.Requests) (*int, *float64) { return c.InputTokens, c.InputTokensStd }),
		output: lengthOf(runs, func(c result.Requests) (*int, *float64) { return c.OutputTokens, c.OutputTokensStd }),
	}
}

func lengthOf(runs []*result.Result, of func(result.Requests) (total *int, deviation *float64)) length {
	const z95 = 1.96
	if len(runs) == 0 {
		return length{}
	}
	var mean, chance float64
	for _, r := range runs {
		total, deviation := of(r.Requests)
		if total == nil || r.Requests.InWindow == 0 {
			return length{}
		}
		mean += float64(*total) / r.Requests.InWindow
		chance += z95 * valueOf(deviation) / math.Sqrt(r.Requests.InWindow)
	}
	count := float64(len(runs))
	return length{mean: new(mean / count), chance: chance / count}
}

// apart gives the difference between two lengths, and what chance explains, as shares of scale.
func (l length) apart(other length, scale float64) (difference, chance float64) {
	if l.mean == nil || other.mean == nil || scale == 0 {
		return 0, 0
	}
	return math.Abs(*l.mean-*other.mean) / scale, math.Hypot(l.chance, other.chance) / scale
}

// compare gives the share of the energy for a token that the difference in work could explain,
// and whether that is small enough to rank the two. An input token costs no more than an output
// token, so prompts are held against the whole request.
func (w Lengths) compare(other Lengths) (explains float64, alike bool) {
	longerReply := max(valueOf(w.output.mean), valueOf(other.output.mean))
	longerPrompt := max(valueOf(w.input.mean), valueOf(other.input.mean))
	replies, repliesChance := w.output.apart(other.output, longerReply)
	prompts, promptsChance := w.input.apart(other.input, longerPrompt+longerReply)
	repliesAlike := replies <= min(workTolerance+repliesChance, widestWork)
	promptsAlike := prompts <= min(workTolerance+promptsChance, widestWork)
	return replies + prompts, repliesAlike && promptsAlike
}

// Like reports whether the two may be ranked against each other.
func (w Lengths) Like(other Lengths) bool {
	_, alike := w.compare(other)
	return alike
}

func (w Lengths) String() string {
	return report.Length(w.input.mean) + " tokens in and " + report.Length(w.output.mean) + " out"
}
