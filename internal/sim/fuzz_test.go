package sim

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// Whatever it is asked, the simulator refuses it as the client's fault, or does the work that
// its truth then shows.
func FuzzRequest(f *testing.F) {
	routes := []string{"POST /v1/chat/completions", "POST /v1/completions", "POST /api/chat", "POST /api/generate", "POST /tokenize", "PUT /sim/faults", "GET /sim/truth"}
	for i, body := range []string{
		`{"messages":[{"content":"hi"}],"stream":true,"max_completion_tokens":3,"stream_options":{"include_usage":true}}`,
		`{"model":"m","prompt":"a b","max_tokens":2}`,
		`{"messages":[{"content":"hi"}],"options":{"num_predict":-1}}`,
		`{"prompt":"","stream":false}`,
		`{"content":"a b"}`,
		`stall=2@1s no-usage`,
		`start=2000-01-01T00:00:00Z&seconds=2`,
	} {
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		synctest.Test(t, func(t *testing.T) {
			s := Start(DefaultOptions())
			defer s.Close()
			ctx, hangUp := context.WithTimeout(t.Context(), 2*time.Second)
			defer hangUp()
			method, path, _ := strings.Cut(routes[int(route)%len(routes)], " ")
			request := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
			request.URL.RawQuery = body
			answer, start := httptest.NewRecorder(), time.Now()
			s.Handler().ServeHTTP(answer, request)

			if answer.Code >= http.StatusInternalServerError {
				t.Fatalf("got %d: %s", answer.Code, answer.Body)
			}
			if answer.Header().Get("Content-Type") == "application/json" && !json.Valid(answer.Body.Bytes()) {
				t.Fatalf("got %q, which is not JSON", answer.Body)
			}
			if ctx.Err() != nil || method != http.MethodPost {
				return
			}
			truth := s.Truth(start, time.Now())
			if truth.InputTokens+truth.OutputTokens > contextTokens {
				t.Fatalf("it took %d tokens and made %d", truth.InputTokens, truth.OutputTokens)
			}
			if truth.OutputTokens > 0 && truth.EnergyJ <= 0 {
				t.Fatalf("%d tokens took %g J", truth.OutputTokens, truth.EnergyJ)
			}
			if sent := tokensIn(answer.Body.String()); answer.Code == http.StatusOK && sent != truth.OutputTokens {
				t.Fatalf("it sent %d tokens, and counts %d", sent, truth.OutputTokens)
			}
		})
	})
}

// tokensIn counts the generated text of a reply, streamed or not.
func tokensIn(reply string) (n int) {
	for line := range strings.Lines(reply) {
		var doc struct {
			Response string
			Message  struct{ Content string }
			Choices  []struct {
				Text           string
				Delta, Message struct{ Content string }
			}
		}
		_ = json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &doc) // not every line is a document
		n += strings.Count(doc.Response+doc.Message.Content, tokenText)
		for _, choice := range doc.Choices {
			n += strings.Count(choice.Text+choice.Delta.Content+choice.Message.Content, tokenText)
		}
	}
	return n
}
