package workload

import (
	"sort"
	"strings"
)

// firstWord begins every exact prompt, since a word costs otherwise without its space.
const firstWord = "the"

// costs is what each word comes to in one tokenizer.
type costs struct {
	first  int
	words  [wordCount]int
	filler string // one token, for what no word fits
	// trim is set for a tokenizer in which the words' costs do not add up.
	trim func(text string, tokens int) string
}

func (c *costs) write(b *strings.Builder, tokens int, next func() int) {
	if b.Len() == 0 {
		b.WriteString(firstWord)
		tokens -= c.first
	}
	for tokens > 0 {
		i := next()
		if c.words[i] <= tokens {
			b.WriteString(word(i))
			tokens -= c.words[i]
		} else {
			b.WriteString(strings.Repeat(c.filler, tokens))
			return
		}
	}
}

// Fit makes the prompts exact by a tokenizer, and reports whether it could. count is
// false once it cannot count. Unless it is local, it is not called after Fit.
func (s *Synthetic) Fit(count func(text string) (tokens int, ok bool), local bool) bool {
	c := &costs{filler: " a"}
	works := true
	tokens := func(text string) (n int) {
		if works {
			n, works = count(text)
		}
		return n
	}
	c.first = tokens(firstWord)
	single := tokens(firstWord+words) == c.first+wordCount // as in any real vocabulary
	for i := range c.words {
		c.words[i] = 1
		if !single {
			c.words[i] = max(1, tokens(firstWord+word(i))-c.first)
		}
	}
	for _, filler := range []string{" a", " the", "q", "7", "\n", "~"} {
		if tokens(firstWord+strings.Repeat(filler, 7)) == c.first+7 {
			c.filler = filler
			break
		}
	}
	fit, addsUp := *s, true
	fit.exact, fit.overhead = c, 0
	for n := 0; n < 12 && addsUp; n++ {
		addsUp = tokens(fit.compose([]block{{id: n, tokens: 20 + n}}, -1-n, 150, randomFor(s.seed, n))) == 170+n
	}
	if !addsUp && local {
		c.trim = func(text string, wanted int) string {
			for tokens(text) < wanted {
				text += words
			}
			return text[:max(1, sort.Search(len(text), func(i int) bool { return tokens(text[:i+1]) > wanted }))]
		}
		tokens = func(text string) int { // from here on it is called from many goroutines
			n, _ := count(text)
			return n
		}
	}
	if works && (addsUp || local) {
		*s = fit
	}
	return s.exact != nil
}

// AllowFor shortens exact prompts by what a server adds to one, such as its chat template.
// count is the server's count of a request.
func (s *Synthetic) AllowFor(count func(prompt string) (tokens int, err error)) error {
	const length = 8
	s.overhead = 0
	tokens, err := count(s.compose([]block{{id: -1, tokens: length}}, 0, 0, nil))
	if err == nil {
		s.overhead = float64(tokens - length)
	}
	return err
}
