//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// profileAsAIPerf runs a line that only AIPerf had, and gives the folder of its exports.
func profileAsAIPerf(t *testing.T) (r *run, exports string) {
	t.Helper()
	s := serve(t)
	r = profile(t, nil, s.url, fmt.Sprintf("--baseline 0 --streaming --request-rate 20 --concurrency 4 --benchmark-duration 1.5 --warmup-duration 0.1 "+
		"--seq-dist 20,5:50;40,10:50 --goodput request_latency:60000 --gpu-telemetry %[1]s --server-metrics %[1]s %s", s.url, noExporter)).wait(0)
	return r, filepath.Join(r.cmd.Dir, "artifacts", "sim-openai-chat-concurrency4-request_rate20.0")
}

func TestAnAIPerfLineLeavesItsExportsWithOurEnergy(t *testing.T) {
	t.Parallel()
	r, dir := profileAsAIPerf(t)
	res := r.result()
	exports := files(t, dir)
	summary := gjson.Parse(exports["profile_export_aiperf.json"])
	perToken := res.Energy.JPerOutputToken.Estimate
	shows(t, fmt.Sprint("mJ/token ", 1000*perToken.Value, 1000*perToken.Low, 1000*perToken.High),
		summary.Get("nvidia_energy_per_output_token.unit").Str, summary.Get("nvidia_energy_per_output_token.avg").Num,
		summary.Get("energy_per_output_token.low").Num, summary.Get("energy_per_output_token.high").Num)
	shows(t, fmt.Sprint(res.Requests.Sent), strings.Count(exports["profile_export.jsonl"], "\n"))
	wantText(t, exports["profile_export_aiperf.csv"], "Energy per Output Token (mJ/token),", "Energy Basis,simulated")
	shows(t, "map[--arrival-pattern:constant] 1", res.Setup.Defaults, len(res.Servers))
	wantText(t, r.stderr.String(), "By GenAI-Perf's defaults, not AIPerf's: --arrival-pattern constant")
	wantWarning(t, res, "server_metrics_unread", noExporter)
}

func TestAIPerfsRepeatsAreAStudy(t *testing.T) {
	t.Parallel()
	r := profile(t, nil, newSpy(t, nil).url, "--no-gpu-telemetry --baseline 0 --request-count 2,3 --num-profile-runs 2 --artifact-dir out").wait(0)
	exports := files(t, filepath.Join(r.cmd.Dir, "out"))
	shows(t, "4", gjson.Get(r.stdout.String(), "runs.#").Int())
	summary := gjson.Parse(exports["profile_runs/trial_0002/requests_3/profile_export_aiperf.json"])
	shows(t, "3 false", summary.Get("request_count.avg").Int(), summary.Get("total_gpu_energy").Exists())
	aggregate := gjson.Parse(exports["aggregate/requests_2/profile_export_aiperf_aggregate.json"])
	shows(t, "2 2", aggregate.Get("metadata.num_successful_runs").Int(), aggregate.Get("metrics.request_count_avg.mean").Int())
}

func TestAnExportOfAIPerfsNeverReplacesAnotherFile(t *testing.T) {
	t.Parallel()
	const prompts = `{"text": "a"}`
	path := fileOf(t, "mine.jsonl", prompts)
	dir := filepath.Dir(path)
	r := profile(t, nil, newSpy(t, nil).url, "--sensor none --profile-export-file mine.json --input-file "+path+" --artifact-dir "+dir).wait(0)
	wantText(t, r.stderr.String(), "AIPerf's exports are not written, as "+path)
	after := files(t, dir)
	shows(t, prompts, after["mine.jsonl"])
	shows(t, "[mine.jsonl sim-openai-chat-concurrency1/mine_genai_perf.csv sim-openai-chat-concurrency1/mine_genai_perf.json]", slices.Sorted(maps.Keys(after)))
}

func TestRealAIPerfReadsOurExportsAndWorksOutTheSameEnergy(t *testing.T) {
	t.Parallel()
	python := testbench.Python(t, "WATTMARK_TEST_AIPERF_PYTHON")
	_, dir := profileAsAIPerf(t)
	text, err := os.ReadFile(filepath.Join(dir, "profile_export_aiperf.json"))
	testbench.Must(t, err)
	script := filepath.Join(testbench.Root(), "e2e", "testdata", "peers", "aiperf_exports.py")
	theirs := gjson.Parse(runIn(t, dir, nil, python, "-B", script, dir, "4").wait(0).stdout.String()).Map()
	wantAtLeast(t, len(theirs), 12+15)
	for tag, want := range theirs {
		got := gjson.GetBytes(text, tag)
		if got.Get("unit").Str != want.Get("unit").Str || math.Abs(got.Get("avg").Num/want.Get("avg").Num-1) > 1e-6 {
			t.Errorf("%s is %s, and in AIPerf %s", tag, got.Raw, want.Raw)
		}
	}
}
