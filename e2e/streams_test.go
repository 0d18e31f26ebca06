//go:build unix

package e2e

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var dialects = []struct{ name, flags string }{
	{"chat", "--endpoint-type chat"},
	{"completions", "--endpoint-type completions"},
	{"ollama-generate", "--endpoint-type ollama"},
	{"ollama-chat", "--endpoint-type ollama --endpoint api/chat"},
}

// prompts writes ten distinct prompts, and returns the flag for them.
func prompts(t *testing.T) string {
	var lines strings.Builder
	for i := range 10 {
		lines.WriteString(`{"text": "` + strings.Repeat("word ", 3+i) + "\"}\n")
	}
	path := filepath.Join(t.TempDir(), "prompts.jsonl")
	testbench.Must(t, os.WriteFile(path, []byte(lines.String()), 0o600))
	return " --sensor none --input-file " + path + " "
}

func TestEveryDialectGivesTheServersCounts(t *testing.T) {
	t.Parallel()
	for _, d := range dialects {
		for _, mode := range []struct{ flags, faults string }{
			{"", ""}, {"--streaming", ""}, {"--streaming", "reasoning odd-framing merged-tokens"}, {"--streaming", "tool-calls"},
		} {
			t.Run(d.name+mode.flags+" "+mode.faults, func(t *testing.T) {
				t.Parallel()
				s := serve(t, strings.Fields(mode.faults)...)
				res := profile(t, nil, s.url, d.flags+prompts(t)+"--concurrency 3 --osl 10 "+mode.flags).wait(0).result()
				c, truth := res.Requests, s.soFar()
				wantEqual(t, c.OK, 10)
				wantEqual(t, truth.Requests, 10)
				wantEqual(t, *c.InputTokens, truth.InputTokens)
				wantEqual(t, *c.OutputTokens, 100)
				wantEqual(t, *c.TokenSource, "usage")
				l, streamed := res.LatencyMS, mode.flags != ""
				wantKnown(t, l.Request)
				wantEqual(t, l.TTFT != nil, streamed)
				wantEqual(t, l.ITL != nil, streamed)
				if len(res.Warnings) != 1 || res.Energy.Basis != nil {
					t.Errorf("want only the lack of a sensor noted; got %v", res.Warnings)
				}
			})
		}
	}
}

func TestAFailedRequestsEnergyStaysInTheTotal(t *testing.T) {
	t.Parallel()
	s := serve(t, "broken-stream=2", "no-tokenizer")
	res := profile(t, nil, s.url, s.metrics+"--streaming --osl 40 --baseline 0").wait(0).result()
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 2)
	checkTables(t, res)
	for _, row := range requestRows(t, res.Dir) {
		if row.OK == (row.Error != nil) || *row.TotalJ < 10 {
			t.Errorf("got %+v", row)
		}
	}
	wantWarning(t, res, "not_calibrated", "broke off")
}

func TestWhatTheServerDidDifferently(t *testing.T) {
	t.Parallel()
	is := func(n *int, want int) bool { return n != nil && *n == want }
	for name, c := range map[string]struct {
		faults, flags, warning, text string
		holds                        func(result.Requests) bool
	}{
		"no usage": {"no-usage merged-tokens", "--streaming", "tokens_from_tokenizer", "/tokenize", func(c result.Requests) bool {
			return *c.TokenSource == "tokenizer" && is(c.OutputTokens, 120) && is(c.InputTokens, 400)
		}},
		"no usage or tokenizer": {"no-usage no-tokenizer merged-tokens", "--streaming", "tokens_from_chunks", "may hold several", func(c result.Requests) bool {
			return *c.TokenSource == "chunks" && is(c.OutputTokens, 40) && c.InputTokens == nil
		}},
		"nothing to count": {"no-usage no-tokenizer", "", "tokens_unknown", "--streaming", func(c result.Requests) bool {
			return c.TokenSource == nil && c.OutputTokens == nil && c.OutputTokensPerSecond == nil
		}},
		"stops early": {"early-stop", "", "output_length", "6.0 tokens on average, where 12.0", func(c result.Requests) bool {
			return is(c.OutputTokens, 60) && is(c.AskedOutputTokens, 120) && is(c.CachedTokens, 0) && is(c.InputTokens, 400)
		}},
		"caches":          {"", "--num-prompts 2", "prompt_cache", "312 of 400", func(c result.Requests) bool { return is(c.CachedTokens, 312) }},
		"loads the model": {"cold-start=7", "--endpoint-type ollama", "cold_start", "--warmup-request-count", func(c result.Requests) bool { return c.Cold == 1 }},
		"lists another":   {"", "-m other", "model_not_listed", "It lists: sim", func(c result.Requests) bool { return c.OK == 10 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, strings.Fields(c.faults)...)
			res := profile(t, nil, s.url, "--sensor none --isl 40 --osl 12 "+c.flags).wait(0).result()
			wantWarning(t, res, c.warning, c.text)
			if !c.holds(res.Requests) || res.Status != journal.Complete {
				t.Errorf("got %+v", res.Requests)
			}
		})
	}
}

func TestWarmUpAndCalibrationAreLeftOut(t *testing.T) {
	t.Parallel()
	s := serve(t)
	res := profile(t, nil, s.url, "--sensor none --isl 300 --osl 3 --num-warmup-requests 4 --num-requests 6 --request-rate 20").wait(0).result()
	c, taken := res.Requests, s.soFar().Requests
	wantEqual(t, c.Sent, 6)
	wantEqual(t, *c.InputTokens, 1800)
	wantEqual(t, *c.CachedTokens, 0)
	wantEqual(t, taken, 6+4+1)
	for i, row := range requestRows(t, res.Dir) {
		want := float64(i) / 20
		wantAtLeast(t, row.StartS, want-1e-6)
		wantAtMost(t, row.StartS, want+1e-6)
		wantEqual(t, row.TotalJ, nil)
	}
	checkTables(t, res)
}

func TestTheTokensOfTheFirstEventReachTheResult(t *testing.T) {
	t.Parallel()
	res := profile(t, nil, serve(t, "merged-tokens").url, prompts(t)+"--streaming --osl 60 --request-count 1").wait(0).result()
	row := requestRows(t, res.Dir)[0]
	if row.FirstTokens == nil {
		t.Fatal("three tokens came first, and the table has one")
	}
	// A client that is late reads several events at once.
	if *row.FirstTokens%3 != 0 {
		t.Errorf("%d tokens came first, in events of three", *row.FirstTokens)
	}
	want := 1000 * (*row.LastTokenS - *row.FirstTokenS) / float64(60-*row.FirstTokens)
	if got := res.LatencyMS.ITL.P50; math.Abs(got-want) > 1e-3 {
		t.Errorf("got %g ms between tokens, want %g", got, want)
	}
}
