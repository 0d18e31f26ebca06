//go:build unix

package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// chargeErrors is the median error in percent of the rows' above_idle_j, and of a split by
// token count, over the requests whose lengths tell which of the server's they are.
func chargeErrors(t testing.TB, s server, res *result.Result) (ours, byTokens float64) {
	truths := map[[2]int][]float64{}
	for _, c := range s.soFar().Charges {
		key := [2]int{c.InputTokens, c.OutputTokens}
		truths[key] = append(truths[key], c.AboveIdleJ)
	}
	var errs, naive []float64
	perToken := res.Energy.AboveIdleJPerToken.Estimate.Value
	for _, row := range requestRows(t, res.Dir) {
		if truth := truths[[2]int{*row.InputTokens, *row.OutputTokens}]; len(truth) == 1 {
			errs = append(errs, 100*math.Abs(*row.AboveIdleJ/truth[0]-1))
			naive = append(naive, 100*math.Abs(perToken*float64(*row.InputTokens+*row.OutputTokens)/truth[0]-1))
		}
	}
	if len(errs) < res.Requests.OK*9/10 {
		t.Fatalf("only %d of %d requests were matched", len(errs), res.Requests.OK)
	}
	return stats.Summarize(errs).P50, stats.Summarize(naive).P50
}

const mixedLengths = " --streaming --isl 1200 --synthetic-input-tokens-stddev 900 --osl 100 --output-tokens-stddev 70 --random-seed 1 --baseline 2s "

func TestRequestsAreChargedByPhase(t *testing.T) {
	t.Parallel()
	s := serve(t)
	res := profile(t, nil, s.url, s.metrics+mixedLengths+"--concurrency 4 --request-count 50").wait(0).result()
	checkTables(t, res)
	if ours, byTokens := chargeErrors(t, s, res); ours > byTokens/4 {
		t.Errorf("a request is %.1f %% off, and %.0f %% by token count", ours, byTokens)
	}
	a := res.Energy.Attribution
	if a.Method != "phases" { // as on a host too busy to read the sensor on time
		wantNull(t, a.PrefillJ, "cannot tell prefill from decode")
		return
	}
	var prefill, decode float64
	for _, row := range requestRows(t, res.Dir) {
		prefill, decode = prefill+*row.PrefillJ, decode+*row.DecodeJ
	}
	if math.Abs(prefill-a.PrefillJ.Estimate.Value) > 1e-6 || math.Abs(decode-a.DecodeJ.Estimate.Value) > 1e-6 {
		t.Errorf("the rows give %g and %g J, and the result %+v and %+v", prefill, decode, a.PrefillJ.Estimate, a.DecodeJ.Estimate)
	}
	if shown := start(t, nil, "report", res.Dir).wait(0).stdout.String(); !strings.Contains(shown, "By phase (simulated)") {
		t.Error(shown)
	}
}

func TestWithoutStreamingThePhasesAreUnknown(t *testing.T) {
	t.Parallel()
	s := serve(t)
	res := profile(t, nil, s.url, s.metrics+"--osl 10 --baseline 0").wait(0).result()
	wantNull(t, res.Energy.Attribution.DecodeJ, "need streaming")
	row := requestRows(t, res.Dir)[0]
	wantKnown(t, row.TotalJ)
	wantEqual(t, row.PrefillJ, nil)
	wantEqual(t, row.DecodeJ, nil)
	if shown := start(t, nil, "report", res.Dir).wait(0).stdout.String(); !strings.Contains(shown, "share energy equally") {
		t.Error(shown)
	}
}

func BenchmarkAttribution(b *testing.B) {
	for name, flags := range map[string]string{
		"concurrency-6":  fmt.Sprint("--concurrency 6 --request-count ", testbench.Size(150, 18)),
		"concurrency-32": fmt.Sprint("--concurrency 32 --request-count ", testbench.Size(400, 40)),
		"poisson":        "--input-file payload:" + poissonTrace(b, 8, testbench.Size(200, 16)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := serve(b)
				res := profile(b, nil, s.url, s.metrics+mixedLengths+flags).wait(0).result()
				ours, byTokens := chargeErrors(b, s, res)
				b.ReportMetric(byTokens, "%-error-by-tokens")
				testbench.Under(b, ours, 5, "%-error")
				if ours >= byTokens {
					b.Errorf("a request is %.1f %% off, and %.1f %% by token count", ours, byTokens)
				}
				if a := res.Energy.Attribution; a.Method != "phases" && !testing.Short() {
					b.Errorf("got %+v", a)
				}
			}
		})
	}
}

func poissonTrace(b *testing.B, rate float64, count int) string {
	var lines strings.Builder
	r, ms := rand.New(rand.NewPCG(1, 1)), 0.0
	for range count {
		fmt.Fprintf(&lines, `{"timestamp": %.0f, "input_length": %d, "output_length": %d}`+"\n", ms, 20+r.IntN(3000), 5+r.IntN(250))
		ms += 1000 * r.ExpFloat64() / rate
	}
	path := filepath.Join(b.TempDir(), "trace.jsonl")
	testbench.Must(b, os.WriteFile(path, []byte(lines.String()), 0o600))
	return path
}
