//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file checks that no prefix cache is measured in place of the model.

const preamble = "You are a careful assistant who knows the sea. Answer the question below in one short sentence. "

// tideFile has prompts that all begin alike.
func tideFile(t testing.TB, count int) string {
	var lines []string
	for i := range count {
		lines = append(lines, fmt.Sprintf("%sWhy is tide number %d so high?", preamble, i))
	}
	return fileOf(t, "tides.txt", lines...)
}

// texts is every prompt that the spy has been sent, whatever its phase.
func (s *spy) texts() (all []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, body := range s.seen {
		all = append(all, body.Get("prompt").String()+body.Get("messages.0.content").String())
	}
	return all
}

// wantNoRepeats goes by the first 20 letters, which are fewer than any cache's block.
func wantNoRepeats(t testing.TB, texts []string, atLeast int) {
	t.Helper()
	if len(texts) < atLeast {
		t.Fatalf("%d prompts were sent, want %d", len(texts), atLeast)
	}
	seen := map[string]bool{}
	for i, text := range texts {
		opening := fmt.Sprintf("%.20s", text)
		if seen[opening] {
			t.Fatalf("prompt %d of %d begins as an earlier one did: %.60q", i, len(texts), text)
		}
		seen[opening] = true
	}
}

func onServer(url, source string) string {
	return "engine=endpoint endpoint.url=" + url + " task.model=m task.max_input_tokens=64 task.max_output_tokens=2 measurement.sensors=[none] " +
		"task.dataset.n_prompts=4 task.dataset.source=" + source + " "
}

func TestNoRequestBeginsAsAnEarlierOneDid(t *testing.T) {
	t.Parallel()
	file := tideFile(t, 3)
	trace := fileOf(t, "trace.jsonl", `{"text": "Why is the sea salty?"}`, `{"input_length": 600, "hash_ids": [1, 2]}`, `{"input_length": 30}`)
	const counted = " --request-count 6 --warmup-request-count 2 --random-seed 1"
	const traffic = "serving_mode=server server.traffic.concurrency=2 server.traffic.window_requests=8 server.warmup.duration_seconds=0.05"
	for name, send := range map[string]func(t *testing.T, url string) *run{
		"profile of a file": func(t *testing.T, url string) *run {
			return profile(t, nil, url, "--sensor none --input-file "+file+counted)
		},
		"profile with a seed": func(t *testing.T, url string) *run { return profile(t, nil, url, "--sensor none"+counted) },
		"passes over a trace": func(t *testing.T, url string) *run {
			return profile(t, nil, url, "--sensor none --concurrency 1 --input-file payload:"+trace+counted)
		},
		"analyze": func(t *testing.T, url string) *run {
			return analyze(t, url, "--sweep-list 1,2 --cycles 2 --input-file "+file+counted)
		},
		"a server run": func(t *testing.T, url string) *run { return runSettings(t, nil, onServer(url, file)+traffic) },
		"a study of made-up prompts": func(t *testing.T, url string) *run {
			return runSettings(t, nil, onServer(url, "synthetic")+"offline.warmup.n_prompts=1", "--cycles", "2", "--no-gaps")
		},
		"a study of a file": func(t *testing.T, url string) *run {
			return runSettings(t, nil, onServer(url, file)+"offline.warmup.n_prompts=1", "--cycles", "2", "--no-gaps")
		},
		"tune": func(t *testing.T, url string) *run {
			card := "measurement.sensors=[dcgm] measurement.server_metrics_urls=[" + serve(t).url + "/metrics] "
			search := settingsFile(t, onServer(url, file)+card+"sweep.offline.concurrency=[1,2]")
			return start(t, nil, "tune", search, "--cycles", "2", "--no-gaps")
		},
		"record": func(t *testing.T, url string) *run {
			flags := "record chat -m m --endpoint-type chat --sensor cpu-model --baseline 0.2s --batches 3 --max-concurrency 0 --input-file " + file + " -u " + url
			return start(t, nil, strings.Fields(flags)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSpy(t, func(gjson.Result) bool {
				if name == "tune" { // which stops at a run too short to hold any energy
					time.Sleep(50 * time.Millisecond)
				}
				return false
			})
			send(t, s.url).wait(0)
			send(t, s.url).wait(0)
			wantNoRepeats(t, s.texts(), 12)
		})
	}
}

func TestAResultSaysHowToSendItsPromptsAgain(t *testing.T) {
	t.Parallel()
	file := tideFile(t, 3)
	for flags, want := range map[string]string{
		"--input-file " + file:                             journal.Tagged,
		"--isl 30 --synthetic-input-tokens-stddev 9":       journal.Distinct,
		"--num-prefix-prompts 2 --input-file " + file:      journal.Tagged,
		"--isl 30 --num-sessions 3 --session-turns-mean 2": journal.Distinct,
	} {
		flags += " --random-seed 7"
		first, other := try(t, flags), try(t, flags)
		again := try(t, fmt.Sprint(flags, " --prompt-salt ", *first.Setup.PromptSalt))
		shows(t, want, first.Setup.Prompts)
		shows(t, fmt.Sprint(first.prompts()), again.prompts())
		shows(t, fmt.Sprint(mapped(first.prompts(), wordsIn)), mapped(other.prompts(), wordsIn))
		if first.prompts()[0] == other.prompts()[0] {
			t.Errorf("%s: two runs began alike", flags)
		}
	}

	first, again := newSpy(t, nil), newSpy(t, nil)
	salt := runSettings(t, nil, onServer(first.url, file)).wait(0).result().Setup.PromptSalt
	runSettings(t, nil, onServer(again.url, file)+fmt.Sprint("task.dataset.prompt_salt=", *salt)).wait(0)
	shows(t, fmt.Sprint(first.texts()), again.texts())
}

func TestPromptsRepeatExactlyOnRequest(t *testing.T) {
	t.Parallel()
	file := fileOf(t, "two.txt", "Why?", "How?")
	repeated := try(t, "--repeat-prompts --request-count 3 --input-file "+file)
	shows(t, "[Why? How? Why?] repeated", repeated.prompts(), repeated.Setup.Prompts)
	wantWarning(t, repeated.Result, "prompts_repeated", "2 prompts for 3 requests")

	s := newSpy(t, nil)
	runSettings(t, nil, onServer(s.url, file)+"task.dataset.repeat_prompts=true").wait(0)
	shows(t, "[Why? How? Why? How?]", s.texts())

	profile(t, nil, s.url, "--repeat-prompts --prompt-salt 1").wait(2).says("give one")
	profile(t, nil, s.url, "--prompt-salt -1").wait(2).says("--prompt-salt")
}

func TestANewEngineGetsPromptsThatDifferAsTheyAre(t *testing.T) {
	t.Parallel()
	const engine = "engine=sim task.max_input_tokens=null task.max_output_tokens=2 measurement.sensors=[none] offline.warmup.n_prompts=2 "
	const template, words = 8, 81
	for name, c := range map[string]struct {
		settings, prompts string
		tokens            int
	}{
		"each sent once": {"task.dataset.n_prompts=4 task.dataset.source=" + fileOf(t, "p.txt", longPrompts(4)...), journal.Distinct, 4 * (template + words)},
		"too few":        {"task.dataset.n_prompts=4 task.dataset.source=" + fileOf(t, "p.txt", longPrompts(2)...), journal.Tagged, 4 * (template + words + 3)},
		"cut to length":  {"task.dataset.n_prompts=4 task.max_input_tokens=12 task.dataset.source=" + tideFile(t, 4), journal.Tagged, 4 * (template + 12)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			res := runSettings(t, nil, engine+c.settings).wait(0).result()
			shows(t, fmt.Sprint(c.prompts, " 0 ", c.tokens, " 0"), res.Setup.Prompts, *res.Setup.PromptSalt, *res.Requests.InputTokens, *res.Requests.CachedTokens)
		})
	}
}

func TestRunsThatDifferOnlyInTheirSaltAreOneWorkload(t *testing.T) {
	t.Parallel()
	settings := onServer(newSpy(t, nil).url, tideFile(t, 3))
	sameHost := apart(t.TempDir())
	studies := make([]*aggregate.Study, 2)
	for i := range studies {
		studies[i] = runSettings(t, sameHost, settings, "--cycles", "2", "--no-gaps").wait(0).study()
	}
	c := start(t, nil, "compare", "--json", studies[0].Dir, studies[1].Dir).wait(0).comparison()
	shows(t, "2 2 []", c.Pairs[0].A.Runs, c.Pairs[0].B.Runs, c.Pairs[0].Differences)
	shows(t, studies[0].Experiments[0].ID, studies[1].Experiments[0].ID)
}

func TestWarmUpReachesTheMeasuredConcurrency(t *testing.T) {
	t.Parallel()
	res := runSettings(t, nil, "engine=sim measurement.sensors=[none] task.max_output_tokens=32 task.dataset.n_prompts=24 offline.concurrency=12 offline.warmup.n_prompts=5").wait(0).result()
	warmUp := unmeasured(t, res, journal.WarmUp)
	firstEnd := slices.Min(mapped(warmUp, func(r journal.Request) int64 { return int64(*r.End) }))
	together := slices.DeleteFunc(warmUp, func(r journal.Request) bool { return int64(r.Start) > firstEnd })
	shows(t, "12", len(together))
}
