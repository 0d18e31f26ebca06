package protocol

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRequestBodies(t *testing.T) {
	for _, c := range []struct {
		target      Target
		want, probe string
	}{
		{
			Target{Type: "chat", Streaming: true, ExactOutput: true},
			`{"ignore_eos":true,"max_tokens":9,"messages":[{"content":"hi","role":"user"}],"model":"","stream":true,"stream_options":{"include_usage":true}}`, "",
		},
		{
			Target{Type: "completions", Streaming: true, Extra: map[string]any{"stream_options": nil, "max_tokens": 50, "min_tokens": 50}},
			`{"max_tokens":50,"min_tokens":50,"model":"","prompt":"hi","stream":true}`,
			`{"max_tokens":1,"min_tokens":1,"model":"","prompt":"hi","stream":true}`,
		},
		{
			Target{Type: "completions", Extra: map[string]any{"max_tokens": nil, "max_completion_tokens": 3}},
			`{"max_completion_tokens":3,"model":"","prompt":"hi","stream":false}`,
			`{"max_completion_tokens":1,"model":"","prompt":"hi","stream":false}`,
		},
		{
			Target{Type: "ollama", Extra: map[string]any{"temperature": 0, "raw": true, "options": map[string]any{"num_predict": 7}}},
			`{"model":"","options":{"num_predict":7,"temperature":0},"prompt":"hi","raw":true,"stream":false}`,
			`{"model":"","options":{"num_predict":1,"temperature":0},"prompt":"hi","raw":true,"stream":false}`,
		},
		{
			Target{Type: "ollama", Path: "api/chat"},
			`{"messages":[{"content":"hi","role":"user"}],"model":"","options":{"num_predict":9},"stream":false}`, "",
		},
	} {
		client, err := New(c.target)
		testbench.Must(t, err)
		if got := string(client.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 9}).body); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		if got := string(client.NewProbe("hi").body); c.probe != "" && got != c.probe {
			t.Errorf("got the probe %s\nwant          %s", got, c.probe)
		}
	}
}

func TestAddressesAsPeoplePasteThem(t *testing.T) {
	for _, c := range [][4]string{
		{"chat", "http://h", "", "http://h/v1/chat/completions"},
		{"chat", "http://h/v1/", "", "http://h/v1/chat/completions"},
		{"chat", "http://h/api", "", "http://h/api/v1/chat/completions"},
		{"chat", "http://h/llm/v1/chat/completions?v=1", "", "http://h/llm/v1/chat/completions?v=1"},
		{"completions", "http://h/base", "/gen?v=2", "http://h/base/gen?v=2"},
		{"ollama", "http://h/api", "", "http://h/api/generate"},
		{"ollama", "http://h/api/chat", "", "http://h/api/chat"},
	} {
		client, err := New(Target{Type: c[0], URL: c[1], Path: c[2]})
		if testbench.Must(t, err); client.endpoint != c[3] {
			t.Errorf("%v: got %s", c, client.endpoint)
		}
	}
}

func TestRefusalsGiveTheFixAndNoSecret(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		lasting    bool
	}{
		{401, `{"error":{"message":"bad key sk-secret-1"}}`, "401 Unauthorized (bad key REDACTED); set WATTMARK_API_KEY", true},
		{401, strings.Repeat("x", 295) + " sk-secret-1", "x REDA…", true},
		{404, `{"error":"model 'm' not found"}`, "(model 'm' not found); give a model", true},
		{404, `{"detail":"Not Found"}`, "check that it serves /v1/chat/completions", true},
		{307, "", "redirects are not followed", true},
		{429, "slow down", "lower --concurrency", false},
		{503, "", "503 Service Unavailable", false},
	} {
		var calls atomic.Int64
		client := clientOf(t, Target{Type: "chat", Header: http.Header{"Authorization": {"Bearer sk-secret-1"}}}, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			io.WriteString(w, c.body)
		})
		err := client.Send(t.Context(), client.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0})).Err
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sk-") || Lasting(err) != c.lasting || calls.Load() != 1 {
			t.Errorf("%d: got %v after %d calls, want %q", c.status, err, calls.Load(), c.want)
		}
	}
}

func TestADroppedRequestIsNeverSentAgain(t *testing.T) {
	for _, header := range []http.Header{nil, {"Idempotency-Key": {"k"}}} {
		var calls atomic.Int64
		c := clientOf(t, Target{Type: "completions", Header: header}, func(w http.ResponseWriter, r *http.Request) {
			if io.Copy(io.Discard, r.Body); calls.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
			io.WriteString(w, `{"choices":[{"text":"a"}]}`)
		})
		first, second := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"a"}, MaxTokens: 0})), c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"b"}, MaxTokens: 0}))
		if first.Err != nil || second.Err == nil || calls.Load() != 2 {
			t.Errorf("%v: got %v, then %v, in %d calls", header, first.Err, second.Err, calls.Load())
		}
	}
}

func TestSilenceEndsAtItsLimit(t *testing.T) {
	token := sse(delta(`"content":"a"`))
	for _, c := range []struct {
		before         string
		timeout, stall time.Duration
		want           string
	}{
		{"", 100 * time.Millisecond, time.Minute, "--request-timeout"},
		{sse(delta(`"role":"assistant"`)), 300 * time.Millisecond, time.Millisecond, "--request-timeout"}, // still queueing
		{token, time.Minute, 50 * time.Millisecond, "--stall-timeout"},
		{token + sse("[DONE]"), time.Minute, time.Minute, "<nil>"}, // finished, but never closed
	} {
		client := clientOf(t, Target{Type: "chat", Streaming: true, Timeout: c.timeout, Stall: c.stall}, func(w http.ResponseWriter, r *http.Request) {
			if io.Copy(io.Discard, r.Body); c.before != "" {
				io.WriteString(w, c.before)
				w.(http.Flusher).Flush()
			}
			for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				if c.before != "" {
					io.WriteString(w, ": ping\n\n")
					w.(http.Flusher).Flush()
				}
			}
		})
		if r := client.Send(t.Context(), client.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0})); !strings.Contains(fmt.Sprint(r.Err), c.want) {
			t.Errorf("after %q: got %v, want %s", c.before, r.Err, c.want)
		}
	}
}

func TestAnUnstreamedAnswerHasNoTokenTimes(t *testing.T) {
	for _, streaming := range []bool{false, true} {
		c := clientOf(t, Target{Type: "chat", Streaming: streaming}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			io.WriteString(w, `{"choices":[{"message":{"content":"abc"}}]}`)
		})
		r := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0}))
		if c.Count(t.Context(), &r); r.Err != nil || !r.FirstToken.IsZero() || counts(r) != "? in, ? out, ? cached," {
			t.Errorf("streaming %v: got %s, %+v", streaming, counts(r), r)
		}
	}
}

func TestOllamaIsLoadedAndHeldButNeverCutShort(t *testing.T) {
	expiring := func(in time.Duration) string {
		return fmt.Sprintf(`{"models":[{"name":"m:latest","expires_at":%q}]}`, time.Now().Add(in).Format(time.RFC3339Nano))
	}
	const held, left = `{"keep_alive":"15m0s","model":"m","options":{"num_ctx":9},"prompt":"","stream":false}`, `{"model":"m","options":{"num_ctx":9},"prompt":"","stream":false}`
	for _, c := range []struct {
		running, want string
		justLoaded    bool
	}{{`{"models":[]}`, held, true}, {expiring(time.Minute), held, false}, {expiring(24 * time.Hour), left, false}} {
		var load atomic.Value
		client := clientOf(t, Target{Type: "ollama", Extra: map[string]any{"num_ctx": 9}}, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); len(body) > 0 {
				load.Store(string(body))
			}
			io.WriteString(w, c.running)
		})
		if ready, err := client.Prepare(t.Context(), 10*time.Minute); err != nil || ready.JustLoaded != c.justLoaded || load.Load() != c.want {
			t.Errorf("with %s: got %+v, %v, after sending %v", c.running, ready, err, load.Load())
		}
	}
}

func TestAServerThatDropsKeptConnectionsCostsAtMostOneRequest(t *testing.T) {
	for name, wantFailed := range map[string]int{"llama.cpp": 0, "another": 1} {
		var streamed sync.Map
		c := clientOf(t, Target{Type: "chat", Streaming: true}, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Server", name)
			if io.Copy(io.Discard, r.Body); r.Method == http.MethodGet {
				return
			}
			if _, again := streamed.LoadOrStore(r.RemoteAddr, true); again {
				panic(http.ErrAbortHandler)
			}
			io.WriteString(w, sse(delta(`"content":"a"`), finish, "[DONE]"))
		})
		_, err := c.Prepare(t.Context(), 0)
		testbench.Must(t, err)
		failed := 0
		for range 10 {
			if c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0})).Err != nil {
				failed++
			}
		}
		if failed != wantFailed {
			t.Errorf("%s: %d requests failed", name, failed)
		}
	}
}

func TestAnUnstreamedOllamaReplyMustBeDone(t *testing.T) {
	c := clientOf(t, Target{Type: "ollama"}, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"response":"","done":false}`) })
	if err := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0})).Err; err == nil || !strings.Contains(err.Error(), "not done") {
		t.Errorf("got %v", err)
	}
}

func TestATokenizerThatFailsOnceIsStillUsed(t *testing.T) {
	var calls atomic.Int64
	c := clientOf(t, Target{Type: "completions"}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tokenize" && calls.Add(1)%3 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		io.WriteString(w, `{"choices":[{"text":"a"}],"tokens":[1,2]}`)
	})
	for range 3 {
		r := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"hi"}, MaxTokens: 0}))
		if c.Count(t.Context(), &r); counts(r) != "2 in, 2 out, ? cached, tokenizer" {
			t.Errorf("got %s", counts(r))
		}
	}
}
