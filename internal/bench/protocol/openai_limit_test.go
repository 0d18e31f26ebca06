package protocol

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheLimitGoesUnderTheNameThatTheServerTakes(t *testing.T) {
	for _, c := range []struct {
		target Target
		want   string
	}{
		{Target{Type: "chat", Model: "openai/gpt-oss-20b"}, `{"max_tokens":9}`},
		{Target{Type: "chat", Model: "o3-mini"}, `{"max_completion_tokens":9}`},
		{Target{Type: "chat", Model: "azure/gpt-5.1"}, `{"max_completion_tokens":9}`},
		{Target{Type: "chat", URL: "https://api.openai.com"}, `{"max_completion_tokens":9}`},
		{Target{Type: "completions", URL: "https://api.openai.com"}, `{"max_tokens":9}`},
		{Target{Type: "chat", Extra: fields{newLimit: 4}}, `{"max_completion_tokens":4}`},
		{Target{Type: "completions", Extra: fields{newLimit: 4}}, `{"max_tokens":4,"max_completion_tokens":4}`},
		{Target{Type: "chat", Model: "o3", Extra: fields{oldLimit: 4}}, `{"max_tokens":4}`},
		{Target{Type: "chat", Model: "o3", Extra: fields{oldLimit: nil}}, `{}`},
	} {
		client, err := New(c.target) // it sends nothing
		testbench.Must(t, err)
		body := client.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 9}).body
		if got := gjson.GetBytes(body, "{max_tokens,max_completion_tokens}").Raw; got != c.want {
			t.Errorf("%+v: got %s, want %s", c.target, got, c.want)
		}
	}
}

func TestARefusedLimitIsRenamedAndOnlyAProbeIsSentAgain(t *testing.T) {
	for first, want := range map[string]string{"probe": "[true true] in 3 calls", "measured": "[false true] in 2 calls"} {
		var calls atomic.Int64
		c := clientOf(t, Target{Type: "chat"}, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), oldLimit) {
				http.Error(w, `{"error":{"message":"Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
				return
			}
			io.WriteString(w, `{"choices":[{"message":{"content":"a"}}]}`)
		})
		prompt := Prompt{Texts: []string{"hi"}, MaxTokens: 9}
		request := c.NewRequest(prompt)
		if first == "probe" {
			request = c.NewProbe("hi")
		}
		succeeded := []bool{c.Send(t.Context(), request).Err == nil}
		succeeded = append(succeeded, c.Send(t.Context(), c.NewRequest(prompt)).Err == nil)
		if got := fmt.Sprint(succeeded, " in ", calls.Load(), " calls"); got != want {
			t.Errorf("after a %s request: got %s, want %s", first, got, want)
		}
	}
}
