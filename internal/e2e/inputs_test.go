//go:build unix

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/result"
	"github.com/wattmark/wattmark/internal/testbench"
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
	if worst := res.LatencyMS.Request.Max; worst >= 3000 {
		t.Errorf("the worst latency is %g ms", worst)
	}
	if !slices.ContainsFunc(res.Gaps, func(g result.Gap) bool { return g.Of == "client" }) {
		t.Errorf("got gaps %+v", res.Gaps)
	}
}
