package protocol

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A cannedServer gives every request the same answer, with no network.
type cannedServer struct {
	status int
	header http.Header
	body   []byte
}

func (s cannedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: s.status, Header: s.header, Body: io.NopCloser(bytes.NewReader(s.body)), Request: r}, nil
}

const fuzzKey = "sk-fuzz-secret"

// Whatever a server answers, on any route, a reply's figures are possible, the proxy reads the
// same ones, and what is kept of the server's words is fit to print.
func FuzzServer(f *testing.F) {
	types := slices.DeleteFunc(Types(), func(name string) bool { return name == "kserve" }) // see FuzzGRPC
	word, usage := delta(`"content":"a"`), `"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":9,"cached_tokens":1}`
	for _, seed := range []struct{ endpointType, kind, body string }{
		{"chat", "text/event-stream", sse(delta(`"content":""`), word, word, finish, "{"+usage+"}", "[DONE]")},
		{"chat", "text/event-stream", sse(`{"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":9}}}`, `{"delta":{"text":"a"}}`, `{"type":"message_stop"}`)},
		{"chat", "application/json", `{"object":"response","output":[{"content":[{"text":"a"}]}],"usage":{"output_tokens":4,"output_tokens_details":{"reasoning_tokens":2}}}`},
		{"completions", "application/json", `{"choices":[{"index":1,"text":"a"}],"timings":{"cache_n":1,"prompt_n":2,"predicted_n":3},"tokens":[1,2],"data":[{"id":"x"}],"version":"1"}`},
		{"completions", "application/json", `{"outputs":[{"input_tokens":1,"output_tokens":2,"first_token_s":0,"last_token_s":1,"finish_reason":"stop"}],"peak_memory_bytes":5,"parameters":7}`},
		{"chat", "application/json", `{"error":{"message":"bad key ` + fuzzKey + `, use max_completion_tokens"}}`},
		{"ollama", "application/x-ndjson", `{"response":"a","done":true,"eval_count":1,"load_duration":9,"models":[{"name":"m","expires_at":"2030-01-01T00:00:00Z"}]}`},
		{"embeddings", "application/json", `{"data":[{"embedding":[1]}],` + usage + `}`},
		{"rankings", "application/json", `{"rankings":[{"index":0,"logit":1}]}`},
		{"huggingface_generate", "application/json", `[{"generated_text":"a","details":{"generated_tokens":1}}]`},
		{"generate", "application/json", `{"inputs":[{"name":"text_input"}],"text_output":"a","num_output_tokens":1}`},
	} {
		f.Add([]byte(seed.body), seed.kind, "7", uint8(slices.Index(types, seed.endpointType)), uint8(0))
		f.Add([]byte(seed.body), seed.kind, "llama.cpp", uint8(slices.Index(types, seed.endpointType)), uint8(4))
	}
	statuses := []int{200, 200, 200, 200, 400, 401, 404, 503}
	f.Fuzz(func(t *testing.T, body []byte, kind, headerValue string, typeNumber, statusNumber uint8) {
		server := cannedServer{
			status: statuses[int(statusNumber)%len(statuses)], body: body,
			header: http.Header{"Content-Type": {kind}, "Server": {headerValue}, "X-Prompt-Tokens": {headerValue}},
		}
		name := types[int(typeNumber)%len(types)]
		able, _ := Abilities(name)
		c, err := New(Target{
			Type: name, URL: "http://127.0.0.1:1", Model: "m", Streaming: able.Streams && statusNumber%2 == 0,
			Header: http.Header{"Authorization": {"Bearer " + fuzzKey}}, Timeout: time.Hour, Stall: time.Hour,
		})
		testbench.Must(t, err)
		c.http.Transport = server
		if server.status == http.StatusOK { // a refusal is read alike on every route, and is slow to mask
			checkPages(t, c)
		}

		prompt := saying("a question")
		if able.Ranks {
			prompt.Texts = append(prompt.Texts, "a passage")
		}
		if able.NeedsImages {
			prompt.Images = []string{"data:,"}
		}
		reply := c.Send(t.Context(), c.NewRequest(prompt))
		checkReply(t, reply)
		if reply.Err == nil && server.status != http.StatusOK {
			t.Fatalf("status %d is a success", server.status)
		}
		if reply.Err == nil && able.Generates && reply.OutputTokens != nil && *reply.OutputTokens == 0 {
			t.Fatal("a reply of no tokens is a success")
		}
		if server.status == http.StatusOK {
			checkObserver(t, c, server, reply)
		}
		if reply.NeedsCount() {
			c.Count(t.Context(), &reply)
			checkReply(t, reply)
		}
	})
}

func checkPages(t *testing.T, c *Client) {
	ready, err := c.Prepare(t.Context(), time.Minute)
	if err != nil {
		checkPrintable(t, err.Error())
	}
	worker := c.Describe(t.Context())
	checkPrintable(t, slices.Concat(ready.Listed, []string{worker.Version, worker.Device})...)
	identity := c.Identify(t.Context())
	checkPrintable(t, identity.Weights, identity.Version, c.OnCPU(t.Context()))

	const prompt = "a prompt that may be cut"
	if cut, _ := c.Cut(t.Context(), prompt, 2); cut == "" || !strings.HasPrefix(prompt, cut) {
		t.Fatalf("the prompt was cut to %q", cut)
	}
	replies, peakBytes := c.Generate(t.Context(), []string{prompt})
	if min(peakBytes, worker.Parameters) < 0 {
		t.Fatalf("got %d bytes and %d parameters", peakBytes, worker.Parameters)
	}
	checkReply(t, replies[0])
}

func checkObserver(t *testing.T, c *Client, server cannedServer, sent Reply) {
	route, isWatched := RouteOf(c.dialect.path())
	if !isWatched {
		return
	}
	o := route.Observe(server.header, c.target.Streaming)
	for piece := range slices.Chunk(server.body, 5) {
		o.Take(piece)
	}
	watched := o.Close()
	checkCounts(t, watched)
	if watched.Text() != "" {
		t.Fatalf("the proxy kept the text %q", watched.Text())
	}
	if sent.Err != nil || onlyLoaded(watched) {
		return
	}
	if watched.Err != nil {
		t.Fatalf("only the proxy failed it: %v", watched.Err)
	}
	if o.reader.countsOneReply && o.reader.severalReplies { // only profile knows that it sent one prompt
		sent.InputTokens, sent.CachedTokens = nil, nil
	}
	if c.able.Generates && counts(watched) != counts(sent) {
		t.Fatalf("the proxy read %s, and profile %s", counts(watched), counts(sent))
	}
}

func checkReply(t *testing.T, r Reply) {
	checkCounts(t, r)
	checkPrintable(t, r.FinishReason)
	if r.Err != nil {
		checkPrintable(t, r.Err.Error())
		return
	}
	times := slices.DeleteFunc([]time.Time{r.Sent, r.FirstToken, r.SecondToken, r.LastToken, r.End}, time.Time.IsZero)
	if !slices.IsSortedFunc(times, time.Time.Compare) {
		t.Fatalf("the times are out of order: %v", times)
	}
}

func checkCounts(t *testing.T, r Reply) {
	for _, count := range []*int{r.InputTokens, r.OutputTokens, r.CachedTokens} {
		if count != nil && (*count < 0 || *count >= maxTokens) {
			t.Fatalf("got %s", counts(r))
		}
	}
	if r.CachedTokens != nil && r.InputTokens != nil && *r.CachedTokens > *r.InputTokens {
		t.Fatalf("more was cached than was sent: %s", counts(r))
	}
	if first := r.FirstTokens(); first != 0 && first >= *r.OutputTokens {
		t.Fatalf("%d tokens came first, of %s", first, counts(r))
	}
	if r.ModelLoad != nil && *r.ModelLoad < 0 {
		t.Fatalf("the load took %s", *r.ModelLoad)
	}
}

func checkPrintable(t *testing.T, texts ...string) {
	for _, text := range texts {
		if strings.Contains(text, fuzzKey) {
			t.Fatalf("%q holds the key", text)
		}
		if strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("%q holds a control character", text)
		}
	}
}
