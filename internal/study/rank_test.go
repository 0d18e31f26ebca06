package study

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

func served(count, input, output int) result.Requests {
	return result.Requests{Sent: count, OK: count, InWindow: float64(count), InputTokens: new(count * input), OutputTokens: new(count * output)}
}

// altered is a study of four cells at 1, 2, 3 and 4 J a token, whose runs are then changed.
func altered(t *testing.T, change func(cell int, r *result.Result)) runSet {
	p := mustPlan(t, fourCells)
	r := played(p, func(_, cell int) (float64, string) { return 1 + float64(cell), "H100" })
	for i, turn := range p.turns {
		r.results[i].Requests = served(200, 100, 100)
		change(turn.experiment, r.results[i])
	}
	r.conclude()
	return r
}

func wantRanks(t *testing.T, r runSet, want string) {
	t.Helper()
	var got []string
	for _, e := range r.Experiments {
		got = append(got, report.Rank(e.Summary))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got the ranks %v, want %s", got, want)
	}
}

func wantInText(t *testing.T, r runSet, want string) {
	t.Helper()
	var text strings.Builder
	testbench.Must(t, report.Study(&text, r.Study, report.Style{Width: 500}))
	if !strings.Contains(text.String(), want) {
		t.Errorf("want %q in %s", want, &text)
	}
}

func TestWhatFallsShortRanksAfterTheRest(t *testing.T) {
	for reason, spoil := range map[string]func(*result.Result){
		"missed its SLO":              func(r *result.Result) { r.SLO = &result.SLO{Met: new(false)} },
		"its SLO could not be judged": func(r *result.Result) { r.SLO = &result.SLO{} },
		"only 85 % of its requests kept to the goodput limits": func(r *result.Result) { r.Goodput = &result.Goodput{Share: new(0.85)} },
		"overloaded: served 14 of 24 requests a second":        func(r *result.Result) { r.Overload = &result.Overload{OfferedPerSecond: 24, ServedPerSecond: 14} },
		"had too little to send to reach its concurrency": func(r *result.Result) {
			r.Warnings = spec.Traffic{Concurrency: 64}.Unreached(10, "--request-count")
		},
		"540 of 600 requests failed": func(r *result.Result) {
			r.Requests = served(20, 100, 10) // only the short ones got through
			r.Requests.Sent, r.Requests.Failed = 200, 180
		},
	} {
		t.Run(reason, func(t *testing.T) {
			r := altered(t, func(cell int, r *result.Result) {
				if cell == 0 {
					spoil(r)
				}
			})
			wantRanks(t, r, "4 1 2 3")
			wantInText(t, r, "("+reason+")")
			var table bytes.Buffer
			testbench.Must(t, report.TidyCSV(&table, r.experimentTable()))
			rows, err := csv.NewReader(&table).ReadAll()
			testbench.Must(t, err)
			got := rows[1][slices.Index(rows[0], "rank_reason")]
			if got != reason {
				t.Errorf("the table gives the reason %q", got)
			}

			r = altered(t, func(_ int, r *result.Result) { spoil(r) })
			wantRanks(t, r, "- - - -")
			wantInText(t, r, "None is ranked")
		})
	}
}

func TestARareFailureOrSlowRequestKeepsTheRank(t *testing.T) {
	r := altered(t, func(_ int, r *result.Result) {
		r.Requests.Sent, r.Requests.Failed, r.Requests.CutOff = 232, 32, 30
		r.Goodput = &result.Goodput{Share: new(0.95)}
	})
	wantRanks(t, r, "1 2 3 4")
}

func TestOneLuckyRunAmongFailuresDoesNotWin(t *testing.T) {
	failures := 0
	r := altered(t, func(cell int, r *result.Result) {
		if cell == 0 && failures < 2 {
			failures++
			*r = result.Result{Status: journal.Failed}
		}
	})
	wantRanks(t, r, "4 1 2 3")
	wantInText(t, r, "2 of 3 runs failed")
}

func TestOnlyLikeWorkIsRankedTogether(t *testing.T) {
	for _, c := range []struct {
		input, output [4]int
		want          string
		unequal       bool
	}{
		{[4]int{100, 100, 100, 100}, [4]int{256, 64, 256, 64}, "1 1 2 2", true},
		{[4]int{100, 100, 2000, 2000}, [4]int{64, 64, 64, 64}, "1 2 1 2", true},
		{[4]int{100, 100, 100, 100}, [4]int{80, 100, 100, 100}, "- 1 2 3", true},
		{[4]int{100, 200, 400, 800}, [4]int{64, 64, 64, 64}, "- - - -", true},
		{[4]int{6, 7, 8, 6}, [4]int{60, 62, 64, 59}, "1 2 3 4", false},
	} {
		t.Run(fmt.Sprint(c.input, c.output), func(t *testing.T) {
			r := altered(t, func(cell int, r *result.Result) { r.Requests = served(200, c.input[cell], c.output[cell]) })
			wantRanks(t, r, c.want)
			if r.warns("mixed_hardware") {
				t.Error("the hardware is called mixed")
			}
			if r.warns("unequal_work") != c.unequal {
				t.Errorf("got the warnings %v", r.Warnings)
			}
		})
	}
}

func TestALeadThatTheWorkCouldExplainIsNotResolved(t *testing.T) {
	r := altered(t, func(cell int, r *result.Result) {
		if cell == 0 {
			r.Energy.JPerOutputToken = r.Energy.JPerOutputToken.Times(1.9)
			r.Requests = served(200, 100, 108)
		}
	})
	wantRanks(t, r, "~1 ~2 3 4")
}

func TestSeededRepliesThatEndByThemselvesAreLikeWork(t *testing.T) {
	const pairs, requests, limit = 1000, 50, 256
	random := rand.New(rand.NewPCG(3, 4))
	work := func(meanLength float64) Lengths {
		lengths := make([]float64, requests)
		for i := range lengths {
			lengths[i] = min(limit, 1+meanLength*random.ExpFloat64())
		}
		mean, deviation := stat.MeanStdDev(lengths, nil)
		counts := served(requests, 100, int(mean))
		counts.OutputTokensStd = &deviation
		return LengthsOf([]*result.Result{{Requests: counts}})
	}
	var split, joined int
	for range pairs {
		if !work(150).Like(work(150)) {
			split++
		}
		if work(150).Like(work(50)) {
			joined++
		}
	}
	t.Logf("of %d pairs, %d of one model were split, and %d with replies a third as long were joined", pairs, split, joined)
	if split > pairs/50 {
		t.Error("too many were split")
	}
	if joined > pairs/50 {
		t.Error("too many were joined")
	}
}

func TestAnSLOIsJudgedOverTheRunsTogether(t *testing.T) {
	for name, c := range map[string]struct {
		ms   []float64
		want bool
	}{
		"none over":                 {[]float64{100, 100, 20}, true},
		"a near miss with a margin": {[]float64{95, 101, 96}, true},
		"a near miss at the limit":  {[]float64{99, 101, 99.5}, false},
		"a wide miss":               {[]float64{20, 106, 20}, false},
		"one run, just over":        {[]float64{100.1}, false},
		"a failed request":          {[]float64{20, 0, 20}, false},
	} {
		var runs []*result.Result
		for _, ms := range c.ms {
			v := &result.Verdict{LimitMS: 100, Met: new(ms > 0 && ms <= 100)}
			if ms > 0 {
				v.ObservedMS = &ms
			}
			runs = append(runs, &result.Result{Status: journal.Complete, SLO: &result.SLO{Met: v.Met, TPOT: v}})
		}
		if got := len(Shortfalls(runs)) == 0; got != c.want {
			t.Errorf("%s: it keeps the SLO: got %t", name, got)
		}
	}
}

func TestSeededRepeatsTellASettingJustUnderItsLimitFromOneJustOver(t *testing.T) {
	const cases, repeats, noise = 2000, 8, 0.02
	random := rand.New(rand.NewPCG(1, 2))
	passing := func(strain float64) (share float64) {
		for range cases {
			strains := make([]float64, repeats)
			for i := range strains {
				strains[i] = strain * (1 + noise*random.NormFloat64())
			}
			if KeepsLimit(strains) {
				share += 1.0 / cases
			}
		}
		return share
	}
	if under := passing(0.98); under < 0.9 {
		t.Errorf("2 %% under its limit, %.3f pass", under)
	}
	if over := passing(1.01); over > 0.02 {
		t.Errorf("1 %% over its limit, %.3f pass", over)
	}
}

func TestSweptPowerLimitsAreRankedTogether(t *testing.T) {
	p := mustPlan(t, "engine: sim\nserving_mode: server\nsweep: {gpu.power_limit_w: [700, 300]}")
	r := played(p, func(_, cell int) (float64, string) { return 2 - float64(cell), "H100" })
	for i, turn := range p.turns {
		r.results[i].Setup.Hardware = []result.Hardware{{PowerLimitW: new(700 - 400*float64(turn.experiment))}}
	}
	r.conclude()
	wantRanks(t, r, "2 1")
}
