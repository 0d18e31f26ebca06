//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func analyze(t *testing.T, url, flags string) *run {
	t.Helper()
	return start(t, nil, strings.Fields("analyze --json -m m --sensor none --baseline 0 --endpoint-type completions -u "+url+" "+flags)...)
}

// sweptRows is the name, load, input length and entries of each row of the sweep's file.
func (r *run) sweptRows() []string {
	rows := regexp.MustCompile(`(?m)^m_run_config_(\d+(?:,[^,]*){3})`).FindAllStringSubmatch(files(r.t, r.cmd.Dir)["artifacts/analyze_export_genai_perf.csv"], -1)
	return slices.Sorted(slices.Values(mapped(rows, func(row []string) string { return row[1] })))
}

func TestEachSweep(t *testing.T) {
	t.Parallel()
	url := newSpy(t, nil).url
	for flags, want := range map[string]string{
		"--sweep-range 1:4": "[0,1,550,N/A 1,2,550,N/A 2,4,550,N/A]",
		"--sweep-type request_rate --sweep-range 500:900:400 --isl 9":                                            "[0,500,9,N/A 1,900,9,N/A]",
		"--sweep-type request_rate --sweep-list 500.5,9e2,900 --isl 9":                                           "[0,500.5,9,N/A 1,900,9,N/A]",
		"--sweep-type num_dataset_entries --sweep-list 2,3":                                                      "[0,1,550,2 1,1,550,3]",
		"--sweep-type input_sequence_length --sweep-list 10,30 --sweep-type batch_size --sweep-list 1,2 --osl 2": "[0,1,10,N/A 1,1,20,N/A 2,1,30,N/A 3,1,60,N/A]",
	} {
		shows(t, want, analyze(t, url, flags).wait(0).sweptRows())
	}
	repeated := analyze(t, url, "--sweep-list 1 --cycles 2 --random-seed 1 --repeat-prompts").wait(0).study()
	shows(t, "2 true", len(repeated.Runs), slices.ContainsFunc(repeated.Warnings, func(w notice.Notice) bool { return w.Code == "prompts_fixed" }))

	for flags, want := range map[string]string{
		"--concurrency 2": "--concurrency is swept", "--request-rate 2": "--request-rate rules out", "--checkpoint-dir a -o b": "give one", "--input-file none.txt": "does not exist",
		"--sweep-type input_sequence_length --input-file a.txt": "--input-file rules out", "--sweep-type heat": "is unknown", "--sweep-range 8": "MIN:MAX",
	} {
		wantText(t, analyze(t, url, flags).wait(2).stderr.String(), want)
	}
}

func TestAFailedRunLeavesNoExportToBeTakenForItsOwn(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	url := newSpy(t, func(body gjson.Result) bool { return broken.Load() && body.Get("max_tokens").Int() == 3 }).url
	for command, want := range map[string][2]string{"profile": {"4 0", "0 5"}, "analyze --sweep-range 3:3": {"3 0", "0 3"}} {
		artifacts := t.TempDir()
		try := func(fails bool, status int, want string) *run {
			broken.Store(fails)
			r := start(t, nil, strings.Fields(command+" -q --json -m m --sensor none --endpoint-type completions --osl 3 --artifact-dir "+artifacts+" -u "+url)...).wait(status)
			kinds := map[string]int{}
			for name := range files(t, artifacts) {
				kinds[filepath.Ext(name)]++
			}
			shows(t, want, kinds[".json"]+kinds[".csv"], kinds[".stale"])
			return r
		}
		try(false, 0, want[0])
		try(true, 1, want[1])
		mended := try(false, 0, want[0])
		shows(t, fmt.Sprint(command != "profile"), strings.Contains(mended.stderr.String(), "--sweep-range 3:3 runs 2:"))
		for name := range files(t, artifacts) {
			for _, path := range []string{name, filepath.Dir(name)} {
				start(t, nil, "compare", filepath.Join(artifacts, path), artifacts).wait(2).says("made from, such as " + gjson.Get(mended.stdout.String(), "dir").Str + "\n")
			}
		}
	}
}

func TestASweepGoesOnFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	s := newSpy(t, func(body gjson.Result) bool { return !mended.Load() && wordsIn(body.Get("prompt").Str) > 15 })
	flags := "--sweep-type input_sequence_length --sweep-list 10,20,30,40,50 --enable-checkpointing --checkpoint-dir " + t.TempDir()
	broken := analyze(t, s.url, flags).wait(1)
	shows(t, "[0,1,10,N/A]", broken.sweptRows())

	mended.Store(true)
	resumed := analyze(t, s.url, flags).wait(0)
	before, after := broken.study(), resumed.study()
	shows(t, "true true 5", before.Dir == after.Dir, *before.Runs[0].Dir == *after.Runs[0].Dir, len(resumed.sweptRows()))
	stored, err := os.ReadFile(filepath.Join(after.Dir, *after.Runs[0].Dir, "config.json"))
	testbench.Must(t, err)
	shows(t, gjson.GetBytes(stored, "workload.random_seed").Raw, resumed.exported("m-openai-completions-input_sequence_length10").Get("input_config.input.random_seed").Raw)

	sent := s.count()
	shows(t, "5 0", len(analyze(t, s.url, flags).wait(0).sweptRows()), s.count()-sent)
	shows(t, "false", analyze(t, s.url, flags+" --osl 2").wait(0).study().Dir == after.Dir)
}

func TestAConfigFile(t *testing.T) {
	t.Parallel()
	url := newSpy(t, nil).url
	template, err := os.ReadFile(filepath.Join(testbench.Root(), "internal", "compat", "genaiperf", "testdata", "template.yaml"))
	testbench.Must(t, err)
	edited := strings.NewReplacer("type: kserve", "type: chat", "localhost:8001", url, "http://localhost:9400/metrics", "", "streaming: False", "streaming: True", "mean: 550", "mean: 12", "gpt2", "m").Replace(string(template))
	config := func(text, flags string) *run {
		return start(t, nil, strings.Fields("config -f "+fileOf(t, "config.yaml", text)+" --json --sensor none --baseline 0 "+flags)...)
	}
	res := config(edited, "").wait(0).result()
	shows(t, "10 120 true", res.Requests.OK, *res.Requests.InputTokens, res.LatencyMS.TTFT != nil && warning(res, "settings_unused") == "")

	overridden := config(edited, "--override-config -m a b --isl 7 --request-rate 500").wait(0).exported("a_multi-openai-chat-request_rate500")
	shows(t, "7 10", overridden.Get("input_sequence_length.avg").Num, overridden.Get("request_count.avg").Num)

	sweep := strings.Replace(edited, "analyze:", "analyze:\n    concurrency: {start: 2, stop: 4}", 1)
	shows(t, "[0,2,12,N/A 1,4,12,N/A]", config(sweep, "").wait(0).sweptRows())

	for text, want := range map[string]string{
		"model_names: m\nendpoint:\n  tpye: chat":                       "line 3",
		"model_names: m\ninput:\n  synthetic_tokens: {stddev: 2.5}":     "line 3: input.synthetic_tokens.stddev must be a whole number",
		"model_names: m\nendpoint: {type: embeddings, streaming: true}": "config.yaml, line 2: endpoint.streaming cannot",
		"endpoint: {type: chat}":                                        "add model_names",
	} {
		wantText(t, config(text, "-u "+url).wait(2).stderr.String(), want)
	}
}
