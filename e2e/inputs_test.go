//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAPromptFileGivesEachReplyItsLength(t *testing.T) {
	t.Parallel()
	file := fileOf(t, "in.jsonl", `{"text": "one", "output_length": 5}`, `{"text": "two", "output_length": 9}`)
	tr := try(t, "--request-count 2 --output-tokens-mean-deterministic --input-file "+file)
	if got := tr.each("max_tokens"); !slices.Equal(got, []string{"5", "9"}) {
		t.Errorf("got lengths %v", got)
	}

	refused := profile(t, nil, newSpy(t, nil).url, "--sensor none --endpoint-type completions -b 2 --input-file "+file).wait(2)
	if !strings.Contains(refused.stderr.String(), "a batch has one for all its texts") {
		t.Errorf("in a batch: got %s", &refused.stderr)
	}
}

func TestPerfAnalyzersFlagsAfterTheDashesAreHonoured(t *testing.T) {
	t.Parallel()
	tr := try(t, "-m m --endpoint-type chat -- -H Accept:text/plain --max-threads 4 -HX-Team:a=b --request-count=3")
	got := []string{tr.last.Header.Get("Accept"), tr.last.Header.Get("X-Team")}
	if !slices.Equal(got, []string{"text/plain", "a=b"}) {
		t.Errorf("got headers %q", got)
	}
	if len(tr.bodies) != 3 {
		t.Errorf("got %d requests", len(tr.bodies))
	}
}

func TestASuspendedClientIsNotBlamedOnTheServer(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, s.metrics+"--streaming --osl 30 --baseline 0 --request-count 12 --input-file "+fileOf(t, "p.txt", "one", "two"))
	s.awaitRequests(t, 3)
	testbench.Must(t, r.cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(3 * time.Second)
	testbench.Must(t, r.cmd.Process.Signal(syscall.SIGCONT))

	res := r.wait(1).result()
	wantWarning(t, res, "client_suspended", "wattmark itself was not running")
	wantNull(t, res.Energy.JPerOutputToken, "suspended")
	if blame := warning(res, "sensor_gap"); blame != "" {
		t.Errorf("the sensor is blamed: %s", blame)
	}
	if worst := res.LatencyMS.Request.Max; worst >= 3000 {
		t.Errorf("the worst latency is %g ms", worst)
	}
	if !slices.ContainsFunc(res.Gaps, func(g result.Gap) bool { return g.Of == "client" }) {
		t.Errorf("got gaps %+v", res.Gaps)
	}
}

func TestADatasetGivesEachReplyItsLength(t *testing.T) {
	t.Parallel()
	prompts := fileOf(t, "in.csv", "prompt,output_length", "one,5", "two,", "three,500")
	s := newSpy(t, nil)
	file := fileOf(t, "e.yaml", "engine: endpoint", "endpoint: {url: '"+s.url+"', type: chat}", "serving_mode: offline", "offline.warmup.thermal_floor_seconds: 0",
		"task: {model: m, max_output_tokens: 20, dataset: {source: '"+prompts+"', n_prompts: 3}}")
	res := start(t, nil, "run", file, "--json", "--sensor", "none", "--baseline", "0").wait(0).result()
	if got := *res.Requests.AskedOutputTokens; got != 5+20+20 {
		t.Errorf("%d tokens were asked for", got)
	}
	wantWarning(t, res, "settings_unused", "holds them to 20")
}

func TestAnImportsModelsAreKeptApartInAProfile(t *testing.T) {
	t.Parallel()
	power := []string{"time_s,watts"}
	for i := range 300 {
		power = append(power, fmt.Sprintf("%.1f,%.2f", float64(i)/10, 50+150*float64(min(i/100, 1))+float64(i%7)/100))
	}
	imported := func(second string) string {
		requests := fileOf(t, "requests.csv", "start_s,end_s,input_tokens,output_tokens,model", "12,14,10,20,small", "15,18,30,40,"+second)
		return start(t, nil, "import", "--json", "--power", fileOf(t, "power.csv", power...), "--requests", requests, "--baseline", "5").wait(0).result().Dir
	}
	start(t, nil, "record", "one", "--from", imported("small")).wait(0)
	start(t, nil, "record", "two", "--from", imported("large")).wait(2).says("several models (large, small)")
}

func TestAdviceIsInTheTermsOfTheCommand(t *testing.T) {
	t.Parallel()
	file := fileOf(t, "e.yaml", "engine: endpoint", "endpoint: {url: '"+noExporter+"', type: chat}", "task: {model: m}")
	for want, r := range map[string]*run{
		"or change endpoint.type":                 start(t, nil, "run", file, "-d", "synthetic", "--sensor", "none"),
		"or change --endpoint-type or --endpoint": profile(t, nil, noExporter, "--sensor none"),
	} {
		if said := r.wait(1).stderr.String(); !strings.Contains(said, want) {
			t.Errorf("got %s, want %q", said, want)
		}
	}
}
