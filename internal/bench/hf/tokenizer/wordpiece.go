package tokenizer

import (
	"strings"
	"unicode/utf8"
)

func newWordPiece(s *modelSpec) (counter, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	var starts, continuations trie[struct{}]
	for token := range ids {
		starts.add(token, struct{}{})
		rest, continues := strings.CutPrefix(token, s.Prefix)
		if continues {
			continuations.add(rest, struct{}{})
		}
	}
	const unknown = 1 // one token stands for the whole of a word that cannot be spelled
	maxChars := s.MaxWordChars
	return cached(func(word string) (n int) {
		if utf8.RuneCountInString(word) > maxChars {
			return unknown
		}
		for pieces := &starts; word != ""; pieces = &continuations {
			length, _ := pieces.longest(word)
			if length == 0 {
				return unknown
			}
			word = word[length:]
			n++
		}
		return n
	}), nil
}
