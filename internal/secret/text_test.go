package secret

import (
	"encoding/json"
	"strings"
	"testing"
)

const key = "Zq7madeupKEY0123456789"

// withCredentials holds key, or hunter2, in each way that is known by its form.
var withCredentials = []string{
	"http://me:hunter2@host/v1",
	"redis://:hunter2@host:6379/0",
	"postgres://me:p@ss#hunter2@host/db",
	"s3://id:hunter2/with+slash@bucket/model",
	"https://hunter2@host/repo.git",
	"me:hunter2@db.example:5432",
	"me:hunter2@proxy:3128",
	"https://host/file?download=true&token=hunter2",
	"https://host/file?X-Amz-Signature=hunter2",
	"https://host/file?k=" + key,
	"https://host/file#" + key,
	"https://host/" + key + "/v1",
	"https://host/bot12:" + key + "/send",
	"https://host/key/hunter2/v1",
	"cannot reach https://me:hunter2@host.",
	"Server=db;Password=hunter2;Pooling=true",
	"export HF_TOKEN=hunter2",
	"export GITLAB_TOKEN=hunter2",
	"export MY_TOKEN='" + key + "'",
	"ALL,AWS_SECRET_ACCESS_KEY=/hunter2",
	`{"password": "a hunter2"}`,
	`{\"password\": \"hunter2\"}`,
	"{'api_key': 'hunter2'}",
	"login --password hunter2",
	"Cookie: theme=dark; id=hunter2",
	"{'cookie': 'id=hunter2'}",
	"Authorization: Basic hunter2",
	"sent Bearer " + key,
	"hf_" + key,
	"sk-proj-" + key,
}

func TestTextMasksCredentials(t *testing.T) {
	for _, text := range withCredentials {
		masked := Text(text)
		if strings.Contains(masked, "hunter2") || strings.Contains(masked, key) {
			t.Errorf("%s became %s", text, masked)
		}
		if again := Text(masked); again != masked {
			t.Errorf("%s changed again, to %s", masked, again)
		}
	}
}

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
	var s Set
	s.AddFields(fields)
	if got := s.Scrub("hunter2 hunter3 hunter4 hunter5"); strings.Contains(got, "hunter") {
		t.Errorf("an echo became %s", got)
	}
}

func TestKeysInPathsAreToldApart(t *testing.T) {
	one, other := URL("https://host/"+key+"/v1"), URL("https://host/"+key+"x/v1")
	if strings.Contains(one, key) {
		t.Errorf("the key is in %s", one)
	}
	if one == other {
		t.Errorf("two servers are both %s", one)
	}
	if again := URL(one); again != one {
		t.Errorf("%s changed again, to %s", one, again)
	}
}

func TestScrubFindsPartsOfASecret(t *testing.T) {
	var s Set
	s.Add(`theme=dark; session="c00kie%2Fvalue"`)
	s.Add("Basic bWU6aHVudGVyMjI=")
	s.Add(key)
	s.AddEnvironment([]string{"AWS_SECRET_ACCESS_KEY=from-aws", "HTTPS_PROXY=http://me:of-proxy@host", "ODD=Ab1Ab2Ab3Ab4Ab5Ab6", "IMPLICIT_TOKEN=false", "HOME=/home/me"})
	for text, want := range map[string]string{
		"session c00kie/value has expired":     "session REDACTED has expired",
		"wrong password hunter22":              "wrong password REDACTED",
		"no key " + key[:18] + "...":           "no key REDACTED...",
		"from-aws of-proxy Ab1Ab2Ab3Ab4Ab5Ab6": "REDACTED REDACTED REDACTED",
		"false in /home/me":                    "false in /home/me",
	} {
		if got := s.Scrub(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func FuzzScrub(f *testing.F) {
	for _, text := range withCredentials {
		f.Add(text, "a prompt with some words")
	}
	f.Fuzz(func(t *testing.T, text, prompt string) {
		var s Set
		s.Add(key)
		s.AddText(prompt)
		got := WithoutQuotes(s.Scrub(text+" "+key), []string{prompt})
		if strings.Contains(got, key) {
			t.Errorf("the key is in %q", got)
		}
	})
}
