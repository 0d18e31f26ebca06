package tally

import (
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file divides a period's energy by the tokens that its servers counted.

// divideByReplica is told of the replicas that may have been at work, and were never read.
func (t *tally) divideByReplica(unread []serverKey) {
	for i := range t.res.Servers {
		s := &t.res.Servers[i]
		s.JPerOutputToken = perToken(t.joulesOf(s.Model, s.Replica), s.OutputTokensInWindow)
	}

	nothing := figures.Known(energy.Exactly(0))
	joules, tokens := nothing, nothing
	for _, model := range t.servedModels() {
		m := result.ServedModel{Model: model, TotalJ: t.joulesOf(model, ""), OutputTokensInWindow: t.tokensOf(model, unread)}
		m.JPerOutputToken = perToken(m.TotalJ, m.OutputTokensInWindow)
		t.res.ServedModels = append(t.res.ServedModels, m)
		joules = joules.Plus(m.TotalJ)
		tokens = tokens.Plus(m.OutputTokensInWindow)
	}
	t.res.Energy.JPerOutputToken = perToken(joules, tokens)
	t.res.Requests.InputTokens = t.countedByAll(journal.InputCount)
	t.res.Requests.OutputTokens = t.countedByAll(journal.OutputCount)
}

func (t *tally) servedModels() (models []string) {
	for _, s := range t.res.Servers {
		models = append(models, s.Model)
	}
	return slices.Compact(models) // the servers are in their order
}

// tokensOf is what a model's replicas made in the window, if each that may have worked was read.
func (t *tally) tokensOf(model string, unread []serverKey) figures.Figure {
	sum := figures.Known(energy.Exactly(0))
	for _, s := range t.res.Servers {
		if s.Model == model {
			sum = sum.Plus(s.OutputTokensInWindow)
		}
	}
	for _, key := range unread {
		if key.model == model {
			return figures.Null("the metrics of " + key.replica + " could not be read")
		}
	}
	return sum
}

// joulesOf is all that the cards of a model's replica drew, or with no replica named, of all its replicas.
func (t *tally) joulesOf(model, replica string) figures.Figure {
	sum := figures.Known(energy.Exactly(0))
	var cards []string
	for _, row := range t.res.Usage {
		ofReplica := replica == "" || slices.Contains(strings.Split(row.Replica, "+"), replica)
		if row.Model != model || !ofReplica || row.Kind == result.Unused || row.Kind == result.Shared {
			continue
		}
		if replica != "" && row.Replica != replica && row.TotalJ.Estimate != nil {
			return figures.Null("it shares its cards with another replica, so only their model has a figure; give each its own cards")
		}
		sum = sum.Plus(row.TotalJ)
		cards = append(cards, row.Devices...)
	}
	if sum.Estimate == nil {
		return sum
	}
	if len(cards) == 0 {
		return figures.Null("no cards are known to be its own")
	}
	return t.narrowed(sum, cards)
}

// narrowed gives the cards' own total in place of a sum of rows that comes to it. Each row is in
// doubt about what was work and what was idle, which cancels.
func (t *tally) narrowed(sum figures.Figure, cards []string) figures.Figure {
	const rounding = 1e-6
	whole := figures.Known(energy.Exactly(0))
	for _, d := range t.res.Energy.Devices {
		if slices.Contains(cards, d.ID) {
			whole = whole.Plus(d.TotalJ)
		}
	}
	if whole.Estimate != nil && math.Abs(whole.Estimate.Value-sum.Estimate.Value) <= rounding*whole.Estimate.Value {
		return whole
	}
	return sum
}

// countedByAll is nil unless every server has the counter.
func (t *tally) countedByAll(counter journal.Counter) *int {
	sum := 0
	for _, s := range t.res.Servers {
		n, counted := s.Counted[counter]
		if !counted {
			return nil
		}
		sum += n
	}
	return &sum
}
