package quality

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// replies has one for each word, to questions whose answer is yes. The word ! is a failed request.
func replies(words string) (all []Reply) {
	for i, word := range strings.Fields(words) {
		r := Reply{Row: i + 1, Question: fmt.Sprint("q", i), Asked: fmt.Sprint("a", i), Answers: []string{"yes"}, Text: word}
		if word == "!" {
			r.Text = "yes"
			r.Error = "the stream broke off"
		}
		all = append(all, r)
	}
	return all
}

func changed(all []Reply, change func(*Reply)) []Reply {
	all = slices.Clone(all)
	for i := range all {
		change(&all[i])
	}
	return all
}

func behindTags(r *Reply) {
	r.Tagged = true
	r.Asked += " tagged"
}

func kept(t *testing.T, all []Reply) (dir string) {
	dir = t.TempDir()
	var k Keeper
	for id, r := range all {
		r.ID = id
		k.Add(r)
	}
	_, err := k.Store(dir)
	testbench.Must(t, err)
	return dir
}

// scored scores a run that took 6 J for each request that it served.
func scored(t *testing.T, s Scorer, all []Reply) *result.Quality {
	res := &result.Result{Energy: figures.Energy{JPerRequest: figures.Known(energy.Exactly(6))}}
	testbench.Must(t, s.Score(t.Context(), kept(t, all), res))
	return res.Quality
}

func wantNull(t *testing.T, got figures.Figure, reason string) {
	t.Helper()
	if got.Estimate != nil || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %+v %q, want null with %q", got.Estimate, got.Reason, reason)
	}
}

func TestAFailedRequestIsWrongAndARepeatIsNoEvidence(t *testing.T) {
	byRule := Scorer{Settings: Settings{Rule: Exact}}
	once := replies("yes no ! yes")
	for _, all := range [][]Reply{once, slices.Repeat(once, 50)} {
		q := scored(t, byRule, all)
		wantEstimate(t, q.Score(result.Accuracy), 0.5, 0.1500, 0.8500)
		// Three were served for 18 J, and two of them were right.
		wantEstimate(t, q.Score(result.JPerCorrectAnswer), 9, 6/0.93851, 6/0.20766)
	}
	wantNull(t, scored(t, byRule, replies("no !")).Score(result.JPerCorrectAnswer), "no answer was correct")
}

func TestARepeatBehindATagCountsOnlyIfItFails(t *testing.T) {
	all := slices.Concat(replies("yes yes"), changed(replies("no !"), behindTags))
	got := scored(t, Scorer{Settings: Settings{Rule: Exact}}, all).Score(result.Accuracy).Estimate.Value
	if got != 0.75 {
		t.Errorf("got %g", got)
	}
}

func TestReasoningIsNotScored(t *testing.T) {
	all := replies("<think>yes</think>no <think>yes yes</think>yes")
	got := scored(t, Scorer{Settings: Settings{Rule: Contains}}, all).Score(result.Accuracy).Estimate.Value
	if got != 1.0/3 {
		t.Errorf("got %g", got)
	}
}

func TestAgreementIsByPromptOrElseNull(t *testing.T) {
	reference := replies("a b c d !")
	against := func(reference, all []Reply) figures.Figure {
		return scored(t, Scorer{Against: ReadReference(kept(t, reference))}, all).Score(result.Agreement)
	}
	backwards := replies("a b x ! e")
	slices.Reverse(backwards)
	wantEstimate(t, against(reference, backwards), 0.5, 0.1500, 0.8500)

	sampled := changed(reference, func(r *Reply) { r.Sampled = true })
	wantNull(t, against(reference, sampled), "sampling_preset: deterministic")
	wantNull(t, against(sampled, reference), "the reference's replies were sampled")
	wantNull(t, against(reference, changed(reference, behindTags)), "task.dataset.prompt_salt")
	oneCut := slices.Clone(reference)
	oneCut[1].Asked = "cut"
	wantNull(t, against(reference, oneCut), "task.max_input_tokens")
	wantNull(t, against(reference, []Reply{{Question: "other", Asked: "other"}}), "no prompt in common")
}

func byCommand(t *testing.T, command string) Scorer {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	return Scorer{Settings: Settings{Command: command, Folder: t.TempDir(), TimeoutSeconds: 60}}
}

func TestACommandScoresEachReplyOrTheRun(t *testing.T) {
	s := byCommand(t, `cat > seen; echo '{"id":1,"Fine":false,"size":-4} {"id":0,"fine":true,"size":-2}'; echo '{"bleu":31.5}'`)
	q := scored(t, s, replies("$(yes) !"))
	wantEstimate(t, q.Score("score_fine"), 0.5, 0.0945, 0.9055)
	wantEstimate(t, q.Score("score_size"), -3, -3-12.7062, -3+12.7062)
	wantEstimate(t, q.Score("score_bleu"), 31.5, 31.5, 31.5)
	seen, err := os.ReadFile(filepath.Join(s.Folder, "seen"))
	testbench.Must(t, err)
	got, err := parseReplies(bytes.NewReader(seen))
	testbench.Must(t, err)
	if len(got) != 2 || got[0].Text != "$(yes)" || !got[1].failed() {
		t.Errorf("it was given %s", seen)
	}
}

func TestAFailedCommandSaysWhyAndLosesNoOtherScore(t *testing.T) {
	for command, want := range map[string]string{
		`exit 7`:                                 "exit status 7",
		`true`:                                   "printed no score",
		`echo Loading`:                           "other than a JSON object as its item 1",
		`echo '{"a":NaN}'`:                       "no NaN",
		`echo '{"a":1}}'`:                        "other than a JSON object as its item 2",
		`echo '{"a":"0.5"}'`:                     "a value of a that is no number",
		`echo '{"=cmd":1}'`:                      "a name that no score can have",
		`echo '{"a_low":1}'`:                     "a name that no score can have",
		`echo '{"id":0.5,"a":1}'`:                "no whole number",
		`echo '{"id":0,"a":1}'`:                  "gave no a for the id 1",
		`echo '{"a":1} {"a":0}'`:                 "a a second time",
		`printf '{"id":%s,"a":1}' 0 1 2`:         "an id that no reply has",
		`echo '{"a":1}'; trap '' TERM; sleep 99`: "did not end within",
	} {
		s := byCommand(t, command)
		s.Rule = Exact
		if strings.Contains(command, "sleep") {
			s.TimeoutSeconds = 0.05
		}
		q := scored(t, s, replies("yes no"))
		wantNull(t, q.Score("score_a"), want)
		wantEstimate(t, q.Score(result.Accuracy), 0.5, 0.0945, 0.9055)
	}
}

func TestACommandRunsAgainOnlyIfItFailedOrChanged(t *testing.T) {
	s := byCommand(t, `printf . >> calls; cat scores`)
	dir := kept(t, replies("yes"))
	res := &result.Result{}
	wantCalls := func(want string) {
		t.Helper()
		testbench.Must(t, s.Score(t.Context(), dir, res))
		calls, _ := os.ReadFile(filepath.Join(s.Folder, "calls"))
		if string(calls) != want {
			t.Errorf("the calls are %q, want %q", calls, want)
		}
	}
	wantCalls(".")
	testbench.Must(t, os.WriteFile(filepath.Join(s.Folder, "scores"), []byte("\uFEFF{\"a\": 1}\r\n"), 0o600))
	wantCalls("..")
	wantCalls("..")
	s.Command += " | tr a b"
	wantCalls("...")
	if !slices.Equal(result.ScoreNames(res.Quality.Scores), []string{"score_b"}) {
		t.Errorf("the scores are %v", res.Quality.Scores)
	}
}

func FuzzWhatAScorerPrints(f *testing.F) {
	f.Add([]byte(`{"id":0,"a":1} {"id":1,"a":true} {"b":2}`))
	f.Fuzz(func(t *testing.T, printed []byte) {
		own, err := parseOwnScores(printed)
		if err != nil {
			return
		}
		scores, _, _ := own.sumUp([]Reply{{ID: 0, Question: "a"}, {ID: 1, Question: "b"}})
		for name, score := range scores {
			e := score.Estimate
			if !result.IsOwnScore(name) || !(e.Low <= e.Value && e.Value <= e.High) {
				t.Errorf("%s is %+v", name, e)
			}
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"format":"wattmark.replies/1","row":1,"answers":["7"],"reply":"7"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		all, err := parseReplies(bytes.NewReader(text))
		if err != nil {
			return
		}
		marks, _, err := accuracy(Contains, asWritten(all))
		if err == nil && !areShares(marks.values()) {
			t.Errorf("the marks are %v", marks)
		}
	})
}
