package model

import (
	"maps"
	"slices"
	"testing"
)

func TestWeightsAreFoundWhereverParametersNameThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.gguf", "b.gguf", "blob", "key.pem", "draft/model.safetensors", "slots/0.bin", "docs/README.md"} {
		overwrite(t, name, 0, name)
	}
	for _, test := range []struct {
		parameter string
		value     any
		want      []string
	}{
		{"lora", "a.gguf,b.gguf", []string{"a.gguf", "b.gguf"}},
		{"lora_scaled", "a.gguf:0.5", []string{"a.gguf"}},
		{"mmproj", "blob", []string{"blob"}},
		{"unheard_of", "a.gguf", []string{"a.gguf"}},
		{"speculative_config", map[string]any{"model": "draft", "n": 3}, []string{"draft"}},
		{"speculative_config", `{"model": "draft", "cache_dir": "slots"}`, []string{"draft"}},
		{"lora_modules", []any{"sql=draft", map[string]any{"path": "b.gguf"}}, []string{"b.gguf", "draft"}},
		{"model_draft", "org/on-the-hub", nil},
		{"ssl_keyfile", "key.pem", nil},
		{"slot_save_path", "slots", nil},
		{"path", "docs", nil},
	} {
		found := Digests{}
		found.AddNamedIn(map[string]any{test.parameter: test.value})
		got := slices.Sorted(maps.Keys(found))
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: %v: got %v, want %v", test.parameter, test.value, got, test.want)
		}
	}
}
