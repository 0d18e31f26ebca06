package experiment

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// profileOf is what profile makes of a file of these lines, and settings as KEY=VALUE.
func profileOf(t *testing.T, lines []string, settings ...string) spec.Experiment {
	given := spec.Settings{
		"task.models":             {Value: "sim"},
		"endpoint.url":            {Value: benchURL},
		"endpoint.type":           {Value: "chat"},
		"task.dataset.input_file": {Value: writeFile(t, "file", lines...)},
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		given[key] = spec.Setting{Value: gjson.Parse(value).Value()}
	}
	cfg, err := given.Profile(nil, noVariables)
	testbench.Must(t, err)
	return cfg
}

// sendOneByOne gives the bodies of a run's requests too.
func sendOneByOne(t *testing.T, cfg spec.Experiment) (res *result.Result, bodies []gjson.Result) {
	synctest.Test(t, func(t *testing.T) {
		b := startBench(t, 1)
		b.front = func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPost && r.URL.Path != "/tokenize" {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
				bodies = append(bodies, gjson.ParseBytes(body))
			}
			return false
		}
		res = b.run(t.Context(), cfg)
	})
	return res, bodies
}

func TestMessagesReachTheServerAsTheyAre(t *testing.T) {
	const turns = `{"role":"system","content":"Be brief."},{"role":"user","content":"Rain?"},` +
		`{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"1","content":"yes"}`
	const tools = `[{"type":"function","function":{"name":"f","parameters":{"z":1,"a":2}}}]`
	line := `{"messages":[` + turns + `,{"role":"assistant","content":"It rains."}],"tools":` + tools + `,"max_tokens":3}`
	res, bodies := sendOneByOne(t, profileOf(t, []string{line}, "task.dataset.repeat_prompts=true"))
	equal(t, "the replies", *res.Requests.OutputTokens, 10*3)
	equal(t, "the messages", bodies[0].Get("messages").Raw, "["+turns+"]")
	equal(t, "the tools", bodies[0].Get("tools").Raw, tools)

	res, bodies = sendOneByOne(t, profileOf(t, []string{line}))
	equal(t, "the cached tokens, with tags", *res.Requests.CachedTokens, 0)
	equal(t, "the system prompt", bodies[9].Get("messages.0.content").Str, "Be brief.")
}

func TestAFileThatTheAPICannotTakeIsRefusedBeforeTheRun(t *testing.T) {
	const withSystem = `{"messages":[{"role":"system","content":"a"},{"role":"user","content":"b"}]}`
	for want, c := range map[string][2]string{
		"written for the chat API":       {`{"messages":[{"role":"tool","content":"b"}]}`, `endpoint.type="messages"`},
		"written for the embeddings API": {`{"url":"/v1/embeddings","body":{"input":"a"}}`, `endpoint.type="chat"`},
		"has system prompts":             {withSystem, `endpoint.type="completions"`},
		"drop the prefixes":              {withSystem, "task.n_prefixes=2"},
		"only images can be sent":        {`{"text":"a","video":"b.mp4"}`, `task.dataset.format="single_turn"`},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := startBench(t, 1)
			_, err := Run(t.Context(), b.aim(profileOf(t, c[:1], c[1])), Options{Host: b.host})
			wantText(t, fmt.Sprint(err), want)
		})
	}
}

func TestShareGPTsFirstQuestionsOrItsWholeConversations(t *testing.T) {
	lines := []string{`[{"conversations":[{"from":"human","value":"one"},{"from":"gpt","value":"no"},{"from":"human","value":"two"}]}]`}
	res, bodies := sendOneByOne(t, profileOf(t, lines, `endpoint.type="completions"`, "task.dataset.repeat_prompts=true"))
	equal(t, "the prompt", bodies[1].Get("prompt").Str, "one")
	wantWarning(t, res, runcode.TraceAssumed)

	held := profileOf(t, lines, `task.dataset.format="multi_turn"`, "task.dataset.repeat_prompts=true", "task.max_output_tokens=1", "server.traffic.window_requests=3")
	res, bodies = sendOneByOne(t, held)
	equal(t, "the requests", res.Requests.OK, 3)
	equal(t, "the second turn", bodies[1].Get("messages.#.content").Raw, `["one"," tok","two"]`)
}

func TestAIPerfsFilesNeedNoPrefixOrPace(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		turns int // in the last request
	}{
		"multi_turn":                {[]string{`{"turns":[{"role":"system","text":"s"},{"text":"a"},{"text":"b","delay":10}]}`}, 4},
		"mooncake_trace":            {[]string{`{"input_length":20}`, `{"input_length":30}`}, 1},
		"its conversations":         {[]string{`{"session_id":"a","input_length":20}`, `{"session_id":"a","input_length":30}`}, 3},
		"those with recorded turns": {[]string{`{"session_id":"a","input_length":20}`, `{"session_id":"a","messages":[{"role":"system","content":"s"},{"role":"user","content":"b"}]}`}, 2},
	} {
		res, bodies := sendOneByOne(t, profileOf(t, c.lines))
		equal(t, name, res.Requests.OK, 2)
		equal(t, name, int(bodies[len(bodies)-1].Get("messages.#").Int()), c.turns)
	}
}

func TestATraceInSecondsTakesItsSeconds(t *testing.T) {
	var jsonl []string
	for i := range 17 {
		jsonl = append(jsonl, fmt.Sprintf(`{"timestamp": %g, "input_length": 20, "output_length": 1}`, 0.25*float64(i)))
	}
	burst := []string{"Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type", "5,ChatGPT,40,1,41,API log", "9,GPT-4,30,1,31,API log"}
	for _, cfg := range []spec.Experiment{profileOf(t, jsonl, `task.dataset.time_unit="s"`), profileOf(t, burst, `task.dataset.format="burst_gpt_trace"`)} {
		res, _ := runVirtually(t, 1, cfg)
		equal(t, "the window", math.Round(*res.Window.Seconds), 4)
	}
}

func TestResponsesAndMessagesAreCountedAsTheServerCounts(t *testing.T) {
	for _, api := range []string{"responses", "messages"} {
		for _, streaming := range []bool{false, true} {
			cfg := profileOf(t, []string{"the same words each time"}, "task.dataset.repeat_prompts=true", "task.max_output_tokens=20")
			cfg.Endpoint.Type = api
			cfg.Endpoint.Streaming = streaming
			res, truth := runVirtually(t, 1, cfg)
			equal(t, api+"'s input", *res.Requests.InputTokens, truth.InputTokens)
			equal(t, api+"'s output", *res.Requests.OutputTokens, truth.OutputTokens)
			equal(t, api+"'s cached tokens", *res.Requests.CachedTokens, 9*(truth.InputTokens/10-1))
			equal(t, api+" has first tokens", res.LatencyMS.TTFT != nil, streaming)
		}
	}
}
