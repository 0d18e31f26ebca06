package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func usedBy(model string, periods []*result.Result) (sum tokens) {
	for _, period := range periods {
		for _, row := range period.Usage {
			if row.Model == model {
				sum.In += row.InputTokens
				sum.Out += row.OutputTokens
			}
		}
	}
	return sum
}

func (p proxied) awaitOutputTokens(t *testing.T, want int) {
	t.Helper()
	eventually(t, fmt.Sprint(want, " output tokens"), func() bool { return int(p.sums()["usage_output_tokens_total"]) >= want })
}

// watchAcrossARestart starts a watch, and then twice an engine. first is the clients of its first life.
func watchAcrossARestart(t *testing.T, model string, startAt func(testing.TB, string) string, first func(t *testing.T, url string) tokens) {
	address := fmt.Sprint("127.0.0.1:", testbench.FreePort(t))
	w := startService(t, nil, "watch --sensor cpu-model --baseline 0 --replica "+address)
	var sent tokens
	for _, clients := range []func(*testing.T, string) tokens{first, clientsOf(model)} {
		t.Run("a life of the engine", func(t *testing.T) {
			got := clients(t, startAt(t, address))
			sent.In += got.In
			sent.Out += got.Out
			w.awaitOutputTokens(t, sent.Out)
		})
	}
	wantEqual(t, int(w.sums()["usage_output_tokens_total"]), sent.Out)
	periods := w.stop()
	sameTokens(t, usedBy(model, periods), sent)
	t.Logf("watch and the clients both counted %+v", sent)
}

// clientsOf sends a few requests, and gives the tokens that the server's own counters should gain.
func clientsOf(model string) func(*testing.T, string) tokens {
	return func(t *testing.T, url string) tokens {
		flags := "-m " + model + " --endpoint-type completions --streaming --sensor none --baseline 0 --request-count 4 --concurrency 2 --isl 24 --osl 12"
		res := profile(t, nil, url, flags).wait(0).result()
		wantEqual(t, warning(res, "other_clients"), "")
		wantEqual(t, res.Servers[0].Counted[journal.OutputCount], *res.Requests.OutputTokens)
		sent := allTokens(t, res)
		if res.Servers[0].Last.Engine == "llamacpp" { // it does not count what came from its cache
			sent.In -= cachedTokens(t, res)
		}
		return sent
	}
}

func cachedTokens(t *testing.T, res *result.Result) (sum int) {
	stored, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	for _, table := range []*runlog.Requests{&stored.Log.Requests, &stored.Log.Unmeasured} {
		for _, r := range table.All() {
			sum += *r.CachedTokens
		}
	}
	return sum
}

func TestRealLlamaCppIsWatchedAcrossARestart(t *testing.T) {
	testbench.Program(t, "llama-server")
	watchAcrossARestart(t, "tiny", testbench.LlamaCppAt, clientsOf("tiny"))
}

func TestAKilledWatchGoesOnWhereItLeftOff(t *testing.T) {
	t.Parallel()
	options := sim.DefaultOptions()
	options.Pod = "chat-0"
	options.Namespace = "team"
	s := serveWith(t, options)
	client := proxied{run: &run{t: t}, url: s.url}
	dir := t.TempDir()
	command := "watch --baseline 0 -o " + dir + s.metrics + "--replica " + strings.Replace(s.url, "//", "//user:hunter2@", 1) + ",pod=chat-0"

	killed := startService(t, nil, command)
	client.chat("", 20, 30)
	eventually(t, "the tokens to reach the disk", func() bool {
		journals, _ := filepath.Glob(filepath.Join(dir, "*-watch"))
		return len(journals) == 1 && strings.Contains(fmt.Sprint(files(t, journals[0])), `"output_tokens":30`)
	})
	testbench.Must(t, killed.cmd.Process.Kill())
	killed.wait(-1)
	client.chat("", 20, 40)
	restarted := startService(t, nil, command)
	client.chat("", 20, 50)
	restarted.stop()

	var periods []*result.Result
	for _, folder := range store.Inside(dir) {
		period, err := store.Read(folder)
		testbench.Must(t, err)
		periods = append(periods, period)
		wantNoText(t, fmt.Sprint(files(t, folder)), "hunter2")
	}
	sameTokens(t, usedBy("sim", periods), tokens{s.soFar().InputTokens, 120})
	wantNoText(t, restarted.stderr.String(), "hunter2")
}

func TestWatchRefusesWhatItCannotMeter(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"": "no server is named",
		"--replica 127.0.0.1:1 --replica 127.0.0.1:1/metrics,pod=a": "count twice",
		"--replica 127.0.0.1:1,gpus=0,1":                            "write it as",
		"--replica 127.0.0.1:1 --api-key-env UNSET":                 "not set",
		"--kubernetes-node a":                                       "not a pod of Kubernetes",
		"--kubernetes-node a --api-key-env KEY":                     "any pod",
	} {
		refused := start(t, nil, strings.Fields("watch --listen 127.0.0.1:0 "+flags)...).wait(2)
		wantText(t, refused.stderr.String(), want)
	}
}
