package protocol

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func observed(path, kind, encoding string, body []byte) string {
	route, _ := RouteOf(path)
	o := route.Observe(http.Header{"Content-Type": {kind}, "Content-Encoding": {encoding}}, false)
	for piece := range slices.Chunk(body, 7) {
		o.Take(piece)
	}
	r := o.Close()
	return fmt.Sprintf("%s; %t %v%s", counts(r), !r.FirstToken.IsZero(), r.Err, r.Text())
}

func TestObservingCapturedStreams(t *testing.T) {
	for name, c := range map[string][3]string{
		"llamacpp-chat.sse":  {"/v1/chat/completions", "text/event-stream", "57 in, 5 out, 0 cached, usage; true <nil>"},
		"ollama-chat.ndjson": {"/api/chat", "application/x-ndjson", "3 in, 5 out, ? cached, usage; true <nil>"},
	} {
		body, err := os.ReadFile(testbench.Data(t, "streams/"+name))
		testbench.Must(t, err)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body)
		testbench.Must(t, w.Close())
		if plain, zipped := observed(c[0], c[1], "", body), observed(c[0], c[1], "gzip", packed.Bytes()); plain != c[2] || zipped != c[2] {
			t.Errorf("%s: got %s, and compressed %s", name, plain, zipped)
		}
	}
}

func TestWhatAnObserverMakesOfAReply(t *testing.T) {
	const stream, whole, unknown = "text/event-stream", "application/json", "? in, ? out, ? cached,; false <nil>"
	const garbage = "? in, ? out, ? cached,; false the upstream answered 200, but with nothing that this API's replies hold"
	for _, c := range [][4]string{
		{"/v1/embeddings", whole, `{"data":[],"usage":{"prompt_tokens":4}}`, "4 in, 0 out, ? cached, usage; false <nil>"},
		{"/v1/responses", whole, `{"object":"response","status":"queued","output":[],"usage":null}`, unknown},
		{"/v1/responses", whole, `{"output":[]}`, garbage},
		{"/v1/embeddings", whole, `{"status":"ok"}`, garbage},
		{"/v1/embeddings", "application/octet-stream", "\x00\x01", unknown},
		{"/v1/rerank", whole, `{"results":[{"index":0}],"usage":{"total_tokens":9}}`, "9 in, 0 out, ? cached, usage; false <nil>"},
		{"/api/embed", whole, `{"embeddings":[[1]],"prompt_eval_count":6}`, "6 in, 0 out, ? cached, usage; false <nil>"},
		{"/completion", whole, `[{"content":"a","stop":true,"tokens_evaluated":3,"tokens_predicted":1},{"content":"b","stop":true,"tokens_evaluated":4,"tokens_predicted":2}]`, "7 in, 3 out, ? cached, usage; false <nil>"},
		{"/v1/responses", stream, sse(`{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.completed","response":{"usage":{"input_tokens":3,"output_tokens":9}}}`), "3 in, 9 out, ? cached, usage; true <nil>"},
		{"/v1/messages", stream, sse(`{"type":"message_start","message":{"usage":{"input_tokens":3}}}`, `{"type":"content_block_delta","delta":{"text":"a"}}`, `{"type":"message_delta","usage":{"output_tokens":2}}`, `{"type":"message_stop"}`), "3 in, 2 out, ? cached, usage; true <nil>"},
		{"/v1/messages", whole, `{"usage":{"input_tokens":2,"cache_read_input_tokens":900,"output_tokens":5}}`, "902 in, 5 out, 900 cached, usage; false <nil>"},
		{"/v1/responses", whole, `{"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":7},"output_tokens":5}}`, "9 in, 5 out, 7 cached, usage; false <nil>"},
		{"/api/generate", whole, `{"response":"","done":true,"done_reason":"load"}`, "0 in, 0 out, ? cached, usage; false <nil>"},
		{"/v1/completions", whole, `<html>`, garbage},
		{"/v1/completions", stream, sse(`{"error":{"message":"your prompt was: a secret"}}`), "? in, ? out, ? cached,; false the server reported an error in its reply"},
		{"/v1/completions", stream, sse(`{"choices":[{"text":"a"}]}`), "? in, 1 out, ? cached, chunks; true the stream ended before the reply was finished; see the server's log"},
	} {
		if got := observed(c[0], c[1], "", []byte(c[2])); got != c[3] {
			t.Errorf("%s: got %s", c[2], got)
		}
	}
}
