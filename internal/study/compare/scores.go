package compare

import (
	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
)

// scoreChange sets a score's two sides against each other question by question. Both must have it. unpaired is the
// change as for any other metric, which stands for a score that has no marks.
func scoreChange(score string, a, b []*result.Result, unpaired figures.Figure) figures.Figure {
	marked := score
	if score == result.JPerCorrectAnswer {
		marked = result.Accuracy
	}
	before := quality.MarksOf(marked, foldersOf(a))
	after := quality.MarksOf(marked, foldersOf(b))
	switch {
	case len(before) == 0 || len(after) == 0:
		return unpaired
	case marked == result.Accuracy && a[0].Quality.Rule != b[0].Quality.Rule:
		return figures.Null("the sides were scored by different rules; give both the same with wattmark score")
	case score == result.Agreement && a[0].Quality.Reference != b[0].Quality.Reference:
		return figures.Null("the sides agree with different replies; give both the same reference with wattmark score")
	case !quality.SameQuestions(before, after):
		return figures.Null("the sides were not asked the same questions; give both the same prompts, and enough time to send them all")
	case marked != score:
		return unpaired
	}
	return quality.PairedChange(before, after)
}

// Shown names a comparison's metrics, in the order to show them.
func Shown(c *aggregate.Comparison) []string {
	own := map[string]bool{}
	for _, p := range c.Pairs {
		for name := range p.Metrics {
			if result.IsOwnScore(name) {
				own[name] = true
			}
		}
	}
	return append(study.Metrics(), result.ScoreNames(own)...)
}

// howToNarrow is the fix for a metric's interval that is too wide.
func howToNarrow(metric string) string {
	if result.IsScore(metric) {
		return "ask more questions"
	}
	return "measure more runs or longer ones"
}

func foldersOf(runs []*result.Result) (dirs []string) {
	for _, r := range runs {
		dirs = append(dirs, r.Dir)
	}
	return dirs
}
