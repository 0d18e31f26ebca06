package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
)

func TestABudgetPassesOnlyOnAWholeIntervalOfSoundRuns(t *testing.T) {
	changed := func(p study.Pool, change func(*result.Result)) study.Pool {
		change(p.Runs[0])
		return p
	}
	failing := func(r *result.Result) { r.Requests = result.Requests{Sent: 100, OK: 50, Failed: 50} }
	unmeasured := func(r *result.Result) { r.Energy.JPerOutputToken = figures.Null("no sensor was found") }
	for name, c := range map[string]struct {
		runs study.Pool
		want string
	}{
		"under":                   {pool("x", 0.9, 0.91, 0.92), "false"},
		"over":                    {pool("x", 1.1, 1.11, 1.12), "true"},
		"each under, but spread":  {pool("x", 0.8, 0.99), "its interval reaches past"},
		"within the sensor's own": {pool("x", 0.999), "its interval reaches past"},
		"cheap for failing":       {changed(pool("x", 0.5), failing), "50 of 100 requests failed"},
		"dear though failing":     {changed(pool("x", 2), failing), "true"},
		"unmeasured":              {changed(pool("x", 0.5, 0.5), unmeasured), "no sensor was found"},
		"never complete":          {pool("x"), "no run is complete"},
	} {
		b := of(c.runs).check([]Limit{{perToken, aggregate.Above, 1}}).Budgets[0]
		got := b.Reason
		if b.Tripped != nil {
			got = fmt.Sprint(*b.Tripped)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestABudgetIsANumberOnTheSideThatIsWorse(t *testing.T) {
	for _, c := range []struct{ direction, text, want string }{
		{aggregate.Above, "j_per_token = 0.5", "{j_per_token above 0.5}"},
		{aggregate.Below, "goodput_per_second=1e3", "{goodput_per_second below 1000}"},
		{aggregate.Above, "j_per_token=5%", "is a percentage"},
		{aggregate.Above, "j_per_token=5J", "no unit"},
		{aggregate.Above, "j_per_token=NaN", "needs a number"},
		{aggregate.Above, "j_per_token", "needs a number"},
		{aggregate.Below, "j_per_token=5", "would pass every regression"},
		{aggregate.Above, "requests_per_second=5", "would pass every slowdown"},
		{aggregate.Above, "joules=5", "is not a metric"},
	} {
		got := fmt.Sprint(ParseBudget(c.direction, c.text))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.text, got, c.want)
		}
	}
}
