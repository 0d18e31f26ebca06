package compare

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

func TestNoGatePassesOnUnevenCaching(t *testing.T) {
	side := func(cached *int, prompts string) folder {
		p := pool("x", 1, 1, 1)
		for _, r := range p.Runs {
			r.Requests = result.Requests{Sent: 10, OK: 10, InputTokens: new(1000), CachedTokens: cached}
			r.Setup.Prompts = prompts
		}
		return of(p)
	}
	const tagged, repeated = journal.Tagged, journal.Repeated
	for name, c := range map[string]struct {
		a, b   folder
		reason string
	}{
		"B was cached":                {side(new(0), tagged), side(new(900), tagged), "0.0 % of A's input came from the server's cache, and 90.0 % of B's"},
		"A was, a little":             {side(new(30), tagged), side(new(0), tagged), "3.0 % of A's input"},
		"both share a template":       {side(new(400), tagged), side(new(410), tagged), ""},
		"no count, and one repeats":   {side(nil, tagged), side(nil, repeated), "only one side repeated"},
		"no count, and both repeat":   {side(nil, repeated), side(nil, repeated), ""},
		"repeats, with the cache off": {side(new(0), tagged), side(new(0), repeated), ""},
	} {
		gate := must(t, c.a, c.b, Limit{perToken, aggregate.Above, 0.05}).Gates[0]
		if passes := gate.Tripped != nil; passes != (c.reason == "") {
			t.Errorf("%s: got %+v", name, gate)
		}
		if !strings.Contains(gate.Reason, c.reason) {
			t.Errorf("%s: got %q, want %q", name, gate.Reason, c.reason)
		}
	}
}
