package experiment

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// fileSettings sends prompts from a file, so that no probe comes before them.
func fileSettings(t *testing.T, traffic spec.Traffic) spec.Experiment {
	cfg := briefSettings(traffic)
	cfg.Workload.InputFile = writeFile(t, "prompts.jsonl", `{"text": "why so"}`, `{"text": "and then"}`)
	return cfg
}

func generates(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/completions") }

func TestFailedRequestsAreCountedAndNeverRetried(t *testing.T) {
	for fault, reason := range map[string]string{
		"error-status":  "500 Internal Server Error (simulated failure)",
		"error-event":   "simulated failure",
		"broken-stream": "broke off",
		"short-stream":  "ended before the reply was finished",
		"stall":         "2s",
	} {
		for _, api := range []string{"chat", "ollama"} {
			t.Run(fault+" "+api, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					b := startBench(t, 1, fault+"=5")
					cfg := fileSettings(t, spec.Traffic{Concurrency: 2, Requests: 10})
					cfg.Endpoint.Type = api
					res := b.run(t.Context(), cfg)
					equal(t, "status", res.Status, journal.Complete)
					equal(t, "failed", res.Requests.Failed, 2)
					equal(t, "latencies", res.LatencyMS.Request.Count, 8)
					equal(t, "output tokens", *res.Requests.OutputTokens, 8*20)
					equal(t, "requests at the server", b.truth(res).Requests, 10)
					wantText(t, res.Requests.Errors[0].Message, reason)
					wantWarning(t, res, runcode.RequestsFailed)
				})
			})
		}
	}
}

func TestAHopelessRunStopsEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		res := startBench(t, 1, "error-status").run(t.Context(), fileSettings(t, spec.Traffic{Rate: 1, Requests: 100_000}))
		equal(t, "status", res.Status, journal.Failed)
		equal(t, "sent", res.Requests.Sent, 20)
		wantText(t, res.Error, "the rest were not sent: the server answered 500")
	})
}

func TestAClosedLoopSlowsDownWhileItsServerIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		res := startBench(t, 1, "error-status@1s").run(t.Context(), fileSettings(t, spec.Traffic{Concurrency: 1, WindowSeconds: 10}))
		if failed := res.Requests.Failed; failed < 100 || failed > 125 {
			t.Errorf("%d requests failed in some 9 s; want 20, and then 10 a second", failed)
		}
	})
}

func TestAFailedTurnEndsItsConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The first request is the probe, so each conversation's second turn fails.
		b := startBench(t, 1)
		var seen atomic.Int64
		b.front = func(w http.ResponseWriter, r *http.Request) bool {
			if !generates(r) {
				return false
			}
			n := seen.Add(1)
			if n == 1 || n%2 == 0 {
				return false
			}
			w.WriteHeader(http.StatusInternalServerError)
			return true
		}
		res := b.run(t.Context(), conversationSettings(2, 4))
		equal(t, "succeeded", res.Requests.OK, 2)
		equal(t, "failed", res.Requests.Failed, 2)
		wantWarning(t, res, runcode.TurnsDropped)
	})
}

func TestAnInterruptCutsOffThoseInFlightAndKeepsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		res := startBench(t, 1).run(ctx, fileSettings(t, spec.Traffic{Concurrency: 4, Requests: 100_000}))
		equal(t, "status", res.Status, journal.Interrupted)
		equal(t, "failed, all of them cut off", res.Requests.Failed, res.Requests.CutOff)
		equal(t, "some succeeded", res.Requests.OK > 8, true)
		wantWarning(t, res, runcode.RequestsCutOff)
	})
}

func TestAServerThatHangsFailsTheRunAtItsTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := fileSettings(t, spec.Traffic{Concurrency: 1, Requests: 5})
		cfg.Endpoint.StallTimeoutSeconds = 600
		cfg.Limits.ExperimentSeconds = 3
		res := startBench(t, 1, "stall").run(t.Context(), cfg)
		equal(t, "status", res.Status, journal.Failed)
		wantText(t, res.Error, "not over within 3 s")
	})
}

// answerAs has the server name those models in turn, in replies of 5 tokens in and 7 out.
func (b *bench) answerAs(models ...string) {
	var seen atomic.Int64
	b.front = func(w http.ResponseWriter, r *http.Request) bool {
		if !generates(r) {
			return false
		}
		b.Batcher.Generate(r.Context(), 5, 70, func(int) bool { return true })
		model := models[int(seen.Add(1))%len(models)]
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"model":%q,"choices":[{"message":{"content":"a"},"finish_reason":"length"}],"usage":{"prompt_tokens":5,"completion_tokens":7}}`, model)
		return true
	}
}

func TestRepliesFromSeveralModelsAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := startBench(t, 1)
		b.answerAs("small", "large")
		res := b.run(t.Context(), fileSettings(t, spec.Traffic{Concurrency: 1, Requests: 4}))
		equal(t, "replied", res.Setup.RepliedModels["sim"], "large and small")
		wantWarning(t, res, runcode.ModelVaried)
	})
}
