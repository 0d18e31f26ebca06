package workload

import (
	"slices"
	"strings"
)

// tagWords gives 16 million tags, far more prompts than any cache holds.
const tagWords = 3

// Tags gives each request a first line of its own, so that a prefix cache cannot answer
// a user's prompt that is sent again. A tag is words and not a number, which would cost up to
// a token for each digit. Consecutive tags differ in their first word, for the caches
// that match single tokens. A nil *Tags leaves prompts as they are.
type Tags struct {
	// UnmeasuredOnly leaves the measured prompts as they are.
	UnmeasuredOnly bool
	// bare leaves that many of the first measured prompts as they are.
	bare int

	first uint32
	words []string
	bytes int // the most that there is room for
}

// NewTags returns the tags that follow from a salt.
func NewTags(salt int64) *Tags {
	return &Tags{first: saltOffset(salt), words: strings.Fields(words), bytes: tagWords * wordBytes}
}

// saltOffset sends neighbouring salts to serial numbers that are far apart.
func saltOffset(salt int64) uint32 {
	const spread = 0x9e3779b1 // near 2^32/φ, and odd
	return uint32(salt) * spread
}

// SpareFirstPass leaves a file's prompts as they are until they repeat, and returns how many
// requests that is. It is none if they are drawn at random.
func (t *Tags) SpareFirstPass(f *File) int {
	if !f.random {
		t.bare = f.used
	}
	return t.bare
}

// Marks reports whether request n gets a tag.
func (t *Tags) Marks(n int) bool { return t != nil && (n < 0 || !t.UnmeasuredOnly && n >= t.bare) }

// Before puts the tag with that number before a prompt.
func (t *Tags) Before(prompt string, n int) string {
	if !t.Marks(n) {
		return prompt
	}
	const warmUpRoom = 1 << 40 // keeps the negative numbers in sequence with the others
	serial := warmUpRoom + int64(t.first) + int64(n)
	base := int64(len(t.words))
	tag := make([]string, tagWords)
	for i := range tag {
		tag[i] = t.words[serial%base]
		serial /= base
	}
	line := strings.Join(tag, " ") + "\n"
	return line[:t.bytes] + prompt
}

// Cut shortens the prompt of request n as cut would shorten it with its tag. A limit
// that a tag alone exceeds shortens the tags. It must not run beside Before.
func (t *Tags) Cut(prompt string, n int, cut func(text string) string) string {
	tag := t.Before("", n)
	kept := cut(tag + prompt)
	if len(kept) < len(tag) {
		t.bytes = len(kept)
		return ""
	}
	return kept[len(tag):]
}

// Even keeps to the words that have the most usual cost in a tokenizer, so that a prompt
// which is cut to length behind one tag has that length behind any. It changes nothing
// if count fails.
func (t *Tags) Even(count func(text string) (tokens int, ok bool)) {
	if t == nil {
		return
	}
	byCost := map[int][]string{}
	usual := 0
	for _, w := range t.words {
		cost, ok := count(w + strings.Repeat(" "+w, tagWords-1))
		if !ok {
			return
		}
		byCost[cost] = append(byCost[cost], w)
		if len(byCost[cost]) > len(byCost[usual]) {
			usual = cost
		}
	}
	t.words = byCost[usual]
}

// BeginAlike reports whether a prefix cache would save much on prompts that are each
// sent once: if one shares more than a few words with another, or all together 2 % of their text.
func BeginAlike(prompts []string) bool {
	const fewWordsBytes, share = 64, 0.02
	sorted := slices.Sorted(slices.Values(prompts))
	shared, total := 0, 0
	for i, prompt := range sorted {
		total += len(prompt)
		if i == 0 {
			continue
		}
		common := commonStart(sorted[i-1], prompt)
		if common > fewWordsBytes || prompt == sorted[i-1] {
			return true
		}
		shared += common
	}
	return float64(shared) > share*float64(total)
}

func commonStart(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
