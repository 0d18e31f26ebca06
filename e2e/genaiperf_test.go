//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Only the addresses differ from the command that GenAI-Perf's users know.
func TestGenAIPerfsOwnCommand(t *testing.T) {
	t.Parallel()
	for _, hosts := range [][]string{{"one"}, {"one", "other"}} {
		t.Run(strings.Join(hosts, " and "), func(t *testing.T) {
			t.Parallel()
			urls := strings.Join(mapped(hosts, func(host string) string {
				n := newNode(host, 1)
				n.values = map[string]float64{"DCGM_FI_DEV_FB_USED": 1000, "DCGM_FI_PROF_SM_ACTIVE": 0.5}
				return n.serve(t) + "/metrics"
			}), "")
			s := newSpy(t, func(gjson.Result) bool {
				time.Sleep(meter.StateInterval / 2) // so that the window holds some telemetry
				return false
			})
			r := start(t, nil, strings.Fields("profile -m gpt2 --endpoint-type chat --server-metrics-urls"+urls+" --verbose -u "+s.url)...).wait(0)
			wantText(t, r.stdout.String(), "\nPower ", "\nMemory ", "\nUtilization ", "GPU 0 on "+hosts[len(hosts)-1], "10 requests succeeded")
			wantText(t, r.stderr.String(), "exports: artifacts/gpt2-openai-chat-concurrency1")
			e := r.exported("gpt2-openai-chat-concurrency1")
			shows(t, fmt.Sprint("10 550 1.048576 50 ", len(hosts)), e.Get("request_count.avg").Num, e.Get("input_sequence_length.p50").Num,
				float32(e.Get("telemetry_stats.gpu_memory_used.0.avg").Num), e.Get("telemetry_stats.sm_utilization.0.avg").Num, len(e.Get("wattmark.gpus").Map()))
			wantText(t, files(t, r.cmd.Dir)["artifacts/gpt2-openai-chat-concurrency1/profile_export_genai_perf.csv"], "Request Count (count),10.00", "GPU Memory Used (GB),0,1.05")
		})
	}
}

func TestEachEndpointType(t *testing.T) {
	t.Parallel()
	web := newSpy(t, nil).url
	const text = " --streaming --osl 5"
	for flags, want := range map[string]string{ // the input and output tokens of two requests
		"chat" + text: "40 10", "completions" + text: "40 10", "ollama" + text: "40 10", "huggingface_generate" + text: "40 10",
		"completions -b 3 --osl 5": "120 30", "embeddings -b 3": "120 0", "rankings -b 2 --extra-inputs rankings:tei": "160 0", "rankings": "null 0",
		"multimodal --image-width-mean 8 --image-height-mean 8" + text: "240 10", "vision --audio-length-mean 0.1" + text: "240 10",
		"nvclip --image-width-mean 8 --image-height-mean 8": "240 0", "image_retrieval": "null 0",
		"generate -m vllm" + text: "40 10", "generate -m ensemble --osl 5": "40 10",
	} {
		checkEndpoint(t, web, flags, want)
	}
}

func checkEndpoint(t *testing.T, url, flags, want string) {
	t.Helper()
	r := profile(t, nil, url, "--sensor none --isl 20 --request-count 2 --endpoint-type "+flags).wait(0)
	res, counts := r.result(), gjson.Get(r.stdout.String(), "requests")
	streamed := strings.Contains(flags, "--streaming")
	if got := counts.Get("input_tokens").Raw + " " + counts.Get("output_tokens").Raw; got != want || res.Requests.OK != 2 || (res.LatencyMS.TTFT != nil) != streamed ||
		warning(res, "input_length")+warning(res, "output_length") != "" {
		t.Errorf("%s: got tokens %s, want %s; %d succeeded; %v", flags, got, want, res.Requests.OK, res.Warnings)
	}
}

func TestEachFlagHasItsEffect(t *testing.T) {
	t.Parallel()
	lengths := func(tr trial) []int { return mapped(tr.prompts(), wordsIn) }
	starts := func(t *testing.T, tr trial) []float64 {
		return mapped(requestRows(t, tr.Dir), func(row store.RequestRow) float64 { return math.Round(1000 * row.StartS) })
	}
	for flags, check := range map[string]func(*testing.T, trial){
		"-m a b c --num-requests 4": func(t *testing.T, tr trial) {
			models := mapped(requestRows(t, tr.Dir), func(row store.RequestRow) string { return *row.Model })
			shows(t, "[a b c a] [a b c a] 4", tr.each("model"), models, tr.exported("a_multi-openai-chat-concurrency1").Get("request_count.avg").Num)
		},
		"-m a --model b --model-selection-strategy random --random-seed 1 --request-count 40": func(t *testing.T, tr trial) {
			wantText(t, strings.Join(tr.each("model"), ""), "aa", "bb")
		},
		`--endpoint-type ollama --endpoint api/chat -H X-Team:red --header X-Tier:2 --extra-inputs keep_alive:5 --extra-inputs {"temperature":0.5}`: func(t *testing.T, tr trial) {
			shows(t, "/api/chat red 2 5 0.5", tr.last.URL.Path, tr.last.Header.Get("X-Team"), tr.last.Header.Get("X-Tier"), tr.bodies[0].Get("keep_alive").Raw, tr.bodies[0].Get("options.temperature").Raw)
		},
		"--request-rate 50 --request-count 3": func(t *testing.T, tr trial) { shows(t, "[0 20 40]", starts(t, tr)) },
		"--concurrency 8":                     func(t *testing.T, tr trial) { shows(t, "16", tr.Requests.OK) },
		"--num-warmup-requests 3": func(t *testing.T, tr trial) {
			shows(t, "3 10", len(unmeasured(t, tr.Result, journal.WarmUp)), tr.Requests.OK)
		},
		"--synthetic-input-tokens-mean 30 --output-tokens-mean 7 --output-tokens-mean-deterministic --request-count 2": func(t *testing.T, tr trial) {
			shows(t, "[30 30] [7 7] [true true] 2", lengths(tr), tr.each("max_tokens"), tr.each("ignore_eos"), distinct(tr.prompts()))
		},
		"--isl 99 --synthetic-input-tokens-stddev 20 --osl 50 --output-tokens-stddev 10 --random-seed 1 --prompt-salt 1": func(t *testing.T, tr trial) {
			shows(t, "true true true", distinct(lengths(tr)) > 5, distinct(tr.each("max_tokens")) > 5, *tr.Requests.InputTokens == *tr.Requests.AskedInputTokens)
			shows(t, "true false", slices.Equal(tr.prompts(), try(t, "--isl 99 --synthetic-input-tokens-stddev 20 --osl 50 --output-tokens-stddev 10 --random-seed 1 --prompt-salt 1").prompts()), slices.Equal(try(t, "").prompts(), try(t, "").prompts()))
		},
		"--num-prompts 3": func(t *testing.T, tr trial) { shows(t, "3", distinct(tr.prompts())) },
		"--num-prefix-prompts 2 --prefix-prompt-length 15 --isl 10 --request-count 40": func(t *testing.T, tr trial) {
			prefixes := mapped(tr.prompts(), func(p string) string { return fmt.Sprint(strings.Fields(p)[:15]) })
			shows(t, "2 40 1000", distinct(prefixes), distinct(tr.prompts()), *tr.Requests.InputTokens)
		},
		"--endpoint-type embeddings --batch-size 3 --request-count 2": func(t *testing.T, tr trial) { shows(t, "[3 3]", tr.each("input.#")) },
		"--endpoint-type image_retrieval --batch-size-image 2 --image-format jpeg --image-width-mean 30 --image-height-mean 20": func(t *testing.T, tr trial) {
			shows(t, "2 jpeg 30 20", append([]any{tr.bodies[0].Get("input.#")}, picture(t, tr.bodies[0].Get("input.1.url").Str)...)...)
		},
		"--endpoint-type image_retrieval --image-width-mean 30 --image-width-stddev 9 --image-height-mean 30 --image-height-stddev 9 --random-seed 1": func(t *testing.T, tr trial) {
			side := func(i int) []any {
				return mapped(tr.each("input.0.url"), func(url string) any { return picture(t, url)[i] })
			}
			shows(t, "true true", distinct(side(1)) > 3, distinct(side(2)) > 3)
		},
		"--endpoint-type multimodal --batch-size-audio 2 --audio-length-mean 0.2 --audio-length-stddev 0.05 --audio-format wav --audio-depths 8 32 --audio-sample-rates 8 44.1 --audio-num-channels 2 --random-seed 1": func(t *testing.T, tr trial) {
			kinds, sizes := map[string]bool{}, map[int]bool{}
			for _, body := range tr.bodies {
				for _, clip := range body.Get("messages.0.content.#.input_audio.data").Array() {
					wav, err := base64.StdEncoding.DecodeString(clip.Str)
					testbench.Must(t, err)
					kinds[fmt.Sprint(wav[22], "/", binary.LittleEndian.Uint32(wav[24:]), "/", wav[34])], sizes[len(wav)] = true, true
				}
			}
			shows(t, "[2/44100/32 2/44100/8 2/8000/32 2/8000/8] true", slices.Sorted(maps.Keys(kinds)), len(sizes) > 10)
		},
		"--streaming -g request_latency:600000 time_to_first_token:600000": func(t *testing.T, tr trial) {
			e := tr.exported("sim-openai-chat-concurrency1")
			shows(t, fmt.Sprint(*tr.Requests.PerSecond), e.Get("request_goodput.avg").Num)
		},
		"--goodput request_latency:0.000001": func(t *testing.T, tr trial) {
			shows(t, "0.0", tr.exported("sim-openai-chat-concurrency1").Get("request_goodput.avg").Raw)
		},
		"--artifact-dir out/deep --profile-export-file mine.json --tokenizer-trust-remote-code": func(t *testing.T, tr trial) {
			shows(t, "[deep/mine.csv deep/mine.json deep/mine.jsonl deep/sim-openai-chat-concurrency1/mine_genai_perf.csv deep/sim-openai-chat-concurrency1/mine_genai_perf.json]",
				slices.Sorted(maps.Keys(files(t, filepath.Join(tr.cmd.Dir, "out")))))
		},
	} {
		t.Run(strings.Fields(flags)[0], func(t *testing.T) { check(t, try(t, flags)) })
	}
}

// picture is the format, width and height of the image in a data URL.
func picture(t *testing.T, url string) []any {
	t.Helper()
	_, encoded, _ := strings.Cut(url, ",")
	data, err := base64.StdEncoding.DecodeString(encoded)
	testbench.Must(t, err)
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	testbench.Must(t, err)
	return []any{format, size.Width, size.Height}
}

func TestAFlagThatCannotBeHonouredIsNamed(t *testing.T) {
	t.Parallel()
	s, text := newSpy(t, nil), fileOf(t, "prompts.txt", "a")
	trace := fileOf(t, "trace.jsonl", `{"timestamp": 0, "input_length": 5}`)
	for flags, want := range map[string]string{
		"--grpc-method a.B/C": "--grpc-method is not supported", "-- -i grpc": "perf_analyzer's -i",
		"--endpoint-type template": `"template" is not supported`, "--endpoint-type dynamic_grpc": "use kserve", "--endpoint-type tensorrtllm_engine": "trtllm-serve",
		"--audio-length-mean 1 --audio-format mp3": "mp3 is not supported", "--sweep-list 1,2": "use wattmark analyze", "--override-config": "use wattmark config",
		"-b 2": "--batch-size-text cannot be honoured", "--endpoint-type embeddings --osl 5": "--output-tokens-mean cannot", "--endpoint-type embeddings --streaming": "--streaming cannot",
		"--slo-ttft 5": "turn on --streaming", "-p 100 --request-count 5": "give one", "--speed 2": "--speed is for a trace", "--fixed-schedule": "needs a trace",
		"--session-turns-mean 2": "give --num-sessions", "--num-sessions 2 -p 100": "--measurement-interval cannot",
		"-g time_to_first_token:9": "turn on --streaming", "--streaming -g image_latency:9": "--goodput image_latency cannot be judged",
		"--artifact-dir " + text + "/under": "choose another --artifact-dir", "--tokenizer gpt2": "gpt2@main was not found", "--tokenizer absent/one": "drop --tokenizer, so",
		"--tokenizer-revision v3": "drop --tokenizer-revision, so", "--tokenizer-revision v2": "sim@v2 was not found",
		"--output-tokens-mean-deterministic --input-file payload:" + trace: "needs a length",
	} {
		r := profile(t, nil, s.url, "--sensor none "+flags).wait(2)
		if wantText(t, r.stderr.String(), want); len(files(t, r.cmd.Dir)) > 0 || s.count() > 0 {
			t.Errorf("%s: it was refused only after it had begun", flags)
		}
	}
	for _, command := range []string{"create-template", "process-export-files"} {
		wantText(t, start(t, nil, command, "-d", "x").wait(2).stderr.String(), "GenAI-Perf's "+command+" is not supported")
	}
}

func TestAFlagThatChangesNothingIsNamed(t *testing.T) {
	t.Parallel()
	text := "--input-file " + fileOf(t, "prompts.txt", "a")
	trace := "--input-file payload:" + fileOf(t, "trace.jsonl", `{"timestamp": 0, "input_length": 5, "output_length": 2}`, `{"timestamp": 20, "input_length": 5, "output_length": 2}`)
	for flags, want := range map[string]string{
		"--backend vllm": "--backend", "-m m --endpoint-type chat -- --max-threads=64": "perf_analyzer", "--prefix-prompt-length 5": "--prefix-prompt-length", "--audio-num-channels 2": "--audio-num-channels",
		"-s 5 --request-count 2": "--stability-percentage", "--osl 9 --extra-inputs max_tokens:3": "--extra-inputs max_tokens", "--endpoint-type image_retrieval --isl 9": "sends no text",
		"--stall-timeout 5s": "--stall-timeout", "-g request_latency:900 request_latency:800": "--goodput",
		text + " --isl 9": "--synthetic-input-tokens-mean", text + " --batch-size-image 2": "--batch-size-image", text + " --image-format jpeg": "--image-format",
		trace + " --isl 9": "--synthetic-input-tokens-mean", trace + " --osl 9": "--output-tokens-mean", trace + " --request-count 3": "--request-count", trace + " --concurrency 1": "timestamps",
	} {
		wantWarning(t, try(t, flags).Result, "settings_unused", want)
	}
	for _, flags := range []string{"--osl 9 --extra-inputs max_tokens:9", trace, strings.Replace(trace, "payload:", "", 1)} {
		shows(t, "", warning(try(t, flags).Result, "settings_unused"))
	}
}

func TestEachModelIsLookedFor(t *testing.T) {
	t.Parallel()
	res := profile(t, nil, serve(t).url, "--sensor none --isl 9 --osl 1 --request-count 2 -m sim other").wait(0).result()
	wantWarning(t, res, "model_not_listed", `the model "other"`)
}

func TestATokenizerMakesLengthsExact(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"byte-level", "sentencepiece"} {
		path, count := testbench.Tokenizer(t, kind)
		s := newSpy(t, nil)
		tr := s.try(t, "--isl 100 --synthetic-input-tokens-stddev 30 --num-prefix-prompts 2 --prefix-prompt-length 17 --tokenizer-revision v2 --tokenizer "+filepath.Dir(path))
		asked := mapped(requestRows(t, tr.Dir), func(row store.RequestRow) int { return *row.AskedInputTokens })
		shows(t, fmt.Sprint(asked, 10), count(tr.prompts()), s.count()) // and no probe was sent
		wantWarning(t, tr.Result, "settings_unused", "--tokenizer-revision")

		uncounted := try(t, "-m ensemble_echoing --endpoint-type generate --isl 64 --osl 6 --tokenizer "+path)
		shows(t, fmt.Sprint("tokenizer 640 ", 10*count([]string{strings.Repeat(" word", 6)})[0]), *uncounted.Requests.TokenSource, *uncounted.Requests.InputTokens, *uncounted.Requests.OutputTokens)
	}
}

func TestATimedRunIsThreeIntervals(t *testing.T) {
	t.Parallel()
	url := serve(t).url
	for _, c := range []struct {
		flags, unstable string
		seconds         float64
	}{
		{"-p 200 --osl 2", "", 0.6},
		{"--measurement-interval 20 --stability-percentage 5 --osl 100", "After 10 intervals, one of the last three had no reply", 0.06},
	} {
		r := profile(t, nil, url, "--sensor none --streaming --isl 9 "+c.flags).wait(0)
		res := r.result()
		if got := warning(res, "not_stable"); math.Abs(*res.Window.Seconds-c.seconds) > 1e-6 || !strings.HasPrefix(got, c.unstable) || (got == "") != (c.unstable == "") {
			t.Errorf("%s: got %g s, and %v", c.flags, *res.Window.Seconds, res.Warnings)
		}
		shows(t, "interval", r.exported("sim-openai-chat-concurrency1").Get("input_config.perf_analyzer.measurement.mode"))
	}
}

func TestTheExportsHoldNoSecret(t *testing.T) {
	t.Parallel()
	const key = "hunter2hunter2"
	s := serve(t)
	url := strings.Replace(s.url, "//", "//me:"+key+"@", 1)
	config := fileOf(t, "config.yaml", "model_names: sim", "input:", "  header: {X-Auth: "+key+"}", "  extra: {api_key: "+key+"}")
	const flags = " --endpoint-type chat --baseline 0 --isl 9 --osl 1 --request-count 1 -v"
	given := " -m sim -H X-Auth:" + key + " --extra-inputs api_key:" + key
	for _, command := range []string{"profile" + given, "analyze --sweep-list 1" + given, "config -f " + config} {
		r := start(t, nil, strings.Fields(command+flags+" -u "+url+" --endpoint v1/chat/completions?key="+key+" --server-metrics-urls "+url+"/metrics?key="+key)...).wait(0)
		shows(t, "1", r.exported("sim-openai-chat-concurrency1").Get("request_count.avg").Num)
		all := files(t, r.cmd.Dir)
		all["the output"] = r.stdout.String() + r.stderr.String()
		for name, content := range all {
			if strings.Contains(content, key) {
				t.Errorf("%s: the secret is in %s", strings.Fields(command)[0], name)
			}
		}
	}
}

func TestSeveralRepliesAreWarnedOf(t *testing.T) {
	t.Parallel()
	res := profile(t, nil, serve(t).url, "--sensor none --isl 9 --osl 1 --request-count 1 --extra-inputs n:2").wait(0).result()
	wantWarning(t, res, "several_replies", "several replies")
}
