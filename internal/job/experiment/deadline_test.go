package experiment

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

func TestADeadlineEndsTheSendingAndTheWindowHoldsEveryReply(t *testing.T) {
	res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Rate: 2, Deadline: spec.Deadline{Seconds: 2.01, GraceSeconds: 30}}))
	requests := measured(t, res)
	equal(t, "due", fmt.Sprint(dueTimes(requests)), "[0s 500ms 1s 1.5s 2s]")
	equal(t, "output tokens", *res.Requests.OutputTokens, 5*20)
	equal(t, "the window's milliseconds", math.Round(1000**res.Window.Seconds), math.Round(1000*requests[4].End.Seconds()))
}

func TestACountEndsARunBeforeItsDeadline(t *testing.T) {
	res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Concurrency: 1, Requests: 3, Deadline: spec.Deadline{Seconds: 600}}))
	equal(t, "requests", res.Requests.OK, 3)
}

func TestRepliesThatOutlastTheGraceAreCutOff(t *testing.T) {
	cfg := briefSettings(spec.Traffic{Concurrency: 2, Deadline: spec.Deadline{Seconds: 5, GraceSeconds: 0.01}})
	cfg.Workload.OutputTokens.Mean = 190
	res, _ := runVirtually(t, 1, cfg)
	equal(t, "status", res.Status, journal.Complete)
	equal(t, "cut off", res.Requests.CutOff, 2)
	equal(t, "the window's milliseconds", math.Round(1000**res.Window.Seconds), 5010)
	equal(t, "it warns", res.Warnings.Has(runcode.RequestsCutOff), true)
}

func TestADeadlineEndsConversationsBetweenTurns(t *testing.T) {
	cfg := conversationSettings(50, 50)
	cfg.Traffic.Deadline = spec.Deadline{Seconds: 0.6, GraceSeconds: 30}
	res, _ := runVirtually(t, 1, cfg)
	equal(t, "status", res.Status, journal.Complete)
	equal(t, "requests, as the second turn was due after 700 ms", res.Requests.Sent, 1)
}

func TestADeadlineEndsATrace(t *testing.T) {
	cfg := briefSettings(spec.Traffic{Speed: 1, Concurrency: 1, Deadline: spec.Deadline{Seconds: 2, GraceSeconds: 30}})
	cfg.Workload.Trace = true
	cfg.Workload.InputFile = writeFile(t, "trace.jsonl", `{"timestamp": 0}`, `{"timestamp": 1900}`, `{"timestamp": 2100}`)
	res, _ := runVirtually(t, 1, cfg)
	equal(t, "requests", res.Requests.Sent, 2)
}

func TestAWarmUpKeepsItsOwnPaceUntilItsTimeOrItsCount(t *testing.T) {
	const measuredAndProbe = 2
	for count, want := range map[int]int{0: 8, 3: 3, 100: 8} {
		cfg := briefSettings(spec.Traffic{Concurrency: 1, Requests: 1, WarmupRequests: count})
		cfg.Warmup = spec.Warmup{Deadline: spec.Deadline{Seconds: 1.9, GraceSeconds: 30}, Pace: &spec.Traffic{Rate: 4}}
		_, truth := runVirtually(t, 1, cfg)
		equal(t, fmt.Sprint("warm-up requests, with a count of ", count), truth.Requests-measuredAndProbe, want)
	}
}

func TestOnlyAPartOfATraceIsSent(t *testing.T) {
	cfg := briefSettings(spec.Traffic{Speed: 1, Concurrency: 1})
	cfg.Workload.Trace = true
	cfg.Workload.TracePart = workload.TracePart{FromMS: new(2000.0), ToMS: new(2500.0)}
	cfg.Workload.InputFile = writeFile(t, "trace.jsonl", `{"timestamp": 1999}`, `{"timestamp": 2000}`, `{"timestamp": 2500}`, `{"timestamp": 2501}`)
	res, _ := runVirtually(t, 1, cfg)
	equal(t, "due", fmt.Sprint(dueTimes(measured(t, res))), "[0s 500ms]")
}

// turnsSent is each request's conversation, its turn, and when it was due.
func turnsSent(t *testing.T, cfg spec.Experiment) string {
	t.Helper()
	res, _ := runVirtually(t, 1, cfg)
	equal(t, "status", res.Status, journal.Complete)
	equal(t, "it warns that the rate was not kept", res.Warnings.Has(runcode.RateUnreached), cfg.Traffic.Cap > 0)
	requests := measured(t, res)
	var turns []string
	for i, due := range dueTimes(requests) {
		turns = append(turns, fmt.Sprintf("%d.%d@%s", requests[i].Session, requests[i].Turn, due))
	}
	return strings.Join(turns, " ")
}

// A reply and the pause after it take between one arrival and two.
func TestAnArrivalGoesToATurnThatIsReadyOrElseBeginsAConversation(t *testing.T) {
	for _, c := range []struct {
		traffic spec.Traffic
		want    string
	}{
		{spec.Traffic{Rate: 2}, "1.1@0s 2.1@500ms 1.2@1s 2.2@1.5s 3.1@2s 3.2@3s"},
		{spec.Traffic{Rate: 2, Cap: 1}, "1.1@0s 1.2@1s 2.1@1.5s 2.2@2.5s 3.1@3s 3.2@4s"},
		{spec.Traffic{Rate: 2, Requests: 3}, "1.1@0s 2.1@500ms 1.2@1s"},
	} {
		cfg := conversationSettings(3, 2)
		cfg.Traffic = c.traffic
		equal(t, fmt.Sprintf("the turns at %+v", c.traffic), turnsSent(t, cfg), c.want)
	}
}

func TestACountEndsConversationsInTheMiddle(t *testing.T) {
	cfg := conversationSettings(9, 3)
	cfg.Traffic = spec.Traffic{Concurrency: 2, Requests: 5}
	equal(t, "requests", strings.Count(turnsSent(t, cfg), "@"), 5)
}
