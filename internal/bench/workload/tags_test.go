package workload

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func TestNoTwoRequestsOfAFileBeginAlike(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		salt := rapid.Int64Range(0, 1<<31-2).Draw(t, "salt")
		file := NewFile([]string{"why", "why not", "how"}, 0, Length{}, 1)
		seen := map[string]bool{}
		for _, tags := range []*Tags{NewTags(salt), NewTags(salt + 1)} {
			mix, lastWord := &Mix{Texts: file, Batch: 1, Tags: tags}, ""
			for n := -20; n < 300; n++ {
				tag, prompt, _ := strings.Cut(mix.Item(n).Prompt, "\n")
				if prompt != file.Item(n).Prompt {
					t.Fatalf("prompt %d has become %q", n, prompt)
				}
				if seen[tag] {
					t.Fatalf("the tag %q comes again at %d", tag, n)
				}
				word := strings.Fields(tag)[0]
				if word == lastWord {
					t.Fatalf("prompt %d has the first word of the one before", n)
				}
				seen[tag], lastWord = true, word
			}
		}
	})
}

func TestOnlyWhatOpensARequestIsTagged(t *testing.T) {
	file, tags := NewFile([]string{"text"}, 0, Length{}, 1), NewTags(7)
	batch := (&Mix{Texts: file, Batch: 2, Tags: tags}).Item(3)
	ranking := (&Mix{Texts: file, Queries: file, Batch: 1, Tags: tags}).Item(3)
	talks := Talks{Mix: &Mix{Texts: file, Batch: 1, Tags: tags}, Count: 1}
	for name, c := range map[string][2]string{
		"a batch's first text":  {batch.Prompt, tags.Before("text", 6)},
		"a batch's second text": {batch.Batch[0], tags.Before("text", 7)},
		"a query":               {ranking.Prompt, tags.Before("text", 3)},
		"a passage":             {ranking.Batch[0], "text"},
		"a first turn":          {talks.Turn(0, 0).Item.Prompt, tags.Before("text", 0)},
		"a later turn":          {talks.Turn(0, 1).Item.Prompt, "text"},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %q, want %q", name, c[0], c[1])
		}
	}
}

func TestEvenTagsAllCostTheSame(t *testing.T) {
	count := func(text string) (int, bool) { return wordsIn(text) + strings.Count(text, "o"), true }
	tags := NewTags(1)
	tags.Even(count)
	seen := map[string]bool{}
	for n := -1000; n < 1000; n++ {
		tag := tags.Before("", n)
		if tokens, _ := count(tag); tokens != tagWords {
			t.Fatalf("%q has %d tokens", tag, tokens)
		}
		seen[tag] = true
	}
	if len(seen) != 2000 {
		t.Errorf("2000 requests have %d tags", len(seen))
	}
}

func wordsIn(text string) int { return len(strings.Fields(text)) }

func TestASaltChangesOpeningsAndKeepsLengths(t *testing.T) {
	mixOf := func(salt int64, prefixes int) *Mix {
		words := NewSynthetic(Length{Mean: 60, Stddev: 10}, Length{Mean: 30, Stddev: 10}, 0, 42)
		words.Salt(salt)
		return &Mix{Texts: words, Words: words, Batch: 1, Prefixes: prefixes, PrefixTokens: 20, Seed: 42}
	}
	lengths := func(i Item) [2]int { return [2]int{wordsIn(i.Prompt), i.OutputTokens} }
	for prefixes := range 2 {
		first, second := mixOf(1, prefixes), mixOf(2, prefixes)
		seen := map[string]bool{}
		for n := range 500 {
			seen[first.Item(n).Prompt[:serialWords*wordBytes-1]] = true
		}
		if want := []int{500, 1}[prefixes]; len(seen) != want {
			t.Errorf("with %d prefixes there are %d openings, want %d", prefixes, len(seen), want)
		}
		for n := range 500 {
			item := second.Item(n)
			if seen[item.Prompt[:serialWords*wordBytes-1]] {
				t.Fatalf("with %d prefixes, prompt %d begins as one of another run", prefixes, n)
			}
			if got, want := lengths(item), lengths(first.Item(n)); got != want {
				t.Fatalf("request %d has the lengths %v, want %v", n, got, want)
			}
		}
	}
}

func TestATraceSharesWithinAPassOnly(t *testing.T) {
	preamble := strings.Repeat("You are a helpful assistant. ", 4)
	entries := []entry{{text: preamble + "Why?"}, {text: preamble + "How?"}, {text: "When?"}, {hashes: []int{1, 2}}, {hashes: []int{1, 3}}}
	// sharing gives each request the number of the first that began as it does.
	sharing := func(mix *Mix) string {
		first, all := map[string]int{}, []int{}
		for n := -5; n < 10; n++ {
			opening := fmt.Sprintf("%.40s", mix.Item(n).Prompt)
			if _, seen := first[opening]; !seen {
				first[opening] = n
			}
			all = append(all, first[opening])
		}
		return fmt.Sprint(all)
	}
	trace := &Trace{entries: entries, BlockTokens: mooncakeBlock, Words: NewSynthetic(Length{}, Length{}, 0, 1)}
	mix := &Mix{Texts: trace, Batch: 1, Tags: NewTags(1)}
	if got, want := sharing(mix), "[-5 -5 -3 -2 -1 0 0 2 3 3 5 5 7 8 8]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := wordsIn(firstLine(mix.Item(3).Prompt)); got != 2*mooncakeBlock {
		t.Errorf("a made-up prompt has %d words on its first line", got)
	}
	trace.Verbatim, mix.Tags = true, nil
	if got, want := sharing(mix), "[-5 -5 -3 -2 -1 -5 -5 -3 3 3 -5 -5 -3 3 3]"; got != want {
		t.Errorf("verbatim: got %s, want %s", got, want)
	}
}

func TestPromptsThatBeginAlikeAreFound(t *testing.T) {
	long := strings.Repeat(" and so on", 1000)
	for name, c := range map[string]struct {
		prompts []string
		want    bool
	}{
		"one":                    {[]string{"Why?"}, false},
		"a first word in common": {[]string{"The sea" + long, "A sky" + long, "The sun" + long}, false},
		"a short one twice":      {[]string{"Why?", "The sea" + long, "Why?"}, true},
		"a preamble":             {[]string{long[:70] + "a" + long, "Why?", long[:70] + "b" + long}, true},
		"short, and a pattern":   {[]string{"What is 1 + 1?", "What is 2 + 2?"}, true},
	} {
		if got := BeginAlike(c.prompts); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestACutPromptHasItsLengthWithItsTag(t *testing.T) {
	const prompt = "Why is the sky blue, and the sea too?"
	for limit := 1; limit < 60; limit++ {
		tags := NewTags(1)
		kept := tags.Cut(prompt, 0, func(text string) string { return text[:min(len(text), limit)] })
		if got, want := len(tags.Before(kept, 9)), min(limit, tagWords*wordBytes+len(prompt)); got != want {
			t.Errorf("under a limit of %d it has %d bytes, want %d", limit, got, want)
		}
	}
}
