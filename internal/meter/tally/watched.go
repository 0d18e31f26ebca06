package tally

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file divides a period's energy by the tokens that its servers counted.

func (t *tally) divideByReplica() {
	for i := range t.res.Servers {
		s := &t.res.Servers[i]
		s.JPerOutputToken = perToken(t.joulesOf(s.Model, s.Replica), s.OutputTokensInWindow)
	}

	nothing := result.Known(energy.Exactly(0))
	joules, tokens := nothing, nothing
	for _, model := range t.servedModels() {
		m := result.ServedModel{Model: model, TotalJ: t.joulesOf(model, ""), OutputTokensInWindow: nothing}
		for _, s := range t.res.Servers {
			if s.Model == model {
				m.OutputTokensInWindow = m.OutputTokensInWindow.Plus(s.OutputTokensInWindow)
			}
		}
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

// joulesOf is all that the cards of a model's replica drew, or with no replica named, of all its replicas.
func (t *tally) joulesOf(model, replica string) result.Figure {
	sum := result.Known(energy.Exactly(0))
	found := false
	for _, row := range t.res.Usage {
		ofReplica := replica == "" || slices.Contains(strings.Split(row.Replica, "+"), replica)
		if row.Model != model || !ofReplica || row.Kind == result.Unused || row.Kind == result.Shared {
			continue
		}
		if replica != "" && row.Replica != replica && row.TotalJ.Estimate != nil {
			return result.Null("it shares its cards with another replica, so only their model has a figure; give each its own cards")
		}
		sum = sum.Plus(row.TotalJ)
		found = true
	}
	if !found {
		return result.Null("no cards are known to be its own")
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
