package scrub

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// A setting that is changed gets its study another id, and is refused on a cluster.
func TestOrdinarySettingsAreUnchanged(t *testing.T) {
	for _, text := range []string{
		"meta-llama/Meta-Llama-3.1-8B-Instruct",
		"org/data@2dc92b2:train.parquet",
		"vllm/vllm-openai:v0.23.0@sha256:" + strings.Repeat("0a", 32),
		"docker://ubuntu@sha256:" + strings.Repeat("0a", 32),
		"docker://ubuntu:24.04@sha256:" + strings.Repeat("0a", 32),
		"docker://registry.example:5000/team/image@sha256:" + strings.Repeat("0a", 32),
		"https://hub.example/org/Qwen2.5-0.5B-Instruct-GGUF/resolve/" + strings.Repeat("0a", 20) + "/mmproj-F16.gguf?download=true",
		"http://host:8000/v2/models/Mixtral8x7BInstructV01/generate?api-version=2024-02-01-preview",
		"grpc://[::1]:4317",
		"{% set eos_token = '<|im_end|>' %}{{ bos_token }}",
		`root ::= key ":" value`,
		`{ "method": "ngram",  "num_speculative_tokens": 5 }`,
		"export HF_TOKEN=$(cat ~/.token) OTHER_API_KEY=\"$KEY\" HF_TOKEN_PATH=/home/me/token",
		`curl -H "Authorization: Bearer $KEY" https://me:${PASSWORD}@host/`,
		"export GOOGLE_APPLICATION_CREDENTIALS=/etc/account1.json",
		"unknown key: temperature; set WATTMARK_API_KEY to a key that it accepts",
		"tokenizer.ggml.add_bos_token=bool:false",
		"wckey=project2024",
		"null",
	} {
		if got := Value(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestFieldsLooksIntoValues(t *testing.T) {
	fields := map[string]any{
		"password": 246810,
		"base":     "http://me:hunter2@host/v1",
		"nested":   `{"store": {"key": "hunter3"}, "size": 1e3}`,
		"args":     []any{"--api-key", "hunter4", "--fast"},
		"headers":  map[string]any{"X-Team": "hunter5"},
	}
	got, _ := json.Marshal(Fields(fields))
	want := `{"args":["--api-key","REDACTED","--fast"],"base":"http://REDACTED@host/v1","headers":{"X-Team":"REDACTED"},` +
		`"nested":"{\"size\":1e3,\"store\":{\"key\":\"REDACTED\"}}","password":"REDACTED"}`
	if string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var found []string
	maskValue(fields, false, func(credential string) { found = append(found, credential) })
	slices.Sort(found)
	if !slices.Equal(found, []string{"246810", "hunter2", "hunter3", "hunter4", "hunter5"}) {
		t.Errorf("found %q", found)
	}
}

func TestFieldsKeepsSettings(t *testing.T) {
	fields := map[string]any{"api_key": "k", "max_tokens": json.Number("5"), "x": []any{map[string]any{"hf_token": json.Number("77")}}}
	got, _ := json.Marshal(Fields(fields))
	if want := `{"api_key":"REDACTED","max_tokens":5,"x":[{"hf_token":"REDACTED"}]}`; string(got) != want || fields["api_key"] != "k" {
		t.Errorf("got %s, want %s and the original untouched", got, want)
	}
}
