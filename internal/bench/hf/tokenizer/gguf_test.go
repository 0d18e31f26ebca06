package tokenizer

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestGGUFVocabularies(t *testing.T) {
	pairs := func(pre string) model.Vocabulary {
		return model.Vocabulary{Model: "gpt2", Pre: pre, Tokens: strings.Fields("1 2 a Ġ 12 1212 Ġa"), Merges: []string{"1 2", "12 12", "Ġ a"}}
	}
	// "bc" has the higher score, so "ab" is never made, and with it "▁ab".
	pieces := model.Vocabulary{Model: "llama", Tokens: strings.Fields("<s> ▁ a b c ab bc ▁ab"), Scores: []float32{0, 0, 0, 0, 0, -2, -1, -3}, Types: []uint32{3}}
	unmarked := pieces
	unmarked.Switches = map[string]bool{"add_bos_token": false, "add_space_prefix": false}
	for _, c := range []struct {
		vocabulary      model.Vocabulary
		text            string
		tokens, special int
	}{
		{pairs("gpt-2"), "1212 a", 2, 0},
		{pairs("default"), "1212 a", 4, 0},
		{pairs("smollm"), "1212 a", 5, 0},
		{pairs("qwen2"), "1212 a", 5, 0},
		{pairs("qwen35"), "1212 a", 5, 0},
		{pairs("tekken"), "1212 a", 5, 1},
		{pairs("llama-bpe"), "1212 a", 4, 1},
		{pairs("gpt-4o"), "1212 a", 4, 0},
		{pieces, "abc", 3, 1},
		{pieces, "ab<s>ab", 3, 1},
		{unmarked, "abc", 2, 0},
	} {
		got, err := fromVocabulary(c.vocabulary)
		testbench.Must(t, err)
		if got.Count(c.text) != c.tokens || got.Special != c.special {
			t.Errorf("%s %s, %q: got %d + %d tokens, want %d + %d", c.vocabulary.Model, c.vocabulary.Pre, c.text, got.Count(c.text), got.Special, c.tokens, c.special)
		}
	}
	for _, unknown := range []model.Vocabulary{pairs("of-next-year"), {Model: "t5"}, {}} {
		if _, err := fromVocabulary(unknown); err == nil {
			t.Errorf("%+v is taken", unknown)
		}
	}
}

func TestRealLlamaCppCountsAsTheGGUFDoes(t *testing.T) {
	url := testbench.LlamaCpp(t)
	ours, err := OpenGGUF(testbench.TinyModel(t))
	testbench.Must(t, err)
	for _, text := range []string{"a", "the quick  brown fox", " Leading, and CAPITALS: 1234\n\n", "naïve 日本語 🙂", "one</s>two <s> three"} {
		body, _ := json.Marshal(map[string]any{"content": text, "add_special": true})
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/tokenize", bytes.NewReader(body))
		testbench.Must(t, err)
		response, err := http.DefaultClient.Do(request)
		testbench.Must(t, err)
		var theirs struct{ Tokens []int }
		testbench.Must(t, json.NewDecoder(response.Body).Decode(&theirs))
		response.Body.Close()
		if got := ours.Count(text) + ours.Special; got != len(theirs.Tokens) {
			t.Errorf("%q: got %d tokens, and llama.cpp %d", text, got, len(theirs.Tokens))
		}
	}
}

func TestSpecialTokensOfAPostProcessor(t *testing.T) {
	const template = `{"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]}`
	for processor, want := range map[string]int{
		"null": 0, `{"type": "ByteLevel"}`: 0, `{"type": "RobertaProcessing"}`: 2, template: 1,
		`{"type": "Sequence", "processors": [{"type": "ByteLevel"}, ` + template + `]}`: 1,
	} {
		got, err := parse([]byte(`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}, "post_processor": ` + processor + `}`))
		testbench.Must(t, err)
		if got.Special != want {
			t.Errorf("%s: got %d, want %d", processor, got.Special, want)
		}
	}
}
