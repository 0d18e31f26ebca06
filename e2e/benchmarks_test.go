//go:build unix

package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/job/requestlog"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file has other benchmarks send the load, and wattmark give its energy.

func wrapPeer(t *testing.T, s server, peer testbench.Peer) *run {
	t.Helper()
	args := strings.Fields("measure --json --baseline 2s" + s.metrics + "--requests " + peer.Log + " --")
	return start(t, peer.Env, append(args, peer.Command...)...).wait(0)
}

func peerReport(t *testing.T, path string) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(path)
	testbench.Must(t, err)
	return gjson.ParseBytes(data)
}

// wantOwnCounts takes the paths of the good and the failed requests, and of the input and the output tokens, in a peer's report.
func wantOwnCounts(t *testing.T, res *result.Result, report gjson.Result, paths ...string) {
	t.Helper()
	var theirs []int
	for _, path := range paths {
		theirs = append(theirs, int(math.Round(report.Get(path).Float()))) // a sum may be a mean times a count
	}
	c := res.Requests
	wantEqual(t, fmt.Sprint([]int{c.OK, c.Failed, *c.InputTokens, *c.OutputTokens}), fmt.Sprint(theirs))
	wantAbove(t, c.OK, 0)
}

// wantTrueEnergy holds the energy of a token to the card's truth, and the window to the card's work.
func wantTrueEnergy(t *testing.T, s server, res *result.Result, tokens int) {
	t.Helper()
	e := res.Energy.JPerOutputToken.Estimate
	wantKnown(t, e)
	truth := s.Card.Energy(*res.Window.Start, windowEnd(res)) / float64(tokens)
	t.Logf("%d requests and %d tokens in %.1f s: %.4f J a token (%.4f to %.4f), and the truth is %.4f, so it is %+.2f %% off",
		res.Requests.OK, tokens, *res.Window.Seconds, e.Value, e.Low, e.High, truth, 100*(e.Value/truth-1))
	wantNear(t, e.Value/truth, 1, 0.01)
	wantAtLeast(t, truth, e.Low)
	wantAtMost(t, truth, e.High)
	wantKnown(t, res.Energy.AboveIdleJPerOutputToken.Estimate)
	wantKnown(t, res.LatencyMS.ITL)
}

// wantAllTheWork shows that a window is rightly placed, as it holds all the energy that the requests were truly charged.
func wantAllTheWork(t *testing.T, s server, results ...*result.Result) {
	t.Helper()
	var drawn, inWindows float64
	for _, charge := range s.soFar().Charges {
		drawn += charge.AboveIdleJ
	}
	for _, res := range results {
		inWindows += s.Card.Energy(*res.Window.Start, windowEnd(res)) - s.Card.IdleW()**res.Window.Seconds
	}
	wantAtLeast(t, inWindows, 0.99*drawn) // it may be more, as power stays raised between requests
}

func storedRuns(t *testing.T, s *aggregate.Study) (all []*result.Result) {
	t.Helper()
	for _, run := range s.Runs {
		res, err := store.Read(filepath.Join(s.Dir, *run.Dir))
		testbench.Must(t, err)
		all = append(all, res)
	}
	return all
}

func wantNoReplies(t *testing.T, dir string) {
	t.Helper()
	for _, content := range files(t, dir) {
		wantNoText(t, content, "tok tok")
	}
}

// They run beside each other, as each spends long in starting or waiting, and apart from the other tests.
func TestRealBenchmarksUnderMeasure(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"AIPerf": wrapAIPerf, "AIPerf out of time": wrapAIPerfOutOfTime, "GuideLLM": wrapGuideLLM, "vllm bench": wrapVLLMBench, "inference-perf": wrapInferencePerf,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func wrapAIPerf(t *testing.T) {
	s := serve(t)
	flags := "--isl 50 --osl 100 --concurrency 4 --warmup-request-count 4 --request-count 60 --workers-max 1 --record-processors 1 --gpu-telemetry " + s.url + "/metrics"
	peer := testbench.AIPerf(t, s.url, strings.Fields(flags)...)
	res := wrapPeer(t, s, peer).result()
	report := peerReport(t, filepath.Join(peer.Dir, "profile_export_aiperf.json"))
	wantOwnCounts(t, res, report, "request_count.avg", "error_request_count.avg", "total_usage_prompt_tokens.avg", "total_usage_completion_tokens.avg")
	wantEqual(t, s.soFar().Requests, 64)
	wantTrueEnergy(t, s, res, 60*100)
	wantNear(t, res.LatencyMS.TTFT.Avg, report.Get("time_to_first_token.avg").Float(), 0.001)
	wantNear(t, *res.Window.Seconds, report.Get("benchmark_duration.avg").Float(), 0.05)
	checkTables(t, res)
	wantNoReplies(t, res.Dir)

	imported := start(t, nil, "import", "--json", "--power", filepath.Join(peer.Dir, "gpu_telemetry_export.jsonl"), "--requests", peer.Log).wait(0).result()
	wantEqual(t, imported.Requests.OK, 60)
	checkEnergy(t, imported, imported.Energy.TotalJ, s.Card, 3) // it reads three times a second
	start(t, nil, "report", res.Dir, imported.Dir).wait(0)
}

// The log then lacks the requests that were in flight, though the card worked on them.
func wrapAIPerfOutOfTime(t *testing.T) {
	s := serve(t)
	flags := "--isl 50 --osl 200 --osl-stddev 40 --concurrency 4 --benchmark-duration 8 --benchmark-grace-period 0 --workers-max 1 --record-processors 1"
	res := wrapPeer(t, s, testbench.AIPerf(t, s.url, strings.Fields(flags)...)).result()
	wantWarning(t, res, "window_before_cut_off", "grace period")
	wantAbove(t, s.soFar().Requests, res.Requests.Sent)
	// The load is steady, so a token costs in the window about what one of the finished requests truly did.
	var joules, tokens float64
	for _, charge := range s.soFar().Charges {
		joules += charge.AboveIdleJ
		tokens += float64(charge.OutputTokens)
	}
	got := res.Energy.AboveIdleJPerOutputToken.Estimate
	wantKnown(t, got)
	t.Logf("%.4f J above idle for a token in %.1f s, and the truth is %.4f", got.Value, *res.Window.Seconds, joules/tokens)
	wantNear(t, got.Value*tokens/joules, 1, 0.04)
}

func wrapGuideLLM(t *testing.T) {
	s := serve(t)
	peer := testbench.GuideLLM(t, s.url, "/v1/chat/completions", "--profile", `{"kind":"concurrent","streams":[3,6]}`,
		"--constraint", "kind=max_requests,count=12", "--data", "kind=synthetic_text,prompt_tokens=50,output_tokens=300")
	study := wrapPeer(t, s, peer).study()
	wantEqual(t, len(study.Experiments), 2)
	wantEqual(t, study.Experiments[1].Name, "concurrent@6")
	results := storedRuns(t, study)
	for i, report := range peerReport(t, peer.Log).Get("benchmarks.#.metrics").Array() {
		res := results[i]
		wantOwnCounts(t, res, report, "request_totals.successful", "request_totals.errored", "prompt_token_count.successful.total_sum", "output_token_count.successful.total_sum")
		wantTrueEnergy(t, s, res, 12*300)
		wantNear(t, res.LatencyMS.TTFT.Avg, report.Get("time_to_first_token_ms.successful.mean").Float(), 0.001)
	}
	wantAllTheWork(t, s, results...)
	wantNoReplies(t, study.Dir)
}

func wrapVLLMBench(t *testing.T) {
	s := serve(t, "error-status=7")
	peer := testbench.VLLMBench(t, s.url, strings.Fields("--random-input-len 50 --random-output-len 150 --num-prompts 24 --max-concurrency 3")...)
	res := wrapPeer(t, s, peer).result()
	report := peerReport(t, peer.Log)
	wantOwnCounts(t, res, report, "completed", "failed", "total_input_tokens", "total_output_tokens")
	wantEqual(t, res.Requests.Failed, 3)
	wantTrueEnergy(t, s, res, s.soFar().OutputTokens)
	wantAllTheWork(t, s, res)
	wantAtMost(t, *res.Window.Seconds, report.Get("duration").Float())
	wantNear(t, res.LatencyMS.TTFT.Avg, report.Get("mean_ttft_ms").Float(), 0.001)
	wantNoReplies(t, res.Dir)

	// An import has to be told the clock's zero, and the refusal gives this host's.
	power := filepath.Join(t.TempDir(), "power.csv")
	zero, _ := requestlog.MonotonicZero()
	log := []byte("time_s,watts\n")
	for second := res.Window.Start.Unix() - 5; second < windowEnd(res).Unix()+5; second++ {
		log = fmt.Appendf(log, "%d,%d\n", second, 100+second%2)
	}
	testbench.Must(t, os.WriteFile(power, log, 0o600))
	args := []string{"import", "--json", "--power", power, "--requests", peer.Log}
	_, advice, _ := strings.Cut(start(t, nil, args...).wait(2).stderr.String(), "--clock-offset ")
	offset, _, _ := strings.Cut(advice, ",")
	wantNear(t, gjson.Parse(offset).Float(), float64(zero.UnixMicro())/1e6, 0.01)
	imported := start(t, nil, append(args, "--clock-offset", offset)...).wait(0).result()
	wantNear(t, imported.Window.Start.Sub(*res.Window.Start).Seconds(), 0, 0.01)
}

func wrapInferencePerf(t *testing.T) {
	s := serve(t)
	peer := testbench.InferencePerf(t, s.url, "{type: constant, interval: 1, num_workers: 1, stages: [{rate: 10, duration: 2}, {rate: 20, duration: 2}]}")
	study := wrapPeer(t, s, peer).study()
	results := storedRuns(t, study)
	wantEqual(t, len(results), 2)
	for stage, res := range results {
		report := peerReport(t, filepath.Join(peer.Dir, fmt.Sprintf("stage_%d_lifecycle_metrics.json", stage)))
		wantOwnCounts(t, res, report, "successes.count", "failures.count", "successes.prompt_tokens.total", "successes.output_tokens.total")
		checkEnergy(t, res, res.Energy.TotalJ, s.Card, 3)
	}
	wantAllTheWork(t, s, results...)
	wantNoReplies(t, study.Dir)
}

// sweepLog is a line of shell that logs two phases as AIPerf does, of 10 and 20 tokens.
func sweepLog(t *testing.T, s server) string {
	const phase = `a=$(date +%%s%%N); %s; echo '{"metadata":{"request_start_ns":'$a',"request_end_ns":'$(date +%%s%%N)',"benchmark_phase":"profiling","phase_name":"%s"},` +
		`"metrics":{"usage_prompt_tokens":{"value":5},"usage_completion_tokens":{"value":%d}}}' >>log.jsonl; `
	work := load(t, 0.5, s.Card)
	return fmt.Sprintf(phase, work, "short", 10) + fmt.Sprintf(phase, work, "long", 20)
}

func TestRepeatsOfASweepAreAStudyOfItsLoads(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("only Linux's date prints nanoseconds")
	}
	s := serve(t)
	r := shell(t, nil, "--json --baseline 0 --repeat 2 --requests log.jsonl"+s.metrics, "rm -f log.jsonl; "+sweepLog(t, s)).wait(0)
	study := r.study()
	var runs []string
	for i, res := range storedRuns(t, study) {
		runs = append(runs, fmt.Sprint(study.Runs[i].Cycle, ":", *res.Requests.OutputTokens))
	}
	wantEqual(t, strings.Join(runs, " "), "1:10 1:20 2:10 2:20")
	wantEqual(t, study.Experiments[1].Name, "long")
	wantEqual(t, study.Experiments[1].Summary.Runs, 2)
	wantEqual(t, len(store.Inside(study.Dir)), 4)
	wantText(t, start(t, nil, "report", study.Dir).wait(0).stdout.String(), "J/output token")
	start(t, nil, "compare", study.Dir, study.Dir).wait(0)
}
