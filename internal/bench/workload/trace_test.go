package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func traceOf(t *testing.T, text string) (*Trace, error) {
	path := filepath.Join(t.TempDir(), "trace")
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return Layout{}.ReadTrace(path, Length{Mean: 9}, Length{}, 1)
}

func TestTheAzureTrace(t *testing.T) {
	trace, err := Layout{}.ReadTrace(testbench.Data(t, "traces/azure-conversation.csv"), Length{}, Length{}, 1)
	testbench.Must(t, err)
	if second := trace.Item(1); trace.Len() != 19366 || trace.At(1) != 4314579*time.Microsecond || second.InputTokens != 396 || second.OutputTokens != 109 || len(strings.Fields(second.Prompt)) != 396 {
		t.Errorf("got %d requests, the second at %s with %d and %d tokens", trace.Len(), trace.At(1), second.InputTokens, second.OutputTokens)
	}
}

func TestATraceAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"Azure":             "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.25,1200,4\n2023-11-16 18:15:47.75,30,5\n",
		"a spreadsheet":     "\uFEFFMy trace\r\n\r\ntimestamp;contexttokens;Generated Tokens\r\n16.11.2023 18:15:46,250;1.200;4\r\n16.11.2023 18:15:47,750;30;5\r\n",
		"milliseconds":      "time_ms\tinput_tokens\toutput_tokens\n100\t1,200\t4\n1600\t30\t5.0\n",
		"all with decimals": "time_s,input_tokens,output_tokens\n0.000,1200.000,4.000\n1.500,30.000,5.000\n",
		"Mooncake":          "\uFEFF" + `{"timestamp": 500, "input_length": 1200, "output_length": 4, "hash_ids": [1, 2, 3]}` + "\r\n\r\n" + `{"timestamp": 2000.0, "input_length": 30, "output_length": 5}`,
		"out of order":      `{"Timestamp": "1700000001500", "input_length": 30, "output_length": 5}` + "\n" + `{"timestamp": 1700000000000, "input_length": 1200, "output_length": 4}`,
	} {
		trace, err := traceOf(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := fmt.Sprint(trace.At(1), len(strings.Fields(trace.Item(0).Prompt)), trace.Item(0).OutputTokens, trace.Item(1).InputTokens, trace.Item(1).OutputTokens); got != "1.5s 1200 4 30 5" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestABadTrace(t *testing.T) {
	const header = "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46,1,1\n"
	for text, want := range map[string]string{
		"":                                         "holds no request",
		"{}\n{\"timestamp\": -1}":                  `line 2: "timestamp" must be a number`,
		"{\"timestamp\": 1}\n{}":                   "request 2 has no timestamp",
		`{"input_length": "many"}`:                 `"input_length" must be a number`,
		`{"text": "a", "text_input": "b"}`:         "only one of",
		`{"input_length": 600, "hash_ids": [1]}`:   "is 2 blocks of 512 tokens, and there are 1",
		`{"stream": true}`:                         "use the streaming setting",
		"a,b\n1,2\n":                               "needs the columns TIMESTAMP",
		"time,input_tokens,output_tokens\n5,1,1\n": "has no unit",
		header + "2023-11-16 18:15:47,1.5,1\n":     `line 3: "1.5" is not a number of tokens`,
		header + "2023-11-16 18:15:47,2k,1\n":      `line 3: "2k" is not a number of tokens`,
		header + "2023-11-16 18:15:47,1,200,4\n":   "line 3: it has 4 cells",
		`{"input_length": 0.5}`:                    "must be a whole number",
		`{"input_length": 1e8}`:                    "from 0 to 10000000",
		header + "soon,1,1\n":                      `line 3: "soon" is not a time`,
	} {
		if _, err := traceOf(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "trace") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEqualHashesAreEqualText(t *testing.T) {
	trace, err := traceOf(t, `{"input_length": 1100, "hash_ids": [1, 2, 3]}`+"\n"+`{"input_length": 1000, "hash_ids": [1, 2], "temperature": 0.5}`+"\n"+`{"input_length": 600, "hash_ids": [1, 4]}`)
	testbench.Must(t, err)
	words := func(n int) []string { return strings.Fields(trace.Item(n).Prompt) }
	a, b, c := words(0), words(1), words(2)
	if len(a) != 1100 || !reflect.DeepEqual(a[:1000], b) || !reflect.DeepEqual(a[:512], c[:512]) || reflect.DeepEqual(a[512:520], c[512:520]) || reflect.DeepEqual(words(-3)[:8], a[:8]) {
		t.Errorf("got %d, %d and %d words", len(a), len(b), len(c))
	}
	if extra := fmt.Sprint(trace.Item(1).Extra); extra != "map[temperature:0.5]" {
		t.Errorf("got %s", extra)
	}
}

func TestATracesConversations(t *testing.T) {
	trace, err := traceOf(t, `{"session_id": "a", "text": "a1", "delay": 100}`+"\n"+`{"text": "x"}`+"\n"+`{"text": "y"}`+"\n"+`{"session_id": "a", "text": "a2"}`)
	testbench.Must(t, err)
	s := trace.Sessions(&Mix{Texts: trace, Batch: 1, Models: []string{"m", "n"}}, 0.5)
	if got := fmt.Sprint(s.Len(), s.Turns(0), s.Turn(0, 0).Pause, " ", s.Turn(0, 1).Item.Prompt, s.Turn(0, 1).Item.Model, s.Turn(1, 0).Item.Model); got != "3 2 50ms a2mn" {
		t.Errorf("got %s", got)
	}
}

func TestPromptsAreExactInAnyTokenizer(t *testing.T) {
	for name, count := range map[string]func(string) int{
		"words":                 func(text string) int { return len(strings.Fields(text)) },
		"bytes":                 func(text string) int { return len(text) },
		"vowels count":          func(text string) int { return len(strings.Fields(text)) + strings.Count(text, "o") },
		"tokens span the words": func(text string) int { return (len(text) + 2) / 3 },
	} {
		t.Run(name, func(t *testing.T) {
			testbench.Property(t, func(t *rapid.T) {
				s := NewSynthetic(Length{Mean: rapid.IntRange(60, 300).Draw(t, "mean"), Stddev: 10}, Length{}, 0, rapid.Int64().Draw(t, "seed"))
				if !s.Fit(func(text string) (int, bool) { return count(text), true }, true) {
					t.Fatal("it does not fit")
				}
				mix := &Mix{Texts: s, Words: s, Batch: 1, Prefixes: rapid.IntRange(0, 2).Draw(t, "prefixes"), PrefixTokens: 40}
				for n := range 3 {
					if item := mix.Item(n); count(item.Prompt) != item.InputTokens || item.Prompt == mix.Item(n+1).Prompt {
						t.Fatalf("%q has %d tokens, and not %d", item.Prompt, count(item.Prompt), item.InputTokens)
					}
				}
			})
		})
	}
}

func TestAServersTokenizerAndTemplate(t *testing.T) {
	words := func(text string) (int, bool) { return len(strings.Fields(text)), true }
	s := NewSynthetic(Length{Mean: 50}, Length{}, 0, 1)
	if s.Fit(func(text string) (int, bool) { return len(text) / 3, true }, false) || s.Fit(func(string) (int, bool) { return 0, false }, false) || !s.Fit(words, false) {
		t.Fatal("only one whose words add up can be used without asking it again")
	}
	testbench.Must(t, s.AllowFor(func(prompt string) (int, error) { return len(strings.Fields(prompt)) + 7, nil }))
	if n, _ := words(s.Item(0).Prompt); n != 43 {
		t.Errorf("got %d", n)
	}
}

func TestAMix(t *testing.T) {
	s := NewSynthetic(Length{Mean: 10}, Length{}, 0, 1)
	mix := &Mix{Texts: s, Words: s, Batch: 3, Prefixes: 2, PrefixTokens: 20, Models: []string{"a", "b"}, RandomModel: true}
	prefixes, texts, models := map[string]bool{}, map[string]bool{}, map[string]int{}
	for n := -5; n < 195; n++ {
		item := mix.Item(n)
		for _, text := range append(item.Batch, item.Prompt) {
			prefixes[text[:20*wordBytes]], texts[text] = true, true
		}
		models[item.Model]++
	}
	if len(prefixes) != 2 || len(texts) != 600 || models["a"] < 80 || models["b"] < 80 {
		t.Errorf("got %d prefixes, %d texts and %v", len(prefixes), len(texts), models)
	}
}

func TestWhatBearsTheServersTemplate(t *testing.T) {
	const template = 20
	fitted := func(s *Synthetic) *Synthetic {
		s.Fit(func(text string) (int, bool) { return len(strings.Fields(text)), true }, false)
		testbench.Must(t, s.AllowFor(func(prompt string) (int, error) { return len(strings.Fields(prompt)) + template, nil }))
		return s
	}
	trace, err := traceOf(t, `{"input_length": 513, "hash_ids": ["1", 2.0]}`)
	testbench.Must(t, err)
	fitted(trace.Words)
	if n := len(strings.Fields(trace.Item(0).Prompt)); n != 513-template {
		t.Errorf("with a last block shorter than the template, got %d words", n)
	}
	short := fitted(NewSynthetic(Length{Mean: 10}, Length{}, 0, 1))
	if a, b := short.Item(0).Prompt, short.Item(1).Prompt; a == b {
		t.Errorf("prompts shorter than the template are all %q", a)
	}
	mix := &Mix{Texts: NewFile([]string{"own"}, 0, Length{}, 1), Words: short, Batch: 1, Prefixes: 1, PrefixTokens: 30}
	if n := len(strings.Fields(mix.Item(0).Prompt)); n != 31 {
		t.Errorf("with a prefix before a file's prompt, got %d words", n)
	}
}
