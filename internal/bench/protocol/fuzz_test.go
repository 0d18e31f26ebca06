package protocol

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func outcome(r *reader, err error) string {
	r.settleCounts()
	return fmt.Sprintf("%s; %d chunks; %q; %q; %v", counts(r.Reply), r.chunks, r.text, r.FinishReason, err)
}

// unlike keeps a dialect's events from being read by the template of the last.
type unlike struct{ replyReader }

func (u unlike) read(doc gjson.Result, r *reader) error {
	defer func() { r.template.texts = 0 }()
	return u.replyReader.read(doc, r)
}

// A stream of server-sent events or JSON lines reads the same however it is cut, and
// whether or not each event is parsed in full.
func FuzzStream(f *testing.F) {
	dialects := []replyReader{generation{}, ollama{}}
	for _, name := range []string{"huggingface_generate", "generate"} {
		d, err := dialectFor(Target{Type: name, Streaming: true})
		testbench.Must(f, err)
		dialects = append(dialects, d)
	}
	for i, seed := range []string{
		": ping\r\n" + sse(delta(`"content":"a"`), delta(`"content":"b\n"`), finish, `{"usage":{"prompt_tokens":3,"completion_tokens":2}}`, "[DONE]"),
		`{"response":"a","done":false}` + "\n" + `{"response":"b","done":false}` + "\n" + `{"done":true,"eval_count":2,"prompt_eval_count":3}`,
		sse(`{"token":{"text":"a"}}`, `{"token":{"text":"b"}}`, `{"token":{"text":"c"},"generated_text":"abc","details":{"generated_tokens":3}}`),
		sse(`{"text_output":"a"}`, `{"text_output":"b"}`, `{"text_output":"","finish_reason":"stop","num_output_tokens":2}`),
		sse(`{"delta":{"text":"a"}}`, `{"type":"message_stop","usage":{"input_tokens":3,"cache_read_input_tokens":1}}`) + "event: error\ndata: x\n\n",
	} {
		f.Add([]byte(seed), uint8(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, kind uint8) {
		d := dialects[int(kind)%len(dialects)]
		whole := &reader{dialect: d, body: bytes.NewReader(body), Reply: Reply{keepText: true}}
		slow := &reader{dialect: unlike{d}, body: iotest.OneByteReader(bytes.NewReader(body)), Reply: Reply{keepText: true}}
		if got, want := outcome(whole, whole.readStream()), outcome(slow, slow.readStream()); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}

// A gRPC call reads the same however it is cut, and yields no more text or tokens than could be.
func FuzzGRPC(f *testing.F) {
	f.Add([]byte(framed(textResponse("one")) + framed(textResponse("two"))))
	f.Add([]byte(framed(appendString(nil, streamError, "failed"))))
	f.Add([]byte(sse(`{"text_output":"a","finish_reason":"None"}`, `{"text_output":["a b","a c"],"finish_reason":"length"}`)))
	f.Fuzz(func(t *testing.T, body []byte) {
		checkCumulative(t, body)
		read := func(source io.Reader) string {
			r := &reader{streamed: true, Reply: Reply{keepText: true}}
			call := &grpcCall{resp: &http.Response{Body: io.NopCloser(source), Trailer: http.Header{"Grpc-Status": {"0"}}}, buffer: make([]byte, frameHeader)}
			said := outcome(r, readResponses(call, r))
			if len(r.text) > len(body) || *cmp.Or(r.OutputTokens, new(0)) < 0 || *cmp.Or(r.InputTokens, new(0)) < 0 {
				t.Fatalf("got %s", said)
			}
			return said
		}
		if got, want := read(bytes.NewReader(body)), read(iotest.OneByteReader(bytes.NewReader(body))); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
		if model, err := readModelMetadata(body); err == nil {
			for _, spec := range model {
				spec.encode([]any{"1", "2"})
			}
		}
	})
}

// checkCumulative sees that a stream of all the text so far never holds more than came, over either of Triton's APIs.
func checkCumulative(t *testing.T, body []byte) {
	cumulative := Reply{prompt: asked{Prompt: saying("a"), cumulative: true, echoed: true}}
	overHTTP := &reader{dialect: generate{}, body: bytes.NewReader(body), Reply: cumulative}
	_ = overHTTP.readStream()
	overGRPC := &reader{Reply: cumulative}
	resp := &http.Response{Body: io.NopCloser(bytes.NewReader(body)), Trailer: http.Header{"Grpc-Status": {"0"}}}
	_ = readResponses(&grpcCall{resp: resp, buffer: make([]byte, frameHeader)}, overGRPC)
	for _, r := range []*reader{overHTTP, overGRPC} {
		if len(r.text) > r.received {
			t.Fatalf("%d bytes of text are counted as %d against the stream's limit", len(r.text), r.received)
		}
	}
}
