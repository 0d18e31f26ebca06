package quality

import (
	"math"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
)

// accuracy marks the replies by a rule. A failed request is wrong in all, and left out of served.
func accuracy(rule string, replies []Reply) (all, served Marks, err error) {
	ofAll := marking{}
	ofServed := marking{}
	for _, r := range replies {
		if err := CheckAnswers(rule, r.Row, r.Answers); err != nil {
			return nil, nil, err
		}
		mark := markOf(!r.failed() && matches(rule, r.Text, r.Answers))
		ofAll.add(r.Question, mark)
		if !r.failed() {
			ofServed.add(r.Question, mark)
		}
	}
	return ofAll.means(), ofServed.means(), nil
}

// perCorrectAnswer divides the energy for each request that was served, which has that of the
// failed ones in it, by the share of them that were right.
func perCorrectAnswer(perRequest figures.Figure, served Marks) figures.Figure {
	if perRequest.Estimate == nil {
		return perRequest
	}
	if len(served) == 0 || served.share().Estimate.Value == 0 {
		return figures.Null("no answer was correct")
	}
	joules := *perRequest.Estimate
	right := *served.share().Estimate
	value := joules.Value / right.Value
	below := math.Hypot(value-joules.Low/right.Value, value-joules.Value/right.High)
	above := math.Hypot(joules.High/right.Value-value, joules.Value/right.Low-value)
	return figures.Known(energy.Estimate{Value: value, Low: max(0, value-below), High: value + above})
}
