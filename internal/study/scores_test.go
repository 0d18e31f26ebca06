package study

import (
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

func scoredRun(name string, value, margin float64) *result.Result {
	score := figures.Known(energy.Estimate{Value: value, Low: value - margin, High: value + margin})
	return &result.Result{Status: journal.Complete, Quality: &result.Quality{Scores: map[string]figures.Figure{name: score}}}
}

func TestMoreCyclesOfTheSameQuestionsDoNotNarrowAScore(t *testing.T) {
	for name, value := range map[string]float64{result.Accuracy: 0.5, "score_loss": -4} {
		runs := slices.Repeat([]*result.Result{scoredRun(name, value, 0.25)}, 16)
		got := *AverageOf(name, runs).Mean.Estimate
		if got != *runs[0].Quality.Score(name).Estimate {
			t.Errorf("%s is %+v", name, got)
		}
	}
}

func TestTheSpreadOfRunsWidensAShareNoFurtherThanItsEnds(t *testing.T) {
	runs := []*result.Result{scoredRun(result.Accuracy, 0.25, 0.1), scoredRun(result.Accuracy, 0.75, 0.1)}
	got := *AverageOf(result.Accuracy, runs).Mean.Estimate
	if got != (energy.Estimate{Value: 0.5, Low: 0, High: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestAReferencesAgreementIsThatOfItsOtherRuns(t *testing.T) {
	itself := scoredRun(result.Agreement, 1, 0)
	itself.Quality.IsReference = true
	got := AverageOf(result.Agreement, []*result.Result{itself, scoredRun(result.Agreement, 0.5, 0.1)}).Mean.Estimate.Value
	if got != 0.5 {
		t.Errorf("got %g", got)
	}
}

func TestAScoreOutsideItsLimitsOrUnknownFallsShort(t *testing.T) {
	for _, c := range []struct {
		atLeast, atMost map[string]float64
		want            string
	}{
		{map[string]float64{result.Accuracy: 0.7}, map[string]float64{result.Accuracy: 0.7}, ""},
		{map[string]float64{result.Accuracy: 0.71}, nil, "its accuracy of 0.7 is under the limit of 0.71"},
		{nil, map[string]float64{result.Accuracy: 0.69}, "its accuracy of 0.7 is over the limit of 0.69"},
		{nil, map[string]float64{"score_harm": 1}, "its score_harm could not be judged (run 1 has none: its replies were not scored for score_harm)"},
	} {
		run := scoredRun(result.Accuracy, 0.7, 0.2)
		run.Quality.AtLeast = c.atLeast
		run.Quality.AtMost = c.atMost
		got := joinShortfalls(Shortfalls([]*result.Result{run, run, run}))
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
