package tokenizer

import (
	"strings"
	"unicode"
)

// gpt2Words is the expression that is built into the ByteLevel pre-tokenizer.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// byteAlphabet is GPT-2's: a byte that is visible in Latin-1 stands for itself, and
// the others take the characters from U+0100 on.
func byteAlphabet() (alphabet [256]rune) {
	spare := rune(len(alphabet))
	for b := range spare {
		alphabet[b] = b
		if b == ' ' || !unicode.IsPrint(b) {
			alphabet[b] = spare
			spare++
		}
	}
	return alphabet
}

func hasByteAlphabet(chars map[rune]int32) bool {
	for _, r := range byteAlphabet() {
		if _, known := chars[r]; !known {
			return false
		}
	}
	return true
}

func (s *preTokenizerSpec) byteLevel(next counter) (counter, error) {
	alphabet := byteAlphabet()
	count := cached(func(word string) int {
		var spelled strings.Builder
		spelled.Grow(2 * len(word))
		for i := range len(word) {
			spelled.WriteRune(alphabet[word[i]])
		}
		return next(spelled.String())
	})
	if unlessFalse(s.UseRegex) {
		words, err := compileRegex(gpt2Words)
		if err != nil {
			return nil, err
		}
		count = words.split(isolated, false, count)
	}
	if !unlessFalse(s.AddPrefixSpace) {
		return count, nil
	}
	return func(text string) int { return count(withPrefix(text, " ")) }, nil
}
