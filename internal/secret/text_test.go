package secret

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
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
	var found []string
	FindInFields(fields, func(credential string) { found = append(found, credential) })
	slices.Sort(found)
	if !slices.Equal(found, []string{"246810", "hunter2", "hunter3", "hunter4", "hunter5"}) {
		t.Errorf("found %q", found)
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

func TestURL(t *testing.T) {
	if got, want := URL("https://me:pw@host:1/v1?key=abc#tok"), "https://REDACTED@host:1/v1?key=REDACTED"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFieldsKeepsSettings(t *testing.T) {
	fields := map[string]any{"api_key": "k", "max_tokens": json.Number("5"), "x": []any{map[string]any{"hf_token": json.Number("77")}}}
	got, _ := json.Marshal(Fields(fields))
	if want := `{"api_key":"REDACTED","max_tokens":5,"x":[{"hf_token":"REDACTED"}]}`; string(got) != want || fields["api_key"] != "k" {
		t.Errorf("got %s, want %s and the original untouched", got, want)
	}
}

func TestTheQuickLookMissesNoIssuedKey(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		issued := rapid.StringMatching(issuedKey.String()).Draw(t, "key")
		if !containsAny(issued, issuedKeyStarts) {
			t.Fatalf("%q has none of the starts", issued)
		}
	})
}
