package protocol

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestWhatEachServerRevealsOfItself(t *testing.T) {
	file := filepath.Join(t.TempDir(), "m.gguf")
	testbench.Must(t, os.WriteFile(file, []byte("weights"), 0o600))
	const tags = `{"models": [{"name": "other:latest", "digest": "ffff"}, {"name": "M:latest", "digest": "0123456789abcdef"}]}`
	for name, test := range map[string]struct {
		kind  string
		pages map[string]string
		want  Identity
	}{
		"vLLM": {"chat", map[string]string{
			"/v1/models": `{"data": [{"id": "x", "owned_by": "vllm", "root": "/x"}, {"id": "m", "owned_by": "vllm", "root": "org/name"}]}`,
			"/version":   `{"version": "0.11.0"}`,
		}, Identity{"served:name", "0.11.0"}},
		"llama.cpp here": {"chat", map[string]string{
			"/v1/models": `{"data": [{"id": "alias", "owned_by": "llamacpp"}]}`,
			"/props":     fmt.Sprintf(`{"model_path": %q, "build_info": "b1"}`, file),
		}, Identity{model.Digest(file), "b1"}},
		"llama.cpp in a container": {"completions", map[string]string{
			"/v1/models": `{"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"size": 77}}]}`,
			"/props":     `{"model_path": "/not/here/m.gguf"}`,
		}, Identity{Weights: "served:m.gguf 77"}},
		"SGLang": {"chat", map[string]string{
			"/v1/models":      `{"data": [{"id": "m", "owned_by": "sglang"}]}`,
			"/get_model_info": `{"model_path": "org/name", "weight_version": "7"}`,
		}, Identity{Weights: "served:name 7"}},
		"Ollama": {"ollama", map[string]string{"/api/tags": tags, "/api/version": `{"version": "0.24.0"}`}, Identity{"ollama:0123456789ab", "0.24.0"}},
		"Ollama as OpenAI": {"chat", map[string]string{
			"/v1/models": `{"data": [{"id": "other:latest"}, {"id": "m:latest", "owned_by": "library"}]}`, "/api/tags": tags,
		}, Identity{Weights: "ollama:0123456789ab"}},
		"TGI": {"huggingface_generate", map[string]string{
			"/info": `{"model_id": "org/name", "model_sha": "abc", "version": "3.3.0"}`,
		}, Identity{"served:name abc", "3.3.0"}},
		"a hosted API": {"chat", map[string]string{
			"/v1/models": `{"data": [{"id": "m", "owned_by": "system"}]}`, "/version": `{"version": "not asked for"}`,
		}, Identity{}},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				page, found := test.pages[r.URL.Path]
				if !found {
					w.WriteHeader(http.StatusNotFound)
				}
				_, _ = io.WriteString(w, page)
			}))
			defer server.Close()
			client, err := New(Target{URL: server.URL, Type: test.kind, Model: "m"})
			testbench.Must(t, err)
			defer client.Close()
			if got := client.Identify(t.Context()); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestEachAPIsReplyNamesItsModel(t *testing.T) {
	for _, event := range []string{
		`{"model": "m", "choices": [{"text": "x"}]}`,
		`{"type": "message_start", "message": {"model": "m"}}`,
		`{"type": "response.created", "response": {"model": "m"}}`,
	} {
		r := &reader{dialect: generation{}}
		for _, data := range []string{`{"model": "", "choices": []}`, event, `{"type": "ping"}`} {
			err := r.document([]byte(data))
			if err != nil {
				t.Fatal(err)
			}
		}
		if r.Model != "m" {
			t.Errorf("%s: got %q", event, r.Model)
		}
	}
}
