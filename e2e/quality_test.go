//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// quiz has four questions, and the simulator's reply is right for the first three.
const quiz = "question,answer\nRepeat the first,tok\nRepeat the second,tok\nRepeat the third,tok\nRepeat the fourth,other\n"

const quizTask = `engine: sim
serving_mode: offline
sampling_preset: deterministic
task: {max_output_tokens: 4, dataset: {source: quiz.csv, n_prompts: 4}}
measurement: {baseline: {enabled: false}}
offline: {warmup: {enabled: false}}
`

func quizLab(t *testing.T, more string) *lab {
	l := newLab(t, quizTask+more, ownPath()...)
	l.put("quiz.csv", quiz)
	return l
}

// put writes a file beside the study's.
func (l *lab) put(name, text string) {
	testbench.Must(l.t, os.WriteFile(filepath.Join(filepath.Dir(l.file), name), []byte(text), 0o600))
}

func experimentRows(t *testing.T, dir string) (rows []gjson.Result) {
	for line := range strings.Lines(start(t, nil, "export", dir, "experiments", "--format", "jsonl").wait(0).stdout.String()) {
		rows = append(rows, gjson.Parse(line))
	}
	return rows
}

func TestAStudyOutlivesItsScorerAndIsScoredOnAResume(t *testing.T) {
	t.Parallel()
	l := quizLab(t, `study_execution: {n_cycles: 1}
sweep: {task.dataset.order: [interleaved, shuffled]}
quality:
  accuracy: contains
  reference: {task.dataset.order: shuffled}
  command: sh score.sh
  at_least: {style: 3}
`)
	l.put("score.sh", "echo no judge >&2; exit 9")
	l.env = append(l.env, "TMPDIR="+t.TempDir()) // a failed trial leaves its logs there
	l.run("--trial").wait(1).says("failed their trial").says("exit status 9")
	failed := l.run().wait(1).says("no judge").says("no measurement is lost")
	wantEqual(t, statuses(failed.study()), "cc")
	wantEqual(t, failed.study().Warnings.Has(runcode.ScoringFailed), true)
	before := l.complete()

	l.put("score.sh", `echo '{"style": 2}'`)
	scored := l.run("--resume").wait(0).study()
	for dir, now := range l.complete() {
		wantEqual(t, now["result.json"], before[dir]["result.json"])
		for name, text := range now {
			wantEqual(t, strings.Contains(text, "Repeat the"), name == "replies.jsonl")
			wantNoText(t, text, "score.sh")
		}
	}
	wantEqual(t, scored.Experiments[1].Summary.Scoring.IsReference, true)
	for _, row := range experimentRows(t, l.dir()) {
		wantEqual(t, row.Get("[accuracy,agreement,score_style,rank_reason]").Raw, `[0.75,1,2,"its score_style of 2 is under the limit of 3"]`)
	}

	start(t, nil, "check", l.dir(), "--fail-below", "score_style=3").wait(3)
	start(t, nil, "report", l.dir()).wait(0)
	page := files(t, l.dir())["report.html"]
	wantEqual(t, strings.Contains(page, "Energy against style"), true)
	wantNoText(t, page, "Repeat the")
}

func TestARerunNamesChangedAnswersAndRunsTheUsersOwnScorer(t *testing.T) {
	t.Parallel()
	const scoring = "quality: {accuracy: contains, command: sh score.sh}\n"
	l := quizLab(t, scoring+"study_execution: {n_cycles: 1}\nsweep: {task.dataset.n_prompts: [3, 4]}\n")
	l.put("score.sh", `echo '{"style": 2}'`)
	l.run().wait(0)
	testbench.Must(t, os.WriteFile(filepath.Join(l.dir(), "score.sh"), []byte(`echo '{"style": 9}'`), 0o600))

	l.put("quiz.csv", strings.Replace(quiz, "other", "tok", 1))
	l.put("own.yaml", scoring)
	own := filepath.Join(filepath.Dir(l.file), "own.yaml")
	again := start(t, l.env, "run", l.dir(), "--with", own, "--json").wait(0).study()
	wantEqual(t, again.Warnings.Has(runcode.RerunPrompts), true)
	wantEqual(t, experimentRows(t, again.Dir)[0].Get("score_style").Raw, "2")
}

func TestAScoreGatesAComparison(t *testing.T) {
	t.Parallel()
	ask := func(answers, flags string) string {
		rows := []string{"question,answer"}
		for i, answer := range strings.Fields(answers) {
			rows = append(rows, strings.Repeat("Why ", i+1)+","+answer)
		}
		const briefly = "-m sim --endpoint-type chat --streaming --osl 2 --baseline 0 --request-count 20 --concurrency 20 --repeat-prompts --extra-inputs temperature:0 "
		server := serve(t)
		return profile(t, nil, server.url, briefly+server.metrics+" "+flags, "--input-file", fileOf(t, "q.csv", strings.Join(rows, "\n"))).wait(0).result().Dir
	}
	good := ask(strings.Repeat("tok ", 20), "--accuracy contains")
	bad := ask(strings.Repeat("tok no ", 10), "--keep-replies")
	start(t, nil, "compare", good, bad, "--fail-below", "accuracy=-20%").wait(2).says("not scored for accuracy")
	res := start(t, nil, "score", bad, "--accuracy", "contains", "--reference", good, "--json").wait(0).result()
	wantEqual(t, res.Quality.Score(result.Accuracy).Estimate.Value, 0.5)
	wantEqual(t, res.Quality.Score(result.Agreement).Estimate.Value, 1)
	start(t, nil, "compare", good, bad, "--fail-below", "accuracy=-20%").wait(3)
	start(t, nil, "compare", bad, good, "--fail-below", "accuracy=-20%").wait(0)

	unkept := ask("tok", "")
	start(t, nil, "score", unkept, "--accuracy", "exact").wait(2).says("quality.keep_replies")
}

func TestOnlyRepeatsOfAQuestionGetTags(t *testing.T) {
	t.Parallel()
	chats := regexp.MustCompile(`(Repeat.*),(.*)`).ReplaceAllString(strings.TrimPrefix(quiz, "question,answer\n"), `{"messages":[{"role":"user","content":"$1"}],"answer":"$2"}`)
	for _, source := range []string{"source: quiz.csv", "input_file: chats.jsonl"} {
		l := quizLab(t, "")
		l.put("chats.jsonl", chats)
		l.write(strings.Replace(quizTask, "source: quiz.csv", source, 1) + "quality: {accuracy: contains}\n")
		res := l.run("-n", "6").wait(0).result()
		replies, err := quality.ReadReplies(res.Dir)
		testbench.Must(t, err)
		wantEqual(t, len(replies), 6)
		for i, r := range replies {
			sent := r.Prompt
			if r.Messages != nil {
				sent = gjson.GetBytes(r.Messages[0], "content").Str
			}
			wantEqual(t, r.Row, i%4+1)
			wantEqual(t, r.Tagged, i >= 4)
			wantEqual(t, strings.HasPrefix(sent, "Repeat the"), i < 4)
		}
		wantEqual(t, res.Quality.Score(result.Accuracy).Estimate.Value, 0.75)
		wantEqual(t, res.Quality.Questions[result.Accuracy], 4)
	}
}

func TestWhatCannotBeScoredIsRefusedBeforeTheRun(t *testing.T) {
	t.Parallel()
	const sweep = "sweep: {offline.concurrency: [1, 2]}\n"
	for more, want := range map[string]string{
		"quality: {accuracy: number}":                                "the answer of prompt 1 has no number",
		"quality: {at_least: {accuracy: 0.8}}":                       "limits accuracy, which is not scored; set quality.accuracy",
		"quality: {accuracy: exact, at_least: {correctness: 0.8}}":   `limits "correctness", which is no score`,
		"quality: {accuracy: exact, at_least: {accuracy: 80}}":       "one from 0 to 1",
		"quality: {accuracy: exact, keep_replies: false}":            "a score needs the replies",
		"quality: {accuracy: exact}\nsim: {sampling_params: {n: 2}}": "only if each request has one",
		sweep + "quality: {reference: {offline.concurrency: 3}}":     "no cell has the settings of quality.reference",
		sweep + "quality: {accuracy: number}":                        "the answer of prompt 1 has no number",
	} {
		l := quizLab(t, more)
		l.run().wait(2).says(want)
		wantEqual(t, len(l.complete()), 0)
	}
	quizLab(t, sweep+"quality: {reference: {offline.concurrency: 2}}").tune().wait(2).says("a search needs its reference first")
}
