package compare

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
)

func TestNoGatePassesOnAGainThatIsNotLikeForLike(t *testing.T) {
	side := func(joules float64, change func(*result.Result)) folder {
		p := pool("x", joules, joules, joules)
		for _, r := range p.Runs {
			r.Requests = result.Requests{Sent: 10, OK: 10, InWindow: 10, InputTokens: new(1000), OutputTokens: new(1000)}
			change(r)
		}
		return of(p)
	}
	limit := Limit{perToken, aggregate.Above, 0.05}
	for reason, change := range map[string]func(*result.Result){
		"missed its SLO":            func(r *result.Result) { r.SLO = &result.SLO{Met: new(false)} },
		"overloaded":                func(r *result.Result) { r.Overload = &result.Overload{} },
		"100 tokens in and 400 out": func(r *result.Result) { r.Requests.OutputTokens = new(4000) },
	} {
		gate := must(t, side(2, func(*result.Result) {}), side(1, change), limit).Gates[0]
		if !strings.Contains(gate.Reason, reason) {
			t.Errorf("want no verdict, as B has %q; got %+v", reason, gate)
		}
		gate = must(t, side(2, change), side(1, change), limit).Gates[0]
		if gate.Tripped == nil {
			t.Errorf("want a verdict where both have %q; got %+v", reason, gate)
		}
	}
}
