package experiment

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// runBeside makes a run while another client sends a request after each pause, from the first
// measured request on.
func runBeside(b *bench, cfg spec.Experiment, pause time.Duration, inputTokens, outputTokens int) *result.Result {
	ctx, stop := context.WithCancel(b.t.Context())
	var other sync.WaitGroup
	defer other.Wait()
	defer stop()
	begin := sync.OnceFunc(func() {
		other.Go(func() {
			for n := 0; meter.Sleep(ctx, pause) == nil; n++ {
				body := fmt.Sprintf(`{"prompt": "%d%s", "max_tokens": %d}`, n, strings.Repeat(" a", inputTokens-1), outputTokens)
				request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/completions", strings.NewReader(body))
				b.Handler().ServeHTTP(httptest.NewRecorder(), request)
			}
		})
	})
	var sent atomic.Int64
	b.front = func(_ http.ResponseWriter, r *http.Request) bool {
		if generates(r) && sent.Add(1) == 6 { // past the calibration
			begin()
		}
		return false
	}
	return b.run(b.t.Context(), cfg)
}

func TestTheServersOwnCountsAreOurs(t *testing.T) {
	cfg := profileSettings()
	cfg.Traffic.WarmupRequests = 8
	res, _ := runVirtually(t, 1, cfg)
	server := res.Servers[0]
	equal(t, "requests", server.Counted[journal.RequestCount], 24)
	equal(t, "input", server.Counted[journal.InputCount], *res.Requests.InputTokens)
	equal(t, "output", server.Counted[journal.OutputCount], *res.Requests.OutputTokens)
	equal(t, "the largest batch", server.Gauges[journal.Running].Max, 4)
	equal(t, "an alarm", res.Warnings.Has(runcode.OtherClients), false)
}

func TestAnotherClientsTokensAreNotPutOnOurs(t *testing.T) {
	for name, tokens := range map[string][2]int{"long replies": {10, 200}, "long prompts": {4000, 1}} {
		synctest.Test(t, func(t *testing.T) {
			b := startBench(t, 1)
			res := runBeside(b, profileSettings(), 200*time.Millisecond, tokens[0], tokens[1])
			wantWarning(t, res, runcode.OtherClients)
			wantText(t, res.Energy.JPerOutputToken.Reason, "other clients")
			wantText(t, res.Energy.JPerRequest.Reason, "other clients")

			server := res.Servers[0]
			truth := b.truth(res).EnergyJ / float64(server.Counted[journal.OutputCount])
			got := server.JPerOutputToken.Estimate
			equal(t, fmt.Sprint(name, ": ", got, " holds ", truth), got.Low <= truth && truth <= got.High, true)
		})
	}
}

func TestATimedRunTellsItsCutOffRequestsFromAnotherClients(t *testing.T) {
	cfg := simSettings(t, "server: {traffic: {concurrency: 4, window_seconds: 10}, warmup: {mode: fixed, duration_seconds: 2}}")
	for pause, want := range map[time.Duration]bool{time.Hour: false, 200 * time.Millisecond: true} {
		synctest.Test(t, func(t *testing.T) {
			res := runBeside(startBench(t, 1), cfg, pause, 4000, 1)
			equal(t, "servers", len(res.Servers), 1)
			equal(t, fmt.Sprint("an alarm, with a request each ", pause), res.Warnings.Has(runcode.OtherClients), want)
		})
	}
}

func TestAHealthCheckOnlyWidensTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		res := runBeside(startBench(t, 1), profileSettings(), time.Second, 1, 8)
		wantWarning(t, res, runcode.OtherClients)
		ours := res.Energy.JPerOutputToken.Estimate
		everyones := res.Servers[0].JPerOutputToken.Estimate
		equal(t, fmt.Sprint(ours, " reaches ", everyones), ours.Low < everyones.Value && everyones.Value < ours.Value, true)
	})
}

func TestOurOwnFailuresAreNoOtherClient(t *testing.T) {
	for _, fault := range []string{"broken-stream=3", "stall=7", "no-usage", "merged-tokens no-usage no-tokenizer"} {
		synctest.Test(t, func(t *testing.T) {
			res := startBench(t, 1, strings.Fields(fault)...).run(t.Context(), profileSettings())
			equal(t, fault+": servers", len(res.Servers), 1)
			equal(t, fault+": an alarm", res.Warnings.Has(runcode.OtherClients), false)
		})
	}
}

// runBalanced has the bench's metrics, but not its exporter's, come from page.
func runBalanced(t *testing.T, page func(read int64) (outputTokens int)) *result.Result {
	b := startBench(t, 1)
	var reads atomic.Int64
	b.front = func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/metrics" || r.URL.RawQuery != "" {
			return false
		}
		fmt.Fprintf(w, "vllm:generation_tokens_total{model_name=\"sim\"} %d\n", page(reads.Add(1)))
		return true
	}
	cfg := b.aim(profileSettings())
	cfg.Measurement.MetricsURLs[0] += "?exporter"
	res, err := Run(t.Context(), cfg, Options{Host: b.host})
	equal(t, "the error", err, nil)
	equal(t, "an alarm", res.Warnings.Has(runcode.OtherClients), false)
	equal(t, "why there is no figure", res.Energy.JPerOutputToken.Reason, "")
	return res
}

func TestABalancerRaisesNoAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inTurn := runBalanced(t, func(read int64) int { return int(read%2) * 1e6 })
		equal(t, "servers in turn", len(inTurn.Servers), 0)

		late := runBalanced(t, func(read int64) int { return int(min(read/12, 1)*(read%2)) * 1e6 })
		equal(t, "servers that begin to take turns", len(late.Servers), 0)

		one := runBalanced(t, func(read int64) int { return int(read) * 100 })
		wantText(t, one.Servers[0].JPerOutputToken.Reason, "load balancer")
	})
}
