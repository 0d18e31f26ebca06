package protocol

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const pixel = "data:image/png;base64,iVBORw=="

type fields = map[string]any

func countWords(text string) int { return len(strings.Fields(text)) }

func saying(texts ...string) Prompt { return Prompt{Texts: texts, MaxTokens: 3} }

func clientAt(t *testing.T, url string, target Target) *Client {
	t.Helper()
	if target.URL = url + target.URL; target.Timeout == 0 {
		target.Timeout, target.Stall = time.Minute, time.Minute
	}
	target.Names = flags
	c, err := New(target)
	testbench.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func urlOf(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// exchange sends a prompt and counts its reply, as a run does.
func exchange(t *testing.T, c *Client, p Prompt) Reply {
	r := c.Send(t.Context(), c.NewRequest(p))
	if r.NeedsCount() {
		c.Count(t.Context(), &r)
	}
	return r
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestEveryHTTPTypeAgainstAStrictServer(t *testing.T) {
	url := urlOf(t, testbench.Endpoints())
	seeing := Prompt{Texts: []string{"a b"}, Images: []string{pixel}, MaxTokens: 3}
	turns := Prompt{Texts: []string{"a b"}, History: []Exchange{{seeing, "c"}}, MaxTokens: 3}
	hearing := turns
	hearing.Audio = []Audio{{"UklGRg==", "wav"}}
	for _, c := range []struct {
		target  Target
		prompt  Prompt
		in, out any
		source  string
	}{
		{Target{Type: "chat", ExactOutput: true}, hearing, 205, 3, fromUsage},
		{Target{Type: "multimodal"}, hearing, 205, 3, fromUsage},
		{Target{Type: "vision"}, saying("a b"), 2, 3, fromUsage},
		{Target{Type: "completions"}, saying("a b", "c"), 3, 6, fromUsage},
		{Target{Type: "ollama"}, seeing, 102, 3, fromUsage},
		{Target{Type: "ollama"}, turns, 105, 3, fromUsage},
		{Target{Type: "ollama", Path: "api/generate"}, turns, 105, 3, fromUsage},
		{Target{Type: "embeddings"}, saying("a b", "c"), 3, 0, fromUsage},
		{Target{Type: "embeddings", Extra: fields{"encoding_format": "base64"}}, saying("a"), 1, 0, fromUsage},
		{Target{Type: "nvclip"}, seeing, 102, 0, fromUsage},
		{Target{Type: "image_retrieval", CountTokens: countWords}, seeing, "?", 0, fromUsage},
		{Target{Type: "rankings"}, saying("q q", "a", "b"), "?", 0, fromUsage},
		{Target{Type: "rankings", CountTokens: countWords}, saying("q q", "a", "b"), 6, 0, fromUsage},
		{Target{Type: "rankings", Extra: fields{"rankings": "tei"}}, saying("q q", "a", "b"), 6, 0, fromUsage},
		{Target{Type: "huggingface_generate", Extra: fields{"temperature": 0.5}}, seeing, 102, 3, fromUsage},
		{Target{Type: "huggingface_generate", URL: "/generate", Extra: fields{"max_tokens": 5}}, saying("a b"), 2, 5, fromUsage},
		{Target{Type: "generate", Model: "vllm", ExactOutput: true, Extra: fields{"top_k": 1}}, saying("a b"), 2, 3, fromUsage},
		{Target{Type: "generate", Model: "vllm", Extra: fields{"parameters": fields{"max_tokens": 5}}}, saying("a b"), 2, 5, fromUsage},
		{Target{Type: "generate", Model: "ensemble", ExactOutput: true}, saying("a b"), 2, 3, fromUsage},
		{Target{Type: "generate", Model: "ensemble"}, Prompt{Texts: []string{"a"}}, 1, 256, fromUsage},
		{Target{Type: "generate", Path: "v2/models/ensemble/generate_stream"}, saying("a b"), 2, 3, fromUsage},
		{Target{Type: "generate", URL: "/v2/models/vllm/generate"}, saying("a b"), 2, 3, fromUsage},
		{Target{Type: "generate", Model: "ensemble_echoing", ExactOutput: true, CountTokens: countWords}, saying("a b"), 2, 3, fromTokenizer},
		{Target{Type: "generate", Model: "ensemble", Extra: fields{"exclude_input_in_output": false}, CountTokens: countWords}, saying("a b"), 2, 3, fromTokenizer},
	} {
		able, err := Abilities(c.target.Type)
		testbench.Must(t, err)
		for _, streaming := range slices.Compact([]bool{false, able.Streams}) {
			if c.target.Streaming = streaming; c.target.Model == "" {
				c.target.Model = "m"
			}
			client := clientAt(t, url, c.target)
			_, err := client.Prepare(t.Context(), 0)
			r := exchange(t, client, c.prompt)
			want := fmt.Sprintf("%v in, %v out, ? cached, %s", c.in, c.out, c.source)
			if err != nil || r.Err != nil || counts(r) != want || r.SecondToken.IsZero() == streaming {
				t.Errorf("%+v: got %s, %v, %v, second token at %v; want %s", c.target, counts(r), err, r.Err, r.SecondToken, want)
			}
		}
	}
}

func TestProbesAreCountedAndAskForOneToken(t *testing.T) {
	url := urlOf(t, testbench.Endpoints())
	long := map[string]fields{
		"embeddings":           nil,
		"huggingface_generate": {"parameters": fields{"max_new_tokens": 9}},
		"generate":             {"sampling_parameters": `{"max_tokens": 9}`},
	}
	for _, name := range Types() {
		able, _ := Abilities(name)
		if !able.CountsInput || name == "kserve" { // which has a server of its own
			continue
		}
		extra, ok := long[name]
		if !ok {
			extra = fields{"max_tokens": 9}
		}
		fewest := 1
		if name == "responses" {
			fewest = 16 // OpenAI refuses a lower limit
		}
		c := clientAt(t, url, Target{Type: name, Model: "vllm", Extra: extra})
		if r := c.Send(t.Context(), c.NewProbe("a b c")); r.Err != nil || r.InputTokens == nil || *r.InputTokens != 3 || *r.OutputTokens > fewest {
			t.Errorf("%s: got %s, %v", name, counts(r), r.Err)
		}
	}
}

func TestAReplyOfAnotherShapeIsAFailure(t *testing.T) {
	const chat, embedding = `{"choices":[{"text":"a"}]}`, `{"embedding":[1]}`
	for _, c := range [][3]string{
		{"embeddings", chat, "nothing that this API's replies hold"},
		{"embeddings", `{"data":[{"id":"m"},{"id":"n"}]}`, "nothing that"},
		{"embeddings", `{"data":[` + embedding + `,{"embedding":[]}]}`, "nothing that"},
		{"embeddings", `{"data":[` + embedding + `]}`, "1 results where 2 were due"},
		{"embeddings", `{"error":"too long"}`, "too long"},
		{"rankings", `[{"index":0,"score":1}]`, "nothing that"},
		{"rankings", `{"rankings":[]}`, "0 results where 1"},
		{"image_retrieval", `{"data":[1]}`, "nothing that"},
		{"huggingface_generate", chat, "nothing that"},
		{"huggingface_generate", `[]`, "nothing that"},
		{"huggingface_generate", sse(`{"token":{"text":"a"},"generated_text":null}`), "ended before"},
		{"huggingface_generate", sse(`{"token":{"text":"a"}}`, `{"error":"overloaded"}`), "overloaded"},
		{"generate", chat, "nothing that"},
		{"generate", `{"text_output":5}`, "nothing that"},
		{"generate", sse(`{"text_output":"a","finish_reason":"None"}`), "ended before"},
		{"generate", sse(`{"text_output":"a"}`, `{"error":"no memory"}`), "no memory"},
		{"generate", `{"text_output":"a","finish_reason":"abort"}`, "gave up"},
	} {
		able, _ := Abilities(c[0])
		p := saying("a")
		if able.Batches {
			p = saying("a", "b")
		} else if able.NeedsImages {
			p.Images = []string{pixel}
		}
		client := clientOf(t, Target{Type: c[0], Streaming: strings.HasPrefix(c[1], "data:")}, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, c[1]) })
		if err := exchange(t, client, p).Err; err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s, %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for want, target := range map[string]Target{
		"--extra-inputs to add":   {Type: "template"},
		"use kserve, which":       {Type: "dynamic_grpc"},
		"--backend tensorrtllm":   {Type: "tensorrtllm_engine"},
		"use one of chat, ":       {Type: "chatt"},
		"--streaming cannot":      {Type: "embeddings", Streaming: true},
		"nvclip generates":        {Type: "nvclip", ExactOutput: true},
		"TGI has no way":          {Type: "huggingface_generate", ExactOutput: true},
		"use tensorrtllm or vllm": {Type: "kserve", Backend: "onnx"},
		"--endpoint cannot":       {Type: "kserve", Path: "v2"},
		"can only be tei":         {Type: "rankings", Extra: fields{"rankings": "cohere"}},
	} {
		_, err := New(target)
		err = flags.Spell(err)
		wantError(t, err, want)
	}
	for _, c := range []struct {
		endpointType, want string
		prompt             Prompt
	}{
		{"chat", "--batch-size-text", saying("a", "b")},
		{"completions", "no images", Prompt{Images: []string{pixel}}},
		{"completions", "no earlier turns", Prompt{History: []Exchange{{}}}},
		{"ollama", "no audio", Prompt{Audio: []Audio{{}}}},
		{"ollama", "does not fetch", Prompt{Images: []string{"http://127.0.0.1/a.png"}}},
		{"image_retrieval", "needs an image", saying("a")},
		{"rankings", "needs a query", saying("a")},
	} {
		client := clientOf(t, Target{Type: c.endpointType}, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
		err := exchange(t, client, c.prompt).Err
		if wantError(t, err, c.want); !Lasting(err) {
			t.Errorf("%v is not lasting", err)
		}
	}
}

func TestAPromptsOwnModelAndFieldsWinForItAlone(t *testing.T) {
	c := clientOf(t, Target{Type: "completions", Extra: fields{"seed": 1, "o": fields{"a": 1, "b": 1}}}, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		io.Copy(w, r.Body)
	})
	own := Prompt{Texts: []string{"a"}, Model: "n", Extra: fields{"seed": nil, "stream": nil, "o": fields{"b": 2}}}
	if got, want := string(c.NewRequest(own).body), `{"model":"n","o":{"a":1,"b":2},"prompt":"a"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := string(c.NewRequest(Prompt{Texts: []string{"a"}}).body), `{"model":"m","o":{"a":1,"b":1},"prompt":"a","seed":1,"stream":false}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	err := exchange(t, c, Prompt{Extra: fields{"api_key": "sk-secret-2"}}).Err
	if wantError(t, err, `"api_key":"REDACTED"`); !Lasting(err) {
		t.Errorf("%v is not lasting", err)
	}
}

func TestALocalTokenizerCountsAllAndAsksNothing(t *testing.T) {
	c := clientOf(t, Target{Type: "chat", CountTokens: countWords}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tokenize" {
			t.Error("the server was asked to count")
		}
		io.WriteString(w, `{"choices":[{"message":{"content":"x y z"}}]}`)
	})
	r := exchange(t, c, Prompt{Texts: []string{"a"}, History: []Exchange{{saying("b c"), "d e f g"}}, KeepText: true})
	if counts(r) != "7 in, 3 out, ? cached, tokenizer" || r.Text() != "x y z" {
		t.Errorf("got %s, %q", counts(r), r.Text())
	}
	if cut, exact := c.Cut(t.Context(), "alpha beta gamma", 2); cut != "alpha beta " || !exact {
		t.Errorf("got %q, %v", cut, exact)
	}
}

func TestOnlyAnEchoIsDropped(t *testing.T) {
	for text, want := range map[string]string{"a b c": " c", "<|begin_of_text|>a b c": " c", "c a b": "c a b", "c": "c"} {
		if got := (&asked{Prompt: saying("a b "), echoed: true}).withoutEcho(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
	if got := (&asked{Prompt: saying("a b")}).withoutEcho("a b c"); got != "a b c" {
		t.Errorf("a model's own repetition was cut to %q", got)
	}
}

func TestPrepareGeneratesNothing(t *testing.T) {
	for _, c := range []struct {
		endpointType, route string
		status              int
		body, want          string
	}{
		{"embeddings", "/v1/health/ready", 503, "", "wait until it has loaded"},
		{"rankings", "/v1/models", 200, `{"data":[{"id":"other"}]}`, "[other]"},
		{"huggingface_generate", "/info", 200, `{"model_id":"other"}`, "[other]"},
		{"generate", "/v2/models/m", 400, `{"error":"Request for unknown model: 'm'"}`, "with --model"},
		{"generate", "/v2/models/m", 200, `{"inputs":[{"name":"input_ids"}]}`, "such as ensemble"},
		{"generate", "/hidden", 200, "", "[] <nil>"},
	} {
		client := clientOf(t, Target{Type: c.endpointType}, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet || r.URL.Path == "/health" {
				t.Errorf("%s: %s %s may generate", c.endpointType, r.Method, r.URL)
			}
			if r.URL.Path != c.route {
				http.NotFound(w, r)
				return
			}
			w.WriteHeader(c.status)
			io.WriteString(w, c.body)
		})
		ready, err := client.Prepare(t.Context(), 0)
		if got := fmt.Sprint(ready.Listed, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.endpointType, got, c.want)
		}
	}
}

func TestEachTritonModelHasItsRouteAndIsAskedOnce(t *testing.T) {
	var (
		lock   sync.Mutex
		routes []string
	)
	endpoints := testbench.Endpoints()
	c := clientOf(t, Target{Type: "generate"}, func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		routes = append(routes, strings.TrimPrefix(r.URL.Path, "/v2/models/"))
		lock.Unlock()
		endpoints.ServeHTTP(w, r)
	})
	for _, model := range []string{"vllm", "ensemble", "vllm"} {
		testbench.Must(t, exchange(t, c, Prompt{Texts: []string{"a"}, Model: model}).Err)
	}
	if got := strings.Join(routes, " "); got != "vllm vllm/generate ensemble ensemble/generate vllm/generate" {
		t.Errorf("got %s", got)
	}
}

func TestRealLlamaCppEmbedsAndRanks(t *testing.T) {
	for pooling, target := range map[string]Target{
		"mean": {Type: "embeddings", Model: "tiny"},
		"rank": {Type: "rankings", Model: "tiny", Extra: fields{"rankings": "tei"}},
	} {
		t.Run(pooling, func(t *testing.T) {
			t.Parallel()
			c := clientAt(t, testbench.LlamaCppPooled(t, pooling), target)
			_, err := c.Prepare(t.Context(), 0)
			// Each letter is a token. Embeddings add a start token to each text; rankings
			// come with no count, so /tokenize gives the query's twice and the passages'.
			r, want := exchange(t, c, saying("a b", "c", "d e f")), map[string]int{"mean": 9, "rank": 8}[pooling]
			if err != nil || r.Err != nil || counts(r) != fmt.Sprint(want, " in, 0 out, ? cached, usage") {
				t.Errorf("got %s, %v, %v", counts(r), err, r.Err)
			}
		})
	}
}

func TestRealLlamaCppHasAWholeBatchCounted(t *testing.T) {
	t.Parallel()
	url := testbench.LlamaCpp(t)
	for _, streaming := range []bool{false, true} {
		c := clientAt(t, url, Target{Type: "completions", Model: "tiny", Streaming: streaming})
		// Its usage says 3 for the output. The 6 random tokens may not tokenize back to just 6.
		r := exchange(t, c, saying("a b", "c d e"))
		if r.Err != nil || r.TokenSource != fromTokenizer || *r.InputTokens != 5 || *r.OutputTokens <= 3 {
			t.Errorf("streaming %v: got %s, %v", streaming, counts(r), r.Err)
		}
	}
}

func BenchmarkChatRequest(b *testing.B) {
	c, err := New(Target{Type: "chat", Model: "m", Streaming: true})
	testbench.Must(b, err)
	p := saying(strings.Repeat("word ", 550))
	b.ReportAllocs()
	for b.Loop() {
		c.NewRequest(p)
	}
}
