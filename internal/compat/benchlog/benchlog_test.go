package benchlog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// The samples here have the shapes that the tools write. The end-to-end tests read what the real ones wrote.

func read(path, text string) (*Log, error) {
	format, found := Detect([]byte(text))
	if !found {
		return nil, fmt.Errorf("%s is of no known format", path)
	}
	return format.Read(path, iotest.HalfReader(strings.NewReader(text)))
}

// describe writes a log with its times in seconds from zero.
func describe(log *Log, zero float64) string {
	at := func(t *time.Duration) string {
		if t == nil {
			return "-"
		}
		return fmt.Sprintf("%.4g", (*t - seconds(zero)).Round(time.Millisecond).Seconds())
	}
	count := func(n *int) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	var lines []string
	for _, b := range log.Benchmarks {
		lines = append(lines, fmt.Sprintf("%s: %s to %s", b.Name, at(&b.Window.From), at(&b.Window.To)))
		for _, r := range b.Requests {
			outcome := cmp.Or(r.Error, fmt.Sprintf("%s in, %s out by %s", count(r.InputTokens), count(r.OutputTokens), r.TokenSource))
			if r.CutOff {
				outcome = "cut off"
			}
			lines = append(lines, fmt.Sprintf("%s %s %s %s %s: %s", r.Phase, at(&r.Start), at(r.FirstToken), at(r.LastToken), at(r.End), outcome))
		}
	}
	for _, n := range log.Notes {
		lines = append(lines, string(n.Code))
	}
	return strings.Join(lines, "\n")
}

func wantLog(t *testing.T, path, text string, zero float64, want ...string) {
	t.Helper()
	log, err := read(path, text)
	testbench.Must(t, err)
	got := describe(log, zero)
	if got != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

const unix = 1_800_000_000

// aiperfLine is a request that lasts a second. counts alternates the names and the values of its metrics of tokens.
func aiperfLine(phase, name string, start int, rest string, counts ...any) string {
	metrics := []byte(`"time_to_first_token":{"value":250.0,"unit":"ms"},"request_latency":{"value":0.9,"unit":"sec"}`)
	for i := 0; i < len(counts); i += 2 {
		metrics = fmt.Appendf(metrics, `,%q:{"value":%d,"unit":"tokens"}`, counts[i], counts[i+1])
	}
	return fmt.Sprintf(`{"metadata":{"request_start_ns":%d000000000,"request_end_ns":%d000000000,"benchmark_phase":%q,"phase_name":%q},"metrics":{%s}%s}`+"\n",
		unix+start, unix+start+1, phase, name, metrics, rest)
}

func aiperfSample() string {
	const in, out = "input_sequence_length", "output_sequence_length"
	const prompt, completion, reasoning, total = "usage_prompt_tokens", "usage_completion_tokens", "usage_reasoning_tokens", "usage_total_tokens"
	return aiperfLine("warmup", "warmup", 0, "", in, 5, out, 6) +
		aiperfLine("profiling", "high", 9, `,"error":null`, in, 5, out, 6) +
		aiperfLine("profiling", "low", 2, "", in, 5, out, 6, prompt, 15, completion, 40, reasoning, 30, total, 55) +
		aiperfLine("profiling", "low", 1, "", in, 5, out, 6, prompt, 15, completion, 10, reasoning, 30, total, 55) +
		aiperfLine("profiling", "low", 3, `,"error":{"code":503,"message":"a secret prompt"}`)
}

func TestAIPerf(t *testing.T) {
	wantLog(t, "log", aiperfSample(), unix,
		"low: 1 to 4",
		"measured 2 2.25 2.9 3: 15 in, 40 out by usage",
		"measured 1 1.25 1.9 2: 15 in, 40 out by usage", // reasoning that the server counts apart
		"measured 3 3.25 3.9 4: the log gives status 503",
		"high: 9 to 10",
		"measured 9 9.25 9.9 10: 5 in, 6 out by tokenizer",
		"warmup 0 0.25 0.9 1: 5 in, 6 out by tokenizer",
		"tokens_recounted")
}

func TestAIPerfsWindowEndsBeforeWhatItCancelledAndLeftOut(t *testing.T) {
	const timedOut = `{"start_time":"2027-01-15T09:30:00.5","end_time":"2027-01-15T09:30:%s","input_config":{"phases":[{"name":"p","duration":10%s}]}}`
	for _, c := range []struct {
		numbers []int // one starts each second
		summary string
		end     float64 // 0 if it is refused
	}{
		{[]int{0, 1, 2, 3, 4, 5}, "", 6},
		{[]int{0, 2, 3, 4, 5, 6}, "", 6}, // long over
		{[]int{0, 1, 2, 3, 4, 6}, "", 4},
		{[]int{0, 2, 3, 4, 5, 6}, `{"request_count":{"avg":6}}`, 6},
		{[]int{0, 2, 3, 4, 5, 6}, `{"request_count":{"avg":7}}`, 0}, // it was served, and its line is lost
		{[]int{0, 1, 2, 3, 4, 6}, `{"request_count":{"avg":9}}`, 4}, // the file's first lines
		{[]int{0, 1, 2, 3, 4, 5}, fmt.Sprintf(timedOut, "12", ""), 6},
		{[]int{0, 1, 2, 3, 4, 5}, fmt.Sprintf(timedOut, "40.51", ""), 5},
		{[]int{0, 1, 2, 3, 4, 5}, fmt.Sprintf(timedOut, "10.51", `,"grace_period":0`), 5},
		{[]int{0}, fmt.Sprintf(timedOut, "40.51", ""), 0},
	} {
		stem := filepath.Join(t.TempDir(), "profile_export")
		testbench.Must(t, os.WriteFile(stem+"_aiperf.json", []byte(c.summary), 0o600))
		var text strings.Builder
		for i, number := range c.numbers {
			text.WriteString(strings.Replace(aiperfLine("profiling", "p", i, ""), `"metadata":{`, fmt.Sprintf(`"metadata":{"session_num":%d,`, number), 1))
		}
		log, err := read(stem+".jsonl", text.String())
		got := 0.0
		if err == nil {
			got = log.Benchmarks[0].Window.To.Seconds() - unix
		}
		if got != c.end {
			t.Errorf("%v with %s: the window ends at %g (%v), want %g", c.numbers, c.summary, got, err, c.end)
		}
	}
}

func guideRequestAt(start, firstToken, end float64) string {
	return fmt.Sprintf(`{"output":"a NaN \" Infinity","info":{"timings":{"request_start":%f,"first_token_iteration":%f,"last_token_iteration":%f,"request_end":null,"resolve_end":%[3]f}},`+
		`"prompt_tokens":7,"output_tokens":9,"output_metrics":{"total_tokens":9}}`, unix+start, unix+firstToken, unix+end)
}

func guideSample(from, to, made int, successful, incomplete string) string {
	return fmt.Sprintf(`{"metadata":{"guidellm_version":"0.8.1"},"benchmarks":[{"config":{"strategy":{"type_":"constant","rate":2.5}},"metrics":{"a":NaN,"b":[-Infinity,Infinity]},
"requests":{"successful":[%s],"errored":null,"incomplete":[%s],"total":null},
"scheduler_metrics":{"measure_start_time":%d,"measure_end_time":%d,"requests_made":{"successful":%d}}}]}`, successful, incomplete, unix+from, unix+to, made)
}

func TestGuideLLMLeavesOutItsWarmUpAndWhatItCutOff(t *testing.T) {
	two := guideRequestAt(0, 1, 2) + "," + guideRequestAt(2.5, 4, 9)
	const neverSent = `{"info":{"timings":{"request_start":null}}},`
	wantLog(t, "log", guideSample(3, 10, 2, two, neverSent+guideRequestAt(8, 9, 10)), unix,
		"constant@2.50: 3 to 8",
		"warmup 0 1 2 2: 7 in, 9 out by log",
		"measured 2.5 4 9 9: 7 in, 9 out by log",
		"measured 8 9 10 10: cut off",
		"window_before_cut_off")
	for incomplete, want := range map[string]float64{
		guideRequestAt(3, 7, 10): 7,  // it waited in a queue
		guideRequestAt(3, 4, 10): 10, // no earlier end would leave enough
	} {
		log, err := read("log", guideSample(3, 10, 2, two, incomplete))
		testbench.Must(t, err)
		got := log.Benchmarks[0].Window.To.Seconds() - unix
		if got != want {
			t.Errorf("the window ends at %g, want %g", got, want)
		}
	}
}

const vllmSample = `{"date":"20270115-093000","model_id":"m","num_prompts":3,"request_rate":"inf","max_concurrency":2,"p99":NaN,"start_times":[100,101,102],"ttfts":[0.5,0,0.5],` +
	`"itls":[[0.1,0.2],[],[0.1,0.1,0.1]],"input_lens":[4,4,4],"output_lens":[3,0,1],"errors":["","",""],"generated_texts":["a","","b"]}
{"date":"20270115-093100","model_id":"m","num_prompts":1,"request_rate":4.0,"max_concurrency":null,"start_times":[110],"ttfts":[0.5],"itls":[[]],"latencies":[0.75],"input_lens":[4],"output_lens":[1],"errors":[""]}`

func TestVLLMAppended(t *testing.T) {
	wantLog(t, "log", vllmSample, 100,
		"concurrency 2: 0 to 2.8",
		"measured 0 0.5 0.8 0.8: 4 in, 3 out by log",
		"measured 1 - - 1: the log gives an error",
		"measured 2 2.5 2.8 2.8: 4 in, - out by log", // it had nothing to count with
		"rate 4: 10 to 10.75",
		"measured 10 10.5 10.5 10.75: 4 in, 1 out by log")
}

const perfSample = `[{"start_time":105,"end_time":106,"request":"{\"model\":\"m\"}","info":{"input_tokens":4,"output_tokens":6,"output_token_times":[105.5,105.9]},"error":null},
{"start_time":100,"end_time":101,"info":{"input_tokens":4,"response_metrics":{"output_tokens":6,"server_usage":{"prompt_tokens":9,"completion_tokens":8}}},"error":null},
{"start_time":101,"end_time":102,"info":{"input_tokens":0,"response_metrics":null},"error":{"error_msg":"a secret prompt"}}]`

func TestInferencePerfTakesItsStagesFromTheirSummaries(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "x_"+perfLogName)
	summarize := func(stage, count int) {
		name := fmt.Sprintf("x_stage_%d_lifecycle_metrics.json", stage)
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, `{"load_summary":{"count":%d}}`, count), 0o600))
	}
	const first, second, third = "measured 0 - - 1: 9 in, 8 out by usage", "measured 1 - - 2: the log gives an error", "measured 5 5.5 5.9 6: 4 in, 6 out by tokenizer"
	summarize(0, 2)
	summarize(1, 1)
	wantLog(t, path, perfSample, 100, "stage 0: 0 to 2", first, second, "stage 1: 5 to 6", third)
	summarize(1, 7) // of another run
	wantLog(t, path, perfSample, 100, "stage 0: 0 to 6", first, second, third)
}

func TestWhatWouldGiveAWrongFigureIsRefused(t *testing.T) {
	guide := guideSample(0, 2, 1, guideRequestAt(0, 1, 2), "")
	for _, c := range [][2]string{
		{aiperfSample()[:len(aiperfSample())-20], "cut short"},
		{aiperfLine("warmup", "", 0, ""), "no measured requests"},
		{aiperfLine("profiling", "", 0, "", "output_sequence_length", -1), "request 1 has a count"},
		{strings.Replace(aiperfSample(), `"ms"`, `"ticks"`, 1), "request 1 has a start"},
		{aiperfSample() + "]", "not JSON"},
		{`{"request_throughput":{"unit":"requests/sec"}}`, "give profile_export.jsonl"},
		{guide[:len(guide)-2], "cut short"},
		{guideSample(0, 2, 50, guideRequestAt(0, 1, 2), ""), "only a sample, 1 of the 50"},
		{guideSample(5, 9, 1, guideRequestAt(0, 1, 2), ""), "between its warm-up and its cool-down"},
		{guideSample(0, 2, 1, guideRequestAt(1, 0, 2), ""), "in that order"},
		{`{"date":"","model_id":"m","num_prompts":3}`, "--save-detailed"},
		{strings.Replace(vllmSample, "[4,4,4]", "[4,4]", 1), "differ in length"},
		{strings.Replace(vllmSample, "101", "NaN", 1), "start_times"},
		{strings.Replace(vllmSample, "101", "Infinity", 1), "start_times"},
		{perfSample[:len(perfSample)-1], "cut short"},
		{`{"load_summary":{"count":3}}`, "per_request turns on"},
	} {
		_, err := read("log", c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q, for %s", err, c[1], c[0])
		}
	}
}

func TestTablesAreNotMistakenForATool(t *testing.T) {
	for _, text := range []string{
		`{"start_time":1,"end_time":2,"num_prompts":1}`,
		`{"request_start_ns":1,"metadata":{"request_start_ns":1}}`,
		"start_s,end_s,note\n1,2,[{\"start_time\":1,\"end_time\":2}]",
	} {
		format, found := Detect([]byte(text))
		if found {
			t.Errorf("%s is taken for %s's", text, format.tool)
		}
	}
}

// A log is refused by name, or has its times in order and none of its text.
func FuzzLog(f *testing.F) {
	for _, sample := range []string{aiperfSample(), guideSample(0, 2, 1, guideRequestAt(0, 1, 2), guideRequestAt(1.5, 2, 3)), vllmSample, perfSample} {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		log, err := read("log", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "log") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		for _, b := range log.Benchmarks {
			for _, r := range b.Requests {
				first := *cmp.Or(r.FirstToken, &r.Start)
				last := *cmp.Or(r.LastToken, &first)
				inOrder := 0 < r.Start && r.Start <= first && first <= last && last <= *r.End
				if !inOrder || strings.Contains(r.Error, "secret") || r.Phase != journal.Measured && r.Phase != journal.WarmUp {
					t.Fatalf("got %+v", r)
				}
			}
		}
	})
}
