package page

import (
	"fmt"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
)

func TestWhatFallsShortIsOnNoFrontAndInNoEffect(t *testing.T) {
	rate := func(perSecond float64) map[string]any { return map[string]any{"rate": perSecond} }
	g := group{entries: []entry{experiment(3, 5, rate(1)), experiment(20, 10, rate(2)), experiment(10, 20, rate(4)), experiment(2, 900, rate(8))}}
	g.entries[0].Shortfalls = notice.List{{Message: "9 of 10 requests failed"}}
	g.entries[3].Shortfalls = notice.List{{Message: "overloaded"}}
	front := fmt.Sprint(g.front())
	if front != "[1 2]" {
		t.Errorf("the front is %s", front)
	}
	pairs := g.sweep("rate").pairs()
	if len(pairs) != 1 || pairs[0].a != &g.entries[1] || pairs[0].b != &g.entries[2] {
		t.Errorf("the pairs are %v", pairs)
	}
}

func TestUnequalWorkHasNoFrontAndNoLead(t *testing.T) {
	s := Study{Study: &aggregate.Study{Design: &aggregate.Design{}}}
	for i, work := range []string{"H100, short", "H100, long"} {
		m := experiment(10+float64(i), 10, nil).Summary
		m.Runs, m.HardwareKind, m.RankGroup = 1, "H100", work
		s.Experiments = append(s.Experiments, aggregate.Experiment{Summary: m})
	}
	rankings := s.rankings()
	if len(rankings) != 1 {
		t.Fatalf("got %+v", rankings)
	}
	if rankings[0].front() != nil {
		t.Error("there is a front")
	}
	if s.Article().Cards != nil {
		t.Error("one leads the page")
	}
}
