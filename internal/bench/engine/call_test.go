package engine

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func FuzzStartingEnginesReplies(f *testing.F) {
	f.Add([]byte(`{"data":[{"max_model_len":1024}]}`), false)
	f.Add([]byte(`{"data":[{"max_model_len":-1e400}]}`), false)
	f.Add([]byte(`{"error":"pull model manifest: file does not exist"}`), true)
	var page atomic.Pointer[[]byte]
	var refuses atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if refuses.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write(*page.Load())
	}))
	f.Cleanup(server.Close)
	f.Fuzz(func(t *testing.T, reply []byte, refused bool) {
		page.Store(&reply)
		refuses.Store(refused)
		spec := Spec{Model: "m", MaxInputTokens: 256}
		fields, err := vllmLimit(t.Context(), server.URL, spec)
		if limit, _ := fields["max_tokens"].(int); err == nil && (refused || limit < 1) {
			t.Errorf("vLLM would be asked for %v", fields)
		}
		if _, err = ollamaLoad(t.Context(), server.URL, spec); err == nil && refused {
			t.Error("Ollama's refusal was taken for a loaded model")
		}
	})
}
