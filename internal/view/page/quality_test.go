package page

import (
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
)

func TestAScoreIsAnAxisOfTheFront(t *testing.T) {
	const name = "score_slips"
	var g group
	for _, point := range [][2]float64{{10, 0.9}, {4, 0.7}, {6, 0.6}, {12, 0.2}} {
		e := entry{}
		e.JPerRequest = figures.Known(energy.Exactly(point[0]))
		e.Scores = map[string]*figures.Figure{name: new(figures.Known(energy.Exactly(point[1])))}
		g.entries = append(g.entries, e)
	}
	got := g.againstScore(name).front()
	if !slices.Equal(got, []int{0, 1}) {
		t.Errorf("where more is better, the front is %v", got)
	}
	g.entries[0].Scoring = &aggregate.Scoring{AtMost: map[string]float64{name: 1}}
	got = g.againstScore(name).front()
	if !slices.Equal(got, []int{3, 2, 1}) {
		t.Errorf("under an upper limit, the front is %v", got)
	}
}
