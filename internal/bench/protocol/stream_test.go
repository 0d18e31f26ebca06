package protocol

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// clientOf serves handler, and returns a streaming client of it.
func clientOf(t *testing.T, target Target, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	target.URL, target.Model = server.URL+target.URL, "m"
	if target.Timeout == 0 {
		target.Timeout, target.Stall = time.Minute, time.Minute
	}
	target.Names = flags
	c, err := New(target)
	testbench.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func replyTo(t *testing.T, endpointType, body string) Reply {
	c := clientOf(t, Target{Type: endpointType, Streaming: true}, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, body) })
	return c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 5}))
}

func counts(r Reply) string {
	show := func(n *int) any {
		if n == nil {
			return "?"
		}
		return *n
	}
	return strings.TrimSpace(fmt.Sprintf("%v in, %v out, %v cached, %s", show(r.InputTokens), show(r.OutputTokens), show(r.CachedTokens), r.TokenSource))
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

const finish = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func TestCapturedStreams(t *testing.T) {
	for name, c := range map[string]struct{ endpointType, want string }{
		"llamacpp-chat.sse":        {"chat", "57 in, 5 out, 0 cached, usage"},
		"llamacpp-completions.sse": {"completions", "6 in, 5 out, 1 cached, usage"},
		"ollama-chat.ndjson":       {"ollama", "3 in, 5 out, ? cached, usage"},
		"ollama-generate.ndjson":   {"ollama", "8 in, 5 out, ? cached, usage"},
	} {
		data, err := os.ReadFile(testbench.Data(t, "streams/"+name))
		testbench.Must(t, err)
		d, _ := dialectFor(Target{Type: c.endpointType})
		r := &reader{dialect: d, body: iotest.OneByteReader(strings.NewReader(string(data)))}
		err = r.readStream()
		if r.settleCounts(); err != nil || counts(r.Reply) != c.want || r.chunks != 5 || r.FinishReason != "length" {
			t.Errorf("%s: got %s in %d events, %v", name, counts(r.Reply), r.chunks, err)
		}
		if name == "ollama-generate.ndjson" && *r.ModelLoad != 311861257 {
			t.Errorf("the load took %s", *r.ModelLoad)
		}
	}
}

// slowly gives one piece on each read, 10 ms apart.
type slowly []string

func (s *slowly) Read(p []byte) (int, error) {
	if len(*s) == 0 {
		return 0, io.EOF
	}
	time.Sleep(10 * time.Millisecond)
	n := copy(p, (*s)[0])
	*s = (*s)[1:]
	return n, nil
}

func TestEveryKindOfOutputIsATokenAndNothingElseIs(t *testing.T) {
	openAIStream := func(fields string) slowly {
		return slowly{
			sse(delta(`"role":"assistant","content":null`)), sse(delta(`"content":"","tool_calls":[]`)),
			sse(delta(fields)), sse(delta(fields)), sse(finish), sse(`{"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":2}}`), sse("[DONE]"),
		}
	}
	ollamaStream := func(fields string) slowly {
		empty, line := `{"message":{"role":"assistant","content":""},"done":false}`+"\n", `{`+fields+`,"done":false}`+"\n"
		return slowly{empty, empty, line, line, `{"response":"","done":true,"prompt_eval_count":3,"eval_count":2}`}
	}
	for _, c := range []struct {
		dialect dialect
		stream  slowly
	}{
		{openAI{}, openAIStream(`"content":" "`)},
		{openAI{}, openAIStream(`"content":null,"reasoning_content":"a"`)},
		{openAI{}, openAIStream(`"reasoning":"a"`)},
		{openAI{}, openAIStream(`"tool_calls":[{"index":0,"function":{"arguments":"{"}}]`)},
		{ollama{}, ollamaStream(`"response":"","thinking":"a"`)},
		{ollama{}, ollamaStream(`"message":{"content":"","thinking":"a"}`)},
		{ollama{}, ollamaStream(`"message":{"tool_calls":[{"function":{"arguments":{"a":1}}}]}`)},
	} {
		synctest.Test(t, func(t *testing.T) {
			name, start := c.stream[2], time.Now()
			r := &reader{dialect: c.dialect, body: &c.stream}
			err := r.readStream()
			r.settleCounts()
			first, last := r.FirstToken.Sub(start), r.LastToken.Sub(start)
			if err != nil || first != 30*time.Millisecond || last != 40*time.Millisecond || counts(r.Reply) != "3 in, 2 out, ? cached, usage" {
				t.Errorf("%q: tokens from %s to %s, %s, %v", name, first, last, counts(r.Reply), err)
			}
		})
	}
}

func TestStreamsThatEndWell(t *testing.T) {
	token := delta(`"content":"a"`)
	for name, c := range map[string]struct{ body, want string }{
		"no usage":          {sse(token, token, finish, "[DONE]"), "? in, 2 out, ? cached, chunks"},
		"null usage":        {sse(`{"choices":[{"text":"a"}],"usage":null,"error":null}`, "[DONE]"), "? in, 1 out, ? cached, chunks"},
		"zeros for usage":   {sse(token, `{"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":0}}`, "[DONE]"), "? in, 1 out, ? cached, chunks"},
		"no [DONE]":         {sse(token, finish), "? in, 1 out, ? cached, chunks"},
		"an end at once":    {sse(finish, `{"usage":{"prompt_tokens":4,"completion_tokens":1}}`, "[DONE]"), "4 in, 1 out, ? cached, usage"},
		"usage all along":   {sse(`{"choices":[{"text":"a"}],"usage":{"completion_tokens":1}}`, `{"usage":{"completion_tokens":9}}`, "[DONE]"), "? in, 9 out, ? cached, usage"},
		"more after [DONE]": {sse(token, "[DONE]", "junk"), "? in, 1 out, ? cached, chunks"},
	} {
		if r := replyTo(t, "chat", c.body); r.Err != nil || counts(r) != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, counts(r), r.Err, c.want)
		}
	}
}

func TestStreamsThatFailAfterStatus200(t *testing.T) {
	token, line := sse(delta(`"content":"a"`)), `{"response":"a","done":false}`+"\n"
	for _, c := range []struct{ endpointType, body, want string }{
		{"chat", token, "ended before the reply was finished"},
		{"chat", token + `data: {"choi`, "ended before the reply was finished"},
		{"chat", token + sse(`{"error":{"message":"out of\n\u001b[31mmemory"}}`, "[DONE]"), "error in its reply: out of [31mmemory"},
		{"chat", token + sse(`{"object":"error","message":"too long"}`, "[DONE]"), "too long"},
		{"chat", token + "event: error\ndata: overloaded\n\n" + sse("[DONE]"), "overloaded"},
		{"chat", token + "error: {\"message\":\"context full\"}\n\n" + sse("[DONE]"), "context full"},
		{"chat", token + sse(`{"choices":[{"delta":{},"finish_reason":"abort"}]}`, "[DONE]"), "gave up"},
		{"chat", token + sse(`{"choices": nope}`, "[DONE]"), "not valid JSON"},
		{"chat", sse(finish, `{"usage":{"prompt_tokens":4,"completion_tokens":0}}`, "[DONE]"), "no output"},
		{"chat", sse(delta(`"content":""`), finish, "[DONE]"), "no output"},
		{"ollama", `{"response":"","done":true,"done_reason":"stop"}`, "no output"},
		{"chat", sse("[DONE]"), "nothing that this API's replies hold"},
		{"chat", "<html>hello</html>", "nothing that this API's replies hold"},
		{"chat", "data: " + strings.Repeat("x", maxEventBytes+10), "over 16 MiB"},
		{"ollama", line, "ended before the reply was finished"},
		{"ollama", line + `{"respo`, "ended before the reply was finished"},
		{"ollama", line + `{"error":"runner crashed"}` + "\n", "runner crashed"},
	} {
		if r := replyTo(t, c.endpointType, c.body); r.Err == nil || !strings.Contains(r.Err.Error(), c.want) || r.End.Before(r.Sent) {
			t.Errorf("%.90q: got %v, want %q", c.body, r.Err, c.want)
		}
	}
}

// pieces gives its text in reads of the sizes drawn.
type pieces struct {
	t    *rapid.T
	text string
}

func (p *pieces) Read(into []byte) (int, error) {
	if p.text == "" {
		return 0, io.EOF
	}
	n := copy(into, p.text[:min(len(p.text), rapid.SampledFrom([]int{1, 2, 3, 40, 9000}).Draw(p.t, "read"))])
	p.text = p.text[n:]
	return n, nil
}

func TestAnyFramingGivesTheSameEvents(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		line := rapid.OneOf(rapid.StringMatching(`[a-zé{}:"][a-z :é]{0,20}`), rapid.Just(strings.Repeat("long", 2000)))
		events := rapid.SliceOf(rapid.SliceOfN(line, 1, 3)).Draw(t, "events")
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "form") }
		text, end := pick("", "\uFEFF"), pick("\n", "\r\n", "\r")
		var want []string
		for _, lines := range events {
			for _, l := range lines {
				text += pick("", ": ping"+end, "id: 7"+end, "event: message"+end, "retry"+end) + pick("data:", "data: ") + l + end
			}
			text += end + pick("", end, ":"+end+end)
			want = append(want, strings.Join(lines, "\n"))
		}
		text += pick("", "data: torn", "data: unterminated"+end)

		var got []string
		reader := &sseReader{lines: &lineReader{source: &pieces{t, text}}}
		for e, err := reader.next(); err == nil; e, err = reader.next() {
			got = append(got, string(e.data))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
