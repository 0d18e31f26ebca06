package tokenizer

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var kinds = []string{
	"byte-level", "sentencepiece", "gpt2", "qwen", "tekken", "gpt4o", "deepseek", "digits", "falcon", "bloom",
	"gemma", "metaspace-first", "metaspace-always", "metaspace-never", "whitespace", "unigram", "unigram-bytes", "wordpiece",
}

var fragments = []string{
	"", " ", "  ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", "\v", "\u00a0", "\u0085", "\u3000", "\u2028", "\u200b", "\ufeff", "\x00", "\x1c", "\ufffd",
	"a", "the", " the", "The", "THE", "camelCase", " unmerged", "I", "he", "'s", "'S", "'ſ", "'M", "'LL", "'re", "don't", "’s",
	"1", "12", "1234567", "3.14", "٣٤٥", "½", "Ⅷ", "🯱", ".", "!!!", "?!", "/", "_", "$", "(", "…", "▁", "Ġ", ">",
	"中文字", "かなカナ", "한국어", "\u1112\u1161\u11ab", "हिन्दी", "ไทย", "İ", "ΟΔΟΣ", "ß", "ǅ", "ﬁ", "Ａ", "㋿",
	"é", "e\u0301", "\u0301", "\u0323", "a" + strings.Repeat("\u0301\u0323", 20), "😀", "👩‍👩‍👧", "👍🏽", "🇫🇷", "❤️",
	"\u166d", "\u1734", "\u1885", "\u1cf2", "\U000111c9",
	"<s>", "</s>", "<s>>", "<s", "<unk>", "<left>", "<right>", "solo", "Café", "Cafe\u0301", "CAFE", "<0x41>",
	"<|endoftext|>", "<|begin_of_text|>", "<start_of_turn>", "<｜User｜>", "[SEP]", strings.Repeat("ab", 51),
}

func prompts(t testing.TB) (texts []string) {
	t.Helper()
	data, err := os.ReadFile(testbench.Data(t, "prompts/aienergyscore.jsonl"))
	testbench.Must(t, err)
	for line := range bytes.Lines(data) {
		var row struct{ Prompt string }
		if testbench.Must(t, json.Unmarshal(line, &row)); row.Prompt != "" {
			texts = append(texts, row.Prompt)
		}
	}
	if len(texts) != 1000 {
		t.Fatalf("read %d prompts", len(texts))
	}
	return texts
}

func open(t testing.TB, path string) *Tokenizer {
	t.Helper()
	tokenizer, err := Open(t.Context(), nil, path, "")
	testbench.Must(t, err)
	return tokenizer
}

// agree counts from several goroutines, which share the tokenizer's caches.
func agree(t *testing.T, tokenizer *Tokenizer, reference func([]string) []int, texts []string) {
	t.Helper()
	for _, f := range fragments {
		texts = append(texts, f, f+f, "the"+f+"the", "the "+f+" the")
	}
	got := make([]int, len(texts))
	var group sync.WaitGroup
	for first := range 4 {
		group.Go(func() {
			for i := first; i < len(texts); i += 4 {
				got[i] = tokenizer.Count(texts[i])
			}
		})
	}
	group.Wait()
	for i, want := range reference(texts) {
		if got[i] != want {
			t.Fatalf("%+.200q has %d tokens, want %d", texts[i], got[i], want)
		}
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 12), func(parts []string) string { return strings.Join(parts, "") })
	testbench.Property(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(text, 4, 8).Draw(t, "texts")
		for i, want := range reference(texts) {
			if got := tokenizer.Count(texts[i]); got != want {
				t.Fatalf("%+q has %d tokens, want %d", texts[i], got, want)
			}
		}
	})
}

// The library takes a second for all the prompts, so the variants get a sample
// unless WATTMARK_TEST_TOKENIZERS is set.
func TestCountsEqualTheLibrarys(t *testing.T) {
	all := prompts(t)
	var sample []string
	for i := 7; i < len(all); i += 100 {
		sample = append(sample, all[i])
	}
	testbench.Property(t, func(*rapid.T) {}) // sets the seed, which the parallel tests must only read
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			texts := sample
			if kind == "byte-level" || kind == "sentencepiece" || os.Getenv("WATTMARK_TEST_TOKENIZERS") != "" {
				texts = all
			}
			path, reference := testbench.Tokenizer(t, kind)
			agree(t, open(t, path), reference, append([]string{}, texts...))
		})
	}
}

// published lists real models' files, from the folder that WATTMARK_TEST_TOKENIZERS names.
func published(t testing.TB) []string {
	t.Helper()
	dir := os.Getenv("WATTMARK_TEST_TOKENIZERS")
	if dir == "" {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	if len(paths) == 0 {
		t.Fatalf("%s has no .json file", dir)
	}
	return paths
}

func TestPublishedTokenizers(t *testing.T) {
	paths := published(t)
	if paths == nil {
		t.Skip("WATTMARK_TEST_TOKENIZERS names no folder of tokenizer files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			agree(t, open(t, path), testbench.TokenCounts(t, path), prompts(t))
		})
	}
}

func TestRealHubTokenizersCountAsTheLibraryDoes(t *testing.T) {
	testbench.RealHub(t)
	client := hub.New(os.Getenv)
	for _, name := range []string{
		"gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small", "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base",
	} {
		t.Run(name, func(t *testing.T) {
			path, err := locate(t.Context(), client, name, "")
			testbench.Must(t, err)
			agree(t, open(t, path), testbench.TokenCounts(t, path), prompts(t))
		})
	}
}

// From tokenizers 1.0, a file that is saved has steps in places that version 1.0 of the format lacks.
func TestALaterFormatIsRefusedAndNotMiscounted(t *testing.T) {
	for _, steps := range []string{
		`"piece_normalizer": {"type": "Metaspace"}`,
		`"pre_tokenizer": {"type": "Split", "pattern": {"Regex": {"pattern": "a"}}}`,
	} {
		_, err := parse([]byte(`{` + steps + `, "model": {"vocab": {"a": 0}, "merges": []}, "version": "2.0"}`))
		if err == nil || !strings.Contains(err.Error(), `format version "2.0"`) {
			t.Errorf("%s: got %v", steps, err)
		}
	}
}

// A quadratic step would take minutes on these, and a linear one takes milliseconds.
func TestALongWordIsNotQuadratic(t *testing.T) {
	testbench.Costly(t)
	t.Parallel()
	const size = 1 << 18
	for _, model := range []string{
		`{"vocab":{"a":0,"aa":1,"aaaa":2,"Ġ":3},"merges":["a a","aa aa"]}`,
		`{"vocab":[["<unk>",0],["a",-1],["aaaa",-1],["Ġ",-1]],"unk_id":0}`,
	} {
		tokenizer, err := parse([]byte(`{"pre_tokenizer":{"type":"ByteLevel","add_prefix_space":false},"model":` + model + `}`))
		testbench.Must(t, err)
		start := time.Now()
		if got, want := tokenizer.Count(strings.Repeat("a", size)+strings.Repeat(" ", size)), size/4+size; got != want {
			t.Errorf("%s: got %d tokens, want %d", model, got, want)
		}
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("%s: took %s", model, took)
		}
	}
}

func TestEachInvalidByteCountsAsAReplacementCharacter(t *testing.T) {
	tokenizer, err := parse([]byte(`{"model":{"vocab":{"\ufffd":0},"merges":[]}}`))
	testbench.Must(t, err)
	if got := tokenizer.Count("\xff\xe4\xb8"); got != 3 {
		t.Errorf("got %d", got)
	}
}

func BenchmarkCount(b *testing.B) {
	texts := prompts(b)
	run := func(name, path string) {
		tokenizer := open(b, path)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(strings.Join(texts, "")) / len(texts)))
			for i := 0; b.Loop(); i++ {
				tokenizer.Count(texts[i%len(texts)])
			}
		})
	}
	for _, kind := range []string{"byte-level", "sentencepiece", "unigram", "wordpiece"} {
		path, _ := testbench.Tokenizer(b, kind)
		run(kind, path)
	}
	for _, path := range published(b) {
		run(filepath.Base(path), path)
	}
}
