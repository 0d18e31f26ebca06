package tokenizer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// withModel completes a file with a model for which "abab" is two tokens.
func withModel(parts string) string {
	return `{` + parts + `"model":{"type":"BPE","vocab":{"a":0,"b":1,"ab":2},"merges":["#version: 0.2","a b"]}}`
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func wantRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	got := fmt.Sprint(err)
	for _, want := range append(words, "cannot be used") {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestOpenTakesAFileOrAFolder(t *testing.T) {
	path := write(t, withModel(""))
	for _, name := range []string{path, filepath.Dir(path)} {
		if got := open(t, name).Count("abab"); got != 2 {
			t.Errorf("%s counts %d", name, got)
		}
	}
	for _, name := range []string{t.TempDir(), "models/absent.json", "./absent"} {
		_, err := Open(t.Context(), nil, name, "")
		wantRefusal(t, err, name, "no such file")
	}
	testbench.Must(t, os.Truncate(path, maxFileBytes+1))
	_, err := Open(t.Context(), nil, path, "")
	wantRefusal(t, err, path, "larger than 128 MiB")
}

func TestOpenFetchesFromTheHubOnce(t *testing.T) {
	commit := strings.Repeat("1", 40)
	listing := func(file string) string { return fmt.Sprintf(`{"sha":%q,"siblings":[%s]}`, commit, file) }
	pages := map[string]string{
		"/api/models/org/good/revision/v2":                listing(`{"rfilename":"tokenizer.json"}`),
		"/org/good/resolve/" + commit + "/tokenizer.json": withModel(""),
		"/api/models/org/old/revision/main":               listing(`{"rfilename":"tokenizer.model"}`),
		"/api/models/org/huge/revision/main":              listing(`{"rfilename":"tokenizer.json","size":9000000000}`),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, found := pages[r.URL.Path]; found {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	env := map[string]string{"HF_HOME": t.TempDir(), "HF_ENDPOINT": server.URL}
	client := hub.New(func(name string) string { return env[name] })
	for name, want := range map[string]string{"org/old": "has no tokenizer.json", "org/huge": "larger than", "org/absent": "not found"} {
		_, err := Open(t.Context(), client, name, "")
		wantRefusal(t, err, name, want)
	}
	for _, client.Offline = range []bool{false, true} {
		tokenizer, err := Open(t.Context(), client, "org/good", "v2")
		testbench.Must(t, err)
		if got := tokenizer.Count("abab"); got != 2 {
			t.Errorf("counted %d", got)
		}
	}
}

func TestWhatIsNotKnownIsRefusedByName(t *testing.T) {
	const first = `"pre_tokenizer":{"type":"Metaspace","replacement":"_","prepend_scheme":"first"},`
	files := map[string]string{
		"not a tokenizer.json": "version 1",
		"has no model":         `{"vocab_size":3}`,
		"WordLevel":            `{"model":{"type":"WordLevel"}}`,
		"dropout":              `{"model":{"type":"BPE","dropout":0.1}}`,
		"end_of_word_suffix":   `{"model":{"type":"BPE","end_of_word_suffix":"</w>"}}`,
		"subword_prefix":       `{"model":{"type":"BPE","continuing_subword_prefix":"##"}}`,
		"vocabulary is empty":  `{"model":{"type":"BPE"}}`,
		"merges are damaged":   `{"model":{"vocab":{"a":0},"merges":[1]}}`,
		`merge ["a" "a"]`:      `{"model":{"vocab":{"a":0},"merges":["a a"]}}`,
		"unk_token":            `{"model":{"vocab":{"a":0},"merges":[],"unk_token":"?"}}`,
		"unk_id":               `{"model":{"vocab":[["a",0]],"unk_id":1}}`,
		"Nmt":                  withModel(`"normalizer":{"type":"Sequence","normalizers":[{"type":"Nmt"}]},`),
		"precompiled_charsmap": withModel(`"normalizer":{"type":"Precompiled","precompiled_charsmap":"////////"},`),
		"UnicodeScripts":       withModel(`"pre_tokenizer":{"type":"UnicodeScripts"},`),
		"Sideways":             withModel(`"pre_tokenizer":{"type":"Punctuation","behavior":"Sideways"},`),
		`scheme "first"`:       withModel(`"normalizer":{"type":"Strip","strip_left":true},` + first),
	}
	for _, pattern := range []string{`a*`, `(?=a)`, `a{2}+`, `a{2}?`, `a$`, `(a+)+b`, `[a-[b]]`, `(ab)+`, `^a`, `\w`, `\ba`, `(?<=a)b`, `[a&&b]`, `(?m:.)`, `a{,2}`, `[[:alpha:]]`} {
		files[fmt.Sprintf("expression %q", pattern)] = withModel(fmt.Sprintf(`"pre_tokenizer":{"type":"Split","behavior":"Isolated","pattern":{"Regex":%q}},`, pattern))
	}
	for want, content := range files {
		path := write(t, content)
		_, err := Open(t.Context(), nil, path, "")
		wantRefusal(t, err, path, want)
	}
}
