package protocol

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file tests the two APIs whose events have types: Responses and Messages.

func recorded(messages ...string) Prompt {
	p := Prompt{MaxTokens: 9}
	for _, message := range messages {
		p.Messages = append(p.Messages, json.RawMessage(message))
	}
	return p
}

func TestEachAPIsRequest(t *testing.T) {
	const system, user = `{"role":"system","content":"be brief"}`, `{"role":"user","content":"hi"}`
	const call = `{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]}`
	withTools := recorded(system, user, call)
	withTools.Extra = fields{"tools": json.RawMessage(`[{"z":1,"a":2}]`)}
	second := Prompt{Texts: []string{"more"}, History: []Exchange{{recorded(system, user), "yes"}}}
	const later = `,{"content":"yes","role":"assistant"},{"content":"more","role":"user"}]`
	seeing := Prompt{Texts: []string{"a"}, Images: []string{"data:image/png;base64,AA"}, MaxTokens: 9}
	for _, c := range []struct {
		target Target
		prompt Prompt
		want   string
	}{
		{Target{Type: "chat"}, withTools, `{"max_tokens":9,"messages":[` + system + `,` + user + `,` + call + `],"model":"","stream":false,"tools":[{"z":1,"a":2}]}`},
		{Target{Type: "ollama"}, recorded(system, user), `{"messages":[` + system + `,` + user + `],"model":"","options":{"num_predict":9},"stream":false}`},
		{
			Target{Type: "responses", Streaming: true, ExactOutput: true}, saying("hi"),
			`{"ignore_eos":true,"input":[{"content":"hi","role":"user"}],"max_output_tokens":3,"model":"","store":false,"stream":true}`,
		},
		{
			Target{Type: "responses", Extra: fields{"max_tokens": 20}}, second,
			`{"input":[` + user + strings.Replace(later, `"}`, `","type":"message"}`, 1) + `,"instructions":"be brief","max_output_tokens":20,"model":"","store":false,"stream":false}`,
		},
		{
			Target{Type: "responses"}, seeing,
			`{"input":[{"content":[{"text":"a","type":"input_text"},{"detail":"auto","image_url":"data:image/png;base64,AA","type":"input_image"}],"role":"user"}],` +
				`"max_output_tokens":9,"model":"","store":false,"stream":false}`,
		},
		{
			Target{Type: "responses"}, recorded(user, `{"role":"assistant","content":"yes"}`),
			`{"input":[` + user + `,{"type":"message","role":"assistant","content":"yes"}],"max_output_tokens":9,"model":"","store":false,"stream":false}`,
		},
		{Target{Type: "messages"}, second, `{"max_tokens":1024,"messages":[` + user + later + `,"model":"","stream":false,"system":"be brief"}`},
		{
			Target{Type: "messages"}, recorded(system, `{"role":"developer","content":[{"type":"text","text":"b"}]}`, user),
			`{"max_tokens":9,"messages":[` + user + `],"model":"","stream":false,"system":[{"text":"be brief","type":"text"},{"type":"text","text":"b"}]}`,
		},
		{
			Target{Type: "messages"}, seeing,
			`{"max_tokens":9,"messages":[{"content":[{"text":"a","type":"text"},{"source":{"data":"AA","media_type":"image/png","type":"base64"},"type":"image"}],"role":"user"}],"model":"","stream":false}`,
		},
	} {
		client, err := New(c.target)
		testbench.Must(t, err)
		got := string(client.NewRequest(c.prompt).body)
		if got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestWhatTakesNoMessagesSaysSo(t *testing.T) {
	for want, target := range map[string]Target{"takes no earlier turns": {Type: "completions"}, "only on its route api/chat": {Type: "ollama", Path: "api/generate"}} {
		client, err := New(target)
		testbench.Must(t, err)
		wantError(t, client.NewRequest(recorded(`{"role":"user","content":"hi"}`)).err, want)
	}
	_, err := New(Target{Type: "messages", ExactOutput: true})
	wantError(t, err, "no way to ignore the end of a reply")
}

func TestAKeyGoesToMessagesInBothWays(t *testing.T) {
	for _, c := range []struct {
		given http.Header
		want  string
	}{
		{nil, "||2023-06-01"},
		{http.Header{"Authorization": {"Bearer sk-1"}}, "Bearer sk-1|sk-1|2023-06-01"},
		{http.Header{"Authorization": {"Bearer sk-1"}, "X-Api-Key": {"sk-2"}, "Anthropic-Version": {"2030-01-01"}}, "Bearer sk-1|sk-2|2030-01-01"},
	} {
		var got string
		client := clientOf(t, Target{Type: "messages", Header: c.given}, func(_ http.ResponseWriter, r *http.Request) {
			got = r.Header.Get("Authorization") + "|" + r.Header.Get("X-Api-Key") + "|" + r.Header.Get("Anthropic-Version")
		})
		client.Send(t.Context(), client.NewRequest(saying("hi")))
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAnErrorQuotesNoMessageOrTool(t *testing.T) {
	client := clientOf(t, Target{Type: "chat"}, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		io.Copy(w, r.Body)
	})
	p := recorded(`{"role":"user","content":[{"type":"text","text":"my diagnosis is private"}]}`)
	p.Extra = fields{"tools": json.RawMessage(`[{"description":"looks up a patient's record","authorization":"sk-0123456789abcdef"}]`)}
	said := client.Send(t.Context(), client.NewRequest(p)).Err.Error()
	for _, private := range []string{"diagnosis", "patient", "0123456789"} {
		if strings.Contains(said, private) {
			t.Errorf("%q is in: %s", private, said)
		}
	}
}

func typed(kind, fields string) string { return `{"type":"` + kind + `",` + fields + `}` }

const (
	responseCreated = `{"type":"response.created","response":{"status":"in_progress","error":null,"output":[],"usage":null}}`
	messageStart    = `{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":50,"output_tokens":1}}}`
	messageStop     = `{"type":"message_stop"}`
)

func responseDelta(kind string) string { return typed("response."+kind+".delta", `"delta":"ab"`) }

func responseEnd(status, usage string) string {
	return typed("response."+status, `"response":{"status":"`+status+`","output":[{"content":[{"text":"said again"}]}],"usage":{"input_tokens":50,`+usage+`}}`)
}

func blockDelta(field string) string {
	return typed("content_block_delta", `"delta":{"`+field+`":"ab"}`)
}

func messageEnd(usage string) string {
	return typed("message_delta", `"delta":{"stop_reason":"end_turn"},"usage":{`+usage+`}`)
}

func TestTypedStreamsAreTimedAndCounted(t *testing.T) {
	text, block := responseDelta("output_text"), blockDelta("text")
	textAdded := typed("response.output_item.added", `"item":{"type":"message","role":"assistant","content":[]}`)
	call := `"item":{"type":"function_call","name":"f","arguments":""}`
	for name, c := range map[string]struct {
		api          string
		events       []string
		times, count string
	}{
		"a response's text": {
			"responses",
			[]string{responseCreated, textAdded, text, text, text, typed("response.output_text.done", `"text":"ababab"`), responseEnd("completed", `"output_tokens":3,"input_tokens_details":{"cached_tokens":40}`)},
			"30ms 10ms", "50 in, 3 out, 40 cached, usage; completed",
		},
		"its reasoning": {
			"responses",
			[]string{responseCreated, responseDelta("reasoning_text"), responseDelta("reasoning_text"), text, responseEnd("incomplete", `"output_tokens":3,"output_tokens_details":{"reasoning_tokens":2}`)},
			"20ms 10ms", "50 in, 3 out, ? cached, usage; incomplete",
		},
		"its hidden reasoning": {
			"responses",
			[]string{responseCreated, text, text, responseEnd("completed", `"output_tokens":102,"output_tokens_details":{"reasoning_tokens":100}`)},
			"20ms 10ms", "50 in, 102 out, ? cached, usage; completed",
		},
		"its call of a tool": {
			"responses",
			[]string{responseCreated, typed("response.output_item.added", call), responseDelta("function_call_arguments"), typed("response.output_item.done", call), responseEnd("completed", `"output_tokens":2`)},
			"20ms 10ms", "50 in, 2 out, ? cached, usage; completed",
		},
		"a message's thinking": {
			"messages",
			[]string{messageStart, typed("content_block_start", `"content_block":{"type":"thinking","thinking":""}`), blockDelta("thinking"), block, blockDelta("signature"), messageEnd(`"output_tokens":2`), messageStop},
			"30ms 10ms", "50 in, 2 out, ? cached, usage; end_turn",
		},
		"its call of a tool, with all its input cached": {
			"messages",
			[]string{
				messageStart, typed("content_block_start", `"content_block":{"type":"tool_use","name":"f","input":{}}`), blockDelta("partial_json"),
				messageEnd(`"input_tokens":0,"cache_read_input_tokens":32,"cache_creation_input_tokens":18,"output_tokens":2`), messageStop,
			},
			"20ms 10ms", "50 in, 2 out, 32 cached, usage; end_turn",
		},
	} {
		reply := replyTo(t, c.api, sse(c.events...))
		got := []string{timing(t, generation{}, c.events), counts(reply) + "; " + reply.FinishReason, fmt.Sprint(reply.Err)}
		want := []string{c.times, c.count, "<nil>"}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestTypedStreamsThatFail(t *testing.T) {
	response := []string{responseCreated, responseDelta("output_text")}
	message := []string{messageStart, blockDelta("text")}
	then := func(events []string, last string) string { return sse(append(slices.Clone(events), last)...) }
	for _, c := range [][3]string{
		{"responses", then(response, typed("response.failed", `"response":{"status":"failed","error":{"message":"out of memory"}}`)), "reply: out of memory"},
		{"responses", then(response, typed("error", `"message":"overloaded"`)), "reply: overloaded"},
		{"responses", then(response, typed("response.completed", `"response":{"status":"cancelled"}`)), "cancelled"},
		{"responses", sse(response...), "ended before the reply was finished"},
		{"messages", sse(message...) + "event: error\n" + sse(typed("error", `"error":{"message":"overloaded"}`)), "reply: overloaded"},
		{"messages", then(message, messageEnd(`"output_tokens":1`)), "ended before the reply was finished"},
	} {
		wantError(t, replyTo(t, c[0], c[1]).Err, c[2])
	}
}
