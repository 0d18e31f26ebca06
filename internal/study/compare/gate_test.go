package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

// standing is how each gate stands.
func standing(c *aggregate.Comparison) string {
	var all []string
	for _, g := range c.Gates {
		if all = append(all, "null"); g.Tripped != nil {
			all[len(all)-1] = fmt.Sprint(*g.Tripped)
		}
	}
	return strings.Join(all, " ")
}

func wantShown(t *testing.T, c *aggregate.Comparison, texts ...string) {
	t.Helper()
	var out strings.Builder
	testbench.Must(t, report.Comparison(&out, c, study.Metrics(), report.Style{}))
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), text) {
			t.Errorf("want %q in:\n%s", text, &out)
		}
	}
}

func TestNoGatePassesOnUnevenFailures(t *testing.T) {
	failing := func(id string, j float64, failed, cutOff int) study.Pool {
		p := pool(id, j, j)
		for _, r := range p.Runs {
			r.Requests = result.Requests{Sent: 100, OK: 100 - failed, Failed: failed, CutOff: cutOff}
		}
		return p
	}
	limit := Limit{perToken, aggregate.Above, 0.05}
	for name, c := range map[string]struct {
		a, b study.Pool
		want string
	}{
		"half of B":       {failing("x", 1, 0, 0), failing("x", 1, 50, 0), "null true"},
		"half of A":       {failing("x", 1, 50, 0), failing("x", 1, 0, 0), "null true"},
		"two points":      {failing("x", 1, 6, 0), failing("x", 1, 8, 0), "null true"},
		"one point":       {failing("x", 1, 6, 0), failing("x", 1, 7, 0), "false false"},
		"only cut off":    {failing("x", 1, 0, 0), failing("x", 1, 8, 8), "false false"},
		"and a sure rise": {failing("x", 1, 0, 0), failing("x", 2, 50, 0), "true true"},
		"no requests":     {pool("x", 1), failing("x", 1, 0, 0), "false false"},
	} {
		got := must(t, of(c.a), of(c.b), limit)
		if s := fmt.Sprint(standing(got), " ", warns(got, "failures_differ")); s != c.want {
			t.Errorf("%s: got %s, want %s", name, s, c.want)
		}
	}
	sound := of(failing("x", 1, 0, 0), failing("y", 1, 0, 0))
	wantShown(t, must(t, sound, of(failing("x", 1, 0, 0), failing("y", 1, 50, 0)), limit),
		"of y cannot be held to its limit of +5 %: 100 of B's 200 requests failed, against 0 of A's 200", "1 of 2 are within", "unevenly in 1 of the 2 pairs")
}

// timed has a run for each factor on its times, which divides its rate.
func timed(factors ...float64) study.Pool {
	p := pool("", factors...)
	for i, k := range factors {
		times := func(ms float64) *stats.Summary { return &stats.Summary{P50: k * ms, P90: 2 * k * ms, P99: 3 * k * ms} }
		p.Runs[i].Requests.PerSecond, p.Runs[i].LatencyMS = new(8/k), result.Latency{Request: times(100), TTFT: times(10), ITL: times(1)}
	}
	return p
}

func TestTailsAndRatesAreGated(t *testing.T) {
	const rate = "requests_per_second"
	a, b := of(timed(1, 1.25, 0.75, 1, 1)), of(timed(2, 2, 2))
	c := must(t, a, b, Limit{rate, aggregate.Below, -0.05}, Limit{rate, aggregate.Below, -0.5}, Limit{rate, aggregate.Below, -0.9}, Limit{"itl_p99_ms", aggregate.Above, 0.05})
	for name, want := range map[string]float64{
		rate: 4, "latency_p50_ms": 200, "latency_p90_ms": 400, "latency_p99_ms": 600, "ttft_p50_ms": 20, "ttft_p90_ms": 40, "ttft_p99_ms": 60, "itl_p50_ms": 2, "itl_p90_ms": 4, "itl_p99_ms": 6,
	} {
		if m := c.Metrics[name]; m.B.Estimate.Value != want || m.A.Estimate.Low == m.A.Estimate.High {
			t.Errorf("%s: got %+v and %+v", name, m.A.Estimate, m.B.Estimate)
		}
	}
	if got := standing(c) + ", " + standing(must(t, b, a, Limit{rate, aggregate.Below, -0.05})); got != "true null false true, false" {
		t.Errorf("got %s", got)
	}
	wantShown(t, c, "which is below its limit of -5 % -", "cannot be held to its limit of -50 %: its change is from -", "is within its limit of -90 %")
	wantShown(t, must(t, a, of(pool("", 1)), Limit{"itl_p90_ms", aggregate.Above, 0}), "in B, run 1 has none: no request had that time taken")
}

func TestTheTextClaimsNoMoreThanSingleRunsShow(t *testing.T) {
	c := must(t, of(timed(1)), of(timed(1.3)), Limit{"ttft_p99_ms", aggregate.Above, 0.05}, Limit{"ttft_p50_ms", aggregate.Above, 0.05})
	wantShown(t, c, "ttft_p99_ms cannot be held to its limit of +5 %: its change is from -14.2 to +97.0 %", "above its limit of +5 %; that is one run against one, with an assumed spread")
}

func TestNoGatePassesOnATotalOfLessWork(t *testing.T) {
	side := func(requests int, source string) folder {
		p := pool("x", 1, 1)
		for _, r := range p.Runs {
			r.Requests = result.Requests{Sent: requests, OK: requests, TokenSource: &source}
			r.Energy.TotalJ = r.Energy.JPerOutputToken
		}
		return of(p)
	}
	limits := []Limit{{"total_j", aggregate.Above, 0.05}, {perToken, aggregate.Above, 0.05}}
	for want, b := range map[string]folder{"false false": side(99, "usage"), "null false": side(80, "usage"), "null null": side(100, "chunks")} {
		if got := standing(must(t, side(100, "usage"), b, limits...)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheAdviceOnRepeatingFitsTheSide(t *testing.T) {
	for _, c := range [][4]string{
		{"run", "", "", "run --cycles 5"},
		{"measure", "", "", "measure --repeat 5"},
		{"import", "", "", ""},
		{"profile", "x", "", "analyze --cycles 5"},
		{"profile", "", `"traffic": {"concurrency": 8}`, "analyze --sweep-list 8 --cycles 5 in place of profile --concurrency"},
		{"profile", "", `"traffic": {"rate": 0.5}`, "analyze --sweep-type request_rate --sweep-list 0.5 --cycles 5 in place of profile --request-rate"},
		{"profile", "", `"traffic": {"concurrency": 1, "speed": 2}`, "analyze --sweep-type batch_size --sweep-list 1 --cycles 5 in place of profile"},
	} {
		p := pool(c[1], 1)
		p.Runs[0].Setup.Command, p.Runs[0].Dir = c[0], t.TempDir()
		testbench.Must(t, os.WriteFile(filepath.Join(p.Runs[0].Dir, "config.json"), []byte("{"+c[2]+"}"), 0o600))
		if got := howToRepeat(p); got != c[3] {
			t.Errorf("got %q, want %q", got, c[3])
		}
	}
}
