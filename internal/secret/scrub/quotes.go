package scrub

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/secret"
)

// This file finds prompts in what a server or an engine says.

// WithoutQuotes masks whatever text quotes of the prompts. Only letters and digits are compared,
// so a quote is found though it is cut short, escaped, wrapped or in another case.
func WithoutQuotes(text string, prompts []string) string {
	f := newFinder(text)
	pieces := f.pieces()
	for _, prompt := range prompts {
		letters := lettersOf(prompt)
		f.findPassages(letters)
		f.findWhole(letters)
		for _, p := range pieces {
			if !f.hidden[p.from] && strings.Contains(letters, f.letters[p.from:p.to]) {
				f.hide(p)
			}
		}
	}
	return f.masked()
}

const (
	// passage is how many bytes of letters in a row make a quote: about three words. Fewer
	// would find a message's own phrases in any long prompt.
	passage = 14
	// shortestPiece is the same for what is marked as a quote, or is a whole prompt.
	shortestPiece = 3
)

// A span is a range of a finder's letters.
type span struct{ from, to int }

// A finder marks the parts of a short text that occur in others, which may be long and many.
type finder struct {
	text    string
	letters string
	// For each byte of letters: where its character is in text, and whether it is to be masked.
	offsets []int
	hidden  []bool
	// passages has where each stretch of that length begins in letters.
	passages map[string][]int
}

func newFinder(text string) *finder {
	f := &finder{text: text, passages: map[string][]int{}}
	var letters []byte
	for offset, r := range eachLetter(text) {
		letters = utf8.AppendRune(letters, r)
		for len(f.offsets) < len(letters) {
			f.offsets = append(f.offsets, offset)
		}
	}
	f.letters = string(letters)
	f.hidden = make([]bool, len(letters))
	for i := 0; i+passage <= len(letters); i++ {
		stretch := f.letters[i : i+passage]
		f.passages[stretch] = append(f.passages[stretch], i)
	}
	return f
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// eachLetter gives the letters and digits in lower case, less those of escapes such as \n and %20.
func eachLetter(text string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		next := 0
		for offset, r := range text {
			rest := text[offset+1:]
			switch {
			case offset < next:
			case r == '\\' && rest != "" && strings.ContainsAny(rest[:1], "nrt"):
				next = offset + len(`\n`)
			case r == '%' && len(rest) >= 2 && strings.Trim(rest[:2], "0123456789ABCDEF") == "":
				next = offset + len("%20")
			case isLetter(r) && !yield(offset, unicode.ToLower(r)):
				return
			}
		}
	}
}

func lettersOf(text string) string {
	var letters strings.Builder
	letters.Grow(len(text))
	for _, r := range eachLetter(text) {
		letters.WriteRune(r)
	}
	return letters.String()
}

func (f *finder) hide(s span) {
	for i := s.from; i < s.to; i++ {
		f.hidden[i] = true
	}
}

func (f *finder) findPassages(letters string) {
	for i := 0; i+passage <= len(letters); i++ {
		stretch := letters[i : i+passage]
		starts, quoted := f.passages[stretch]
		if !quoted {
			continue
		}
		for _, start := range starts {
			f.hide(span{start, start + passage})
		}
		delete(f.passages, stretch)
	}
}

// sharesPassage is false if findPassages would find nothing in text for any of the others, which
// are letters. It is far quicker than making a finder, as long as the text is short.
func sharesPassage(text string, others []string) bool {
	const short = 256
	if len(others) == 0 {
		return false
	}
	if len(text) > short {
		return true
	}
	letters := lettersOf(text)
	for i := 0; i+passage <= len(letters); i++ {
		for _, other := range others {
			if strings.Contains(other, letters[i:i+passage]) {
				return true
			}
		}
	}
	return false
}

// findWhole finds a prompt that is shorter than a passage, where it is not part of a longer word.
func (f *finder) findWhole(letters string) {
	if len(letters) < shortestPiece || len(letters) >= passage {
		return
	}
	for from := range len(f.letters) {
		if strings.HasPrefix(f.letters[from:], letters) && f.beginsWord(from) && f.beginsWord(from+len(letters)) {
			f.hide(span{from, from + len(letters)})
		}
	}
}

// beginsWord reports whether something other than a letter comes before letter i.
func (f *finder) beginsWord(i int) bool {
	return i == 0 || i == len(f.letters) || f.offsets[i] > f.end(i-1)
}

// end is where letter i ends in the text.
func (f *finder) end(i int) int {
	_, size := utf8.DecodeRuneInString(f.text[f.offsets[i]:])
	return f.offsets[i] + size
}

// piecePatterns find what is a quote even if it is short: text between quotation marks or an
// ellipsis, the last words before a cut, a long number, and a number with the word before it.
var piecePatterns = []*regexp.Regexp{
	regexp.MustCompile("['\"`“‘][^'\"`”’…\n]{3,40}?(?:['\"`”’…]|\\.\\.\\.)"),
	regexp.MustCompile("(?:…|\\.\\.\\.)[^'\"`”’\n]{3,40}['\"`”’]"),
	regexp.MustCompile(`\S+ \S+ ?\S*…`),
	regexp.MustCompile(`\d[\d -]{4,}\d`),
	regexp.MustCompile(`\pL+\W{0,2}\d{4,}`),
}

func (f *finder) pieces() (pieces []span) {
	for _, pattern := range piecePatterns {
		for _, at := range pattern.FindAllStringIndex(f.text, -1) {
			from, _ := slices.BinarySearch(f.offsets, at[0])
			to, _ := slices.BinarySearch(f.offsets, at[1])
			if to-from >= shortestPiece {
				pieces = append(pieces, span{from, to})
			}
		}
	}
	return pieces
}

// masked is the text with a Mask for each stretch of hidden letters.
func (f *finder) masked() string {
	var out strings.Builder
	done := 0
	for i, hidden := range f.hidden {
		if !hidden || f.offsets[i] < done {
			continue
		}
		continues := i > 0 && f.hidden[i-1] && !strings.Contains(f.text[done:f.offsets[i]], "\n")
		if !continues {
			out.WriteString(f.text[done:f.offsets[i]] + secret.Mask)
		}
		done = f.end(i)
	}
	return out.String() + f.text[done:]
}
