//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// timetable is when each request was due, in milliseconds, and its tokens in and out.
func timetable(t *testing.T, tr trial) []string {
	return mapped(requestRows(t, tr.Dir), func(row store.RequestRow) string {
		return fmt.Sprint(math.Round(1000*row.StartS), ":", *row.InputTokens, ">", *row.OutputTokens)
	})
}

func TestATraceIsReplayed(t *testing.T) {
	t.Parallel()
	t.Run("payload", func(t *testing.T) {
		file := fileOf(t, "trace.jsonl", `{"timestamp": 1000, "text": "why so", "output_length": 3, "temperature": 0.5}`, `{"timestamp": 1040}`)
		tr := try(t, "--fixed-schedule True --input-file "+file) // a text has a tag of three words
		shows(t, "[0:5>3 40:550>4] [ 0.5]", timetable(t, tr), slices.Sorted(slices.Values(tr.each("temperature"))))
		wantText(t, fmt.Sprint(tr.Warnings), `keys ["temperature"] are not a trace's own`, "so they have 550 tokens")
		shows(t, "2", tr.exported("sim-openai-chat-fixed_schedule").Get("request_count.avg").Num)
	})
	t.Run("Mooncake", func(t *testing.T) {
		file := " --input-file payload:" + fileOf(t, "trace.jsonl",
			`{"timestamp": 0, "input_length": 1100, "output_length": 5, "hash_ids": [0, 1, 2]}`, `{"timestamp": 3000, "input_length": 600, "output_length": 6, "hash_ids": [0, 3]}`)
		tr := try(t, "--speed 100 --output-tokens-mean-deterministic"+file)
		a, b := strings.Fields(tr.prompts()[0]), strings.Fields(tr.prompts()[1])
		shows(t, "[0:1100>5 30:600>6] true false [true true]", timetable(t, tr), slices.Equal(a[:512], b[:512]), slices.Equal(a[:520], b[:520]), tr.each("ignore_eos"))
		wantWarning(t, try(t, "--repeat-prompts --concurrency 1 --request-count 3"+file).Result, "prompts_repeated", "2 prompts for 3 requests")
	})
	t.Run("Azure", func(t *testing.T) {
		tr := try(t, "--speed 100 --request-count 4 --input-file payload:"+testbench.Data(t, "traces/azure-conversation.csv"))
		shows(t, "[0:374>44 43:396>109 45:879>55 47:91>16]", timetable(t, tr))
	})
}

// turns is each request's session, turn and input tokens, and the shortest pause before a later turn.
func turns(t *testing.T, tr trial) (all []string, shortest float64) {
	ended, shortest := map[int]float64{}, math.Inf(1)
	for _, row := range requestRows(t, tr.Dir) {
		if all = append(all, fmt.Sprint(*row.Session, ".", *row.Turn, ":", *row.InputTokens)); *row.Turn > 1 {
			shortest = min(shortest, row.StartS-ended[*row.Session])
		}
		ended[*row.Session] = *row.EndS
	}
	return all, shortest
}

func TestConversations(t *testing.T) {
	t.Parallel()
	t.Run("made up", func(t *testing.T) {
		tr := try(t, "-m a b --num-sessions 2 --session-turns-mean 3 --session-turn-delay-mean 30 --isl 10 --osl 2 --num-prefix-prompts 1 --prefix-prompt-length 5")
		all, pause := turns(t, tr)
		shows(t, "[1.1:15 1.2:27 1.3:39 2.1:15 2.2:27 2.3:39] true [a a a b b b]", all, pause >= 0.03, tr.each("model"))
		shows(t, "word word 3", strings.TrimSpace(tr.bodies[2].Get("messages.3.content").Str), tr.exported("a_multi-openai-chat-session_concurrency1").Get("sessions.2.request_count.avg").Num)
	})
	t.Run("varied", func(t *testing.T) {
		tr := try(t, "--num-sessions 8 --session-concurrency 8 --session-turns-mean 4 --session-turns-stddev 2 --session-turn-delay-stddev 50 --isl 5 --random-seed 1")
		counts, rows, longest := map[int]int{}, requestRows(t, tr.Dir), 0.0
		for _, row := range rows {
			counts[*row.Session], longest = counts[*row.Session]+1, max(longest, row.StartS)
		}
		shows(t, "8 true true", len(counts), distinct(slices.Collect(maps.Values(counts))) > 2, longest > 0.05)
	})
	t.Run("recorded", func(t *testing.T) {
		file := " --input-file payload:" + fileOf(t, "trace.jsonl",
			`{"session_id": "x", "delay": 2, "input_length": 10, "output_length": 3}`, `{"session_id": "y", "text": "hello"}`, `{"session_id": "x", "text": "and then"}`)
		all, pause := turns(t, try(t, "--session-concurrency 1 --session-delay-ratio 25"+file))
		shows(t, "[1.1:10 1.2:15 2.1:4] true", all, pause >= 0.05)
		wantText(t, fmt.Sprint(try(t, "--concurrency 1"+file).Warnings), "session ids are not used", "delays are not used")
	})
}
