package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// pool has a run for each value, with the half-width of 0.3 % that a counter gives.
func pool(id string, jPerToken ...float64) study.Pool {
	p := study.Pool{Experiment: aggregate.Experiment{ID: id, Name: id}}
	for _, j := range jPerToken {
		p.Runs = append(p.Runs, &result.Result{Status: journal.Complete, Dir: "nowhere", Energy: figures.Energy{
			Basis: new(sensor.Measured), Scope: []sensor.Kind{sensor.GPU}, Devices: []figures.Device{{Name: "H100", Basis: sensor.Measured}},
			JPerOutputToken: figures.Known(energy.Estimate{Value: j, Low: 0.997 * j, High: 1.003 * j}),
		}})
	}
	return p
}

func of(pools ...study.Pool) folder { return folder{name: "dir", pools: pools} }

func must(t *testing.T, a, b folder, limits ...Limit) *aggregate.Comparison {
	t.Helper()
	c, err := between(a, b, limits)
	testbench.Must(t, err)
	return c
}

func warns(c *aggregate.Comparison, code notice.Code) bool {
	return c.Warnings.Has(code)
}

const perToken = "j_per_output_token"

func TestVerdictsOverSeededPairsOfStudies(t *testing.T) {
	testbench.Costly(t)
	random := rand.New(rand.NewPCG(9, 3))
	noisy := func(level float64, cycles int) study.Pool {
		values := make([]float64, cycles)
		for i := range values {
			values[i] = level * (1 + 0.02*random.NormFloat64())
		}
		return pool("x", values...)
	}
	for _, pairs := range []int{200, 2000} {
		share := func(change float64, cyclesOfA int, counts func(aggregate.Change) bool) (percent float64) {
			for range pairs {
				a, b := noisy(0.3, cyclesOfA), noisy(0.3*(1+change), 5)
				c := Change(perToken, a.Runs, b.Runs)
				if pairs == 200 { // the whole comparison is slower, and gives the same
					c = must(t, of(a), of(b)).Metrics[perToken]
				}
				if counts(c) {
					percent += 100 / float64(pairs)
				}
			}
			return percent
		}
		is := func(verdict string) func(aggregate.Change) bool {
			return func(c aggregate.Change) bool { return c.Verdict == verdict }
		}
		alarms, rises, falls := 100-share(0, 5, is(aggregate.Unresolved)), share(0.06, 5, is(aggregate.Higher)), share(-0.06, 5, is(aggregate.Lower))
		held := share(0.06, 5, func(c aggregate.Change) bool { return c.Change.Estimate.Low <= 0.06 && 0.06 <= c.Change.Estimate.High })
		lone := 100 - share(0, 1, is(aggregate.Unresolved))
		t.Logf("%d pairs: identical called different %.1f %%, +6 %% caught %.1f %%, −6 %% caught %.1f %%, truth held %.1f %%; one run against five called different %.1f %%", pairs, alarms, rises, falls, held, lone)
		if alarms > 7 || rises < 90 || falls < 90 || pairs > 200 && (held < 94 || lone > 7) {
			t.Error("want at most 7 % of false alarms, at least 90 % caught, and the truth held 95 % of the time")
		}
	}
}

func TestNoiseBetweenSingleRunsGivesNoVerdict(t *testing.T) {
	limit := Limit{perToken, aggregate.Above, 0.05}
	for after, want := range map[float64]string{0.7: "lower false", 1: "unresolved null", 1.1: "unresolved null", 1.3: "higher true"} {
		c := must(t, of(pool("", 1)), of(pool("", after)), limit)
		if got := c.Metrics[perToken].Verdict + " " + standing(c); got != want {
			t.Errorf("from 1 to %g: got %s, want %s", after, got, want)
		}
	}
	c := must(t, of(pool("", 1)), of(pool("", 1.1)))
	if !warns(c, runcode.SingleRun) {
		t.Errorf("got %v", c.Warnings)
	}
	if m := c.Metrics["total_j"]; m.Change.Estimate != nil || m.Verdict != aggregate.Unresolved || !strings.HasPrefix(m.Change.Reason, "in A") {
		t.Errorf("got %+v", m)
	}
}

func TestSwappingTheSidesInvertsTheChange(t *testing.T) {
	a, b := pool("x", 1, 1.1, 0.95).Runs, pool("x", 2, 2.4).Runs
	there, back := Change(perToken, a, b).Change.Estimate, Change(perToken, b, a).Change.Estimate
	if math.Abs((1+there.Low)*(1+back.High)-1) > 1e-9 || math.Abs((1+there.Value)*(1+back.Value)-1) > 1e-9 {
		t.Errorf("got %+v and %+v", there, back)
	}
}

func TestAnotherBasisOrScopeIsRefused(t *testing.T) {
	for word, change := range map[string]func(*figures.Energy){
		"basis": func(e *figures.Energy) { e.Basis = new(sensor.Modelled) },
		"scope": func(e *figures.Energy) { e.Scope = append(e.Scope, sensor.CPU) },
	} {
		b := pool("x", 1)
		change(&b.Runs[0].Energy)
		if _, err := between(of(pool("x", 1)), of(b), nil); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got %v", word, err)
		}
	}
}

func TestExperimentsAreMatchedAndNeverPooled(t *testing.T) {
	swept := func(id string, batch int) study.Pool {
		p := pool(id, 1, 1.01)
		p.Experiment.Varies = map[string]any{"batch": batch}
		return p
	}
	onA100 := pool("x", 5)
	onA100.Runs[0].Energy.Devices[0].Name, onA100.Experiment.Name = "A100", "x-A100"
	for _, c := range []struct {
		a, b      folder
		want      string
		unmatched bool
	}{
		{of(pool("x", 1), pool("y", 2)), of(pool("y", 2), pool("z", 3), pool("x", 1)), "x:x y:y", true},
		{of(swept("p", 1), swept("q", 2)), of(swept("s", 2), swept("r", 1)), "p:r q:s", false},
		{of(pool("", 1)), of(pool("x", 1), pool("y", 2)), ":x :y", false},
		{of(pool("y", 1)), of(pool("x", 1), pool("y", 2)), "y:y", true},
		{of(onA100, pool("x", 1)), of(pool("x", 1), onA100), "x-A100:x-A100 x:x", false},
		{of(pool("x", 1)), of(onA100), "x:x-A100", false},
	} {
		got := must(t, c.a, c.b)
		var names []string
		for _, p := range got.Pairs {
			names = append(names, p.A.Name+":"+p.B.Name)
		}
		if strings.Join(names, " ") != c.want || warns(got, "unmatched") != c.unmatched || (got.Metrics[perToken].Change.Estimate == nil) != (len(names) > 1) {
			t.Errorf("want %s; got %v, %+v, %v", c.want, names, got.Metrics[perToken], got.Warnings)
		}
	}
	if _, err := between(of(pool("p", 1), pool("q", 1)), of(pool("r", 1), pool("s", 1)), nil); err == nil {
		t.Error("unrelated studies were compared")
	}
}

func TestAGateTripsOrPassesOnlyBeyondDoubt(t *testing.T) {
	a := of(pool("sure", 1, 1.01, 0.99), pool("noisy", 1, 1.2, 0.8), pool("broken", 1, 1))
	b := of(pool("sure", 1.1, 1.11, 1.09), pool("noisy", 1.1, 1.3, 0.9), pool("broken"))
	if got := standing(must(t, a, b, Limit{perToken, aggregate.Above, 0.05}, Limit{perToken, aggregate.Above, 0.09}, Limit{perToken, aggregate.Above, 0.15})); got != "true null null null null null false null null" {
		t.Errorf("got %v", got)
	}
}

func TestLimits(t *testing.T) {
	if l, err := ParseLimit(aggregate.Above, "total_j = 2.5 %"); err != nil || l != (Limit{"total_j", aggregate.Above, 0.025}) {
		t.Errorf("got %v, %v", l, err)
	}
	for text := range strings.FieldsSeq("total_j total_j=5 total_j=% total_j=NaN% total_j=inf% total_j=-100% joules=5% =5% output_tokens_per_second=5% output_tokens_per_second=-5%") {
		if _, err := ParseLimit(aggregate.Above, text); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
	for text, want := range map[string]string{
		"requests_per_second=-5%": "below -0.05} <nil>", "output_tokens_per_second=+5%": "below 0.05} <nil>", "requests_per_second=0%": "below 0} <nil>",
		"requests_per_second=5%": "write -5% to allow a fall", "ttft_p99_ms=-5%": "give --fail-above ttft_p99_ms=5%", "requests_per_second=-100%": "above -100",
	} {
		limit, err := ParseLimit(aggregate.Below, text)
		got := fmt.Sprint(limit, notice.Names{runsetting.FailAbove: "--fail-above"}.Spell(err))
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestOneExperimentHasOnlyItsOwnWarnings(t *testing.T) {
	p := pool("x", 1, 1)
	for _, r := range p.Runs {
		r.Warnings = notice.List{{Code: "throttled"}}
	}
	if got := fmt.Sprint(ofPools(notice.List{{Code: "slo_missed"}, {Code: "drift"}}, []study.Pool{p})); got != "[{drift } {throttled }]" {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptySettingIsOneThatIsNotSet(t *testing.T) {
	a, b := pool("x", 1).Runs, pool("x", 1).Runs
	for r, settings := range map[*result.Result]string{a[0]: `"keep": 1`, b[0]: `"keep": 2, "record": ""`} {
		r.Dir = t.TempDir()
		testbench.Must(t, os.WriteFile(filepath.Join(r.Dir, "config.json"), []byte(`{"format": "wattmark.config/1", `+settings+"}"), 0o600))
	}
	if got := fmt.Sprint(differences(a, b)); got != "[{config.keep [1] [2]}]" {
		t.Errorf("got %s", got)
	}
}
