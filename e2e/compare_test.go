//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func (r *run) comparison() (c aggregate.Comparison) {
	r.t.Helper()
	testbench.Must(r.t, json.Unmarshal(r.stdout.Bytes(), &c))
	return c
}

func (r *run) prints(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(r.stdout.String()), " "), text) {
			r.t.Errorf("want %q in:\n%s", text, &r.stdout)
		}
	}
}

func TestTheRequestsOfFailedRunsCountAgainstAGate(t *testing.T) {
	t.Parallel()
	var left atomic.Int64
	left.Store(4)
	url := newSpy(t, func(body gjson.Result) bool { return body.Get("max_tokens").Int() == 3 && left.Add(-1) < 0 }).url
	const flags = "--sweep-list 1 --request-count 4 --cycles 2 --osl "
	sound, failing := analyze(t, url, flags+"4").wait(0).study().Dir, analyze(t, url, flags+"3").wait(1).study().Dir
	start(t, nil, "compare", sound, failing, "--fail-below", "requests_per_second=-99.999%").wait(2).says("4 of B's 8 requests failed, against 0 of A's 8")
}

func TestCompareRunsStudiesAndRepeats(t *testing.T) {
	t.Parallel()
	const metric = "j_per_output_token"
	running := newLab(t, strings.Replace(brief, "8, dataset: {source: synthetic, n_prompts: 2}", "16, dataset: {source: synthetic, n_prompts: 4}", 1)+
		"engine: sim\nstudy_execution: {n_cycles: 3, experiment_order: interleave}\nsweep: {offline.concurrency: [4, 1]}").run()
	repeats := shell(t, nil, "--json --baseline 0 --sensor cpu-model --repeat 1", "sleep 0.3").wait(0).study().Dir
	s := running.wait(0).study()
	moved := s.Dir + "-moved"
	testbench.Must(t, os.Rename(s.Dir, moved))
	batched, single := moved+"#"+s.Experiments[0].ID, moved+"#"+s.Experiments[1].ID
	compare := func(status int, args ...string) *run {
		return start(t, nil, append([]string{"compare"}, args...)...).wait(status)
	}

	c := compare(3, batched, single, "--json", "--fail-above", "seconds=10000%", "--fail-above", metric+"=5%").says("above its limit of +5 %").comparison()
	want := s.Experiments[1].Summary.JPerOutputToken.Estimate.Value/s.Experiments[0].Summary.JPerOutputToken.Estimate.Value - 1
	m := c.Metrics[metric]
	wantEqual(t, m.Verdict, aggregate.Higher)
	wantEqual(t, m.Change.Estimate.Value, want)
	wantEqual(t, *c.Gates[0].Tripped, false)
	wantEqual(t, *c.Gates[1].Tripped, true)
	if got := fmt.Sprint(c.Pairs[0].Differences); got != "[{config.traffic.concurrency [4] [1]}]" {
		t.Errorf("got %s", got)
	}
	compare(0, single, batched, "--fail-above", metric+"=5%").prints("3 runs against 3", "lower", "simulated", "concurrency: 1 → 4")
	compare(3, batched, single, "--fail-above", "idle_w=5%", "--fail-above", metric+"=5%").says("above its limit")
	compare(2, single, batched, "--fail-above", "idle_w=5%").says("idle_w cannot be held to its limit")
	compare(0, moved, moved).prints("concurrency=4", "concurrency=1", "unresolved", "Nothing that was recorded")
	compare(0, filepath.Join(moved, *s.Runs[0].Dir), filepath.Join(moved, *s.Runs[1].Dir)).prints("spread between runs is assumed")
	compare(0, repeats, repeats).prints("total_j", "modelled")
	compare(2, repeats, batched).says("modelled, and of the other's simulated")
	compare(2, moved+"#sim-0", moved).says("has no experiment")
	compare(2, moved, s.Dir).says("does not exist")
	compare(2, moved, moved, "--fail-above", metric+"=5").says("needs a percentage")

	perToken := func(experiment int) float64 { return s.Experiments[experiment].Summary.JPerOutputToken.Estimate.Value }
	budget := func(status int, dir string, joules float64, more ...string) *run {
		return start(t, nil, append([]string{"check", dir, "--fail-above", fmt.Sprint(metric, "=", joules)}, more...)...).wait(status)
	}
	budget(0, moved, 100*perToken(1), "--markdown").prints("| sim concurrency=1 | j_per_output_token |", "| kept | 3 | simulated |")
	budget(3, moved, perToken(0)/100).says("and must be at most").prints("FAILED")
	budget(2, single, perToken(1)).says("its interval reaches past the budget")
	budget(2, repeats, 1).says("cannot be held to at most 1")

	requests := start(t, nil, "export", moved, "requests", "--columns", "name,cycle,output_tokens", "--label", "*={concurrency} at once").wait(0)
	for _, row := range []string{"4 at once,1,16\n", "1 at once,3,16\n"} {
		wantEqual(t, strings.Count(requests.stdout.String(), row), 4)
	}
	wantEqual(t, strings.Count(requests.stdout.String(), "\n"), 1+2*3*4)
}
