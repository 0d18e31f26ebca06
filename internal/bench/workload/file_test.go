package workload

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "p.jsonl")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\"text\": \"café\"}\n{\"text\": \"two\"}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean":          clean,
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":         utf16,
		"joined files":   "\uFEFF{\"text\": \"café\"}\n\uFEFF{\"text\": \"two\"}",
		"blank lines":    "\n  \n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		"other keys":     `{"Prompt": "café", "text": "no", "id": 1}` + "\n" + `{"input": "", "instruction": null, " QUESTION ": "two"}`,
		"an array":       "[\r\n" + `{"text": "café"}, {"text": "two"}]`,
		"provenance row": `{"_source": "x", "_license": "y"}` + "\n" + clean,
	} {
		if got, err := readPrompts(fileOf(t, content)); err != nil || !slices.Equal(got, []string{"café", "two"}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBadFilesNameThePlaceAndTheFix(t *testing.T) {
	const good = "{\"text\": \"a\"}\r\n\r\n"
	for content, want := range map[string]string{
		good + `{"text": "b"`:                        "line 3: it is not valid JSON at character 12",
		good + `{"text": "b"} {"text": "c"}`:         "line 3: it is not valid JSON at character 15",
		good + "plain words":                         "line 3: it is not a JSON object",
		good + `{"body": "b"}`:                       `line 3: it has no prompt (its keys are ["body"])`,
		good + `{}`:                                  "line 3: it has no prompt",
		good + `{"text": 5}`:                         `line 3: "text" is not text`,
		good + `{"input_length": 5}`:                 "line 3: it has a length and no prompt, as a trace does; to replay it, give it as payload:FILE",
		good + `{"text": " "}`:                       `line 3: "text" is empty`,
		good + "{\"text\": \"caf\xe9\"}":             "line 3: it is not UTF-8",
		"\uFEFF" + good + "{\"text\": \"caf\xe9\"}":  "line 3: it is not UTF-8",
		good + strings.Repeat("x", maxLineBytes+100): "line 3: it is over the limit of 16 MiB",
		good + `{"a":` + strings.Repeat("[", 20_000): "at most 10000 deep",
		"\n": "holds no prompt",
	} {
		path := fileOf(t, content)
		if _, err := readPrompts(path); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
	huge := fileOf(t, "")
	testbench.Must(t, os.Truncate(huge, maxFileBytes+1))
	if _, err := readPrompts(huge); err == nil || !strings.Contains(err.Error(), "over the limit of 1024 MiB") {
		t.Errorf("a huge file: got %v", err)
	}
}

func TestAnyPromptsSurviveTheFile(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		prompts := rapid.SliceOfN(rapid.Map(rapid.String(), func(s string) string { return "x" + s }), 1, 8).Draw(t, "prompts")
		var file strings.Builder
		for _, p := range prompts {
			line, _ := json.Marshal(map[string]string{rapid.SampledFrom(promptKeys()).Draw(t, "key"): p})
			file.WriteString(string(line) + rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\n\n"}).Draw(t, "break"))
		}
		if got, err := parse([]byte(file.String()), ""); err != nil || !slices.Equal(promptsOf(got), prompts) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestWarmUpKeepsToTheSparePromptsAtTheEnd(t *testing.T) {
	f, err := ReadFile(fileOf(t, "{\"text\":\"a\"}\n{\"text\":\"b\"}\n{\"text\":\"c\"}\n{\"text\":\"d\"}"), 2, Length{}, 0)
	testbench.Must(t, err)
	var got strings.Builder
	for _, n := range []int{-1, -2, -3, 0, 1, 2} {
		got.WriteString(f.Item(n).Prompt)
	}
	if got.String() != "dcdaba" {
		t.Errorf("got %q", got.String())
	}
}

func TestRealDataset(t *testing.T) {
	f, err := ReadFile(testbench.Data(t, "prompts/aienergyscore.jsonl"), 0, Length{}, 0)
	testbench.Must(t, err)
	if f.Len() != 1000 || !strings.HasPrefix(f.Item(0).Prompt, "Du Fu") {
		t.Errorf("got %d prompts, the first %.20q", f.Len(), f.Item(0).Prompt)
	}
}

func readPrompts(path string) ([]string, error) {
	rows, err := readRows(path)
	return promptsOf(rows), err
}
