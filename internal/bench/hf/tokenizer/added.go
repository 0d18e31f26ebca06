package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

type addedTokens struct{ trie[addedToken] }

// count takes each added token for one, and leaves to between what lies around them.
// leads says that the piece begins the text.
func (a *addedTokens) count(text string, between func(piece string, leads bool) int) (n int) {
	done := 0
	for at := 0; at < len(text); {
		if a.root[text[at]] == 0 {
			at++
			continue
		}
		length, token := a.longest(text[at:])
		start := at
		at += max(length, 1)
		if token == nil || token.SingleWord && touchesWord(text[:start], text[at:]) {
			continue
		}
		piece := text[done:max(done, start)]
		if token.LStrip {
			piece = strings.TrimRightFunc(piece, unicode.IsSpace)
		}
		if piece != "" {
			n += between(piece, done == 0)
		}
		n++
		// The search goes on from at all the same, so a token of spaces is found among stripped ones.
		if token.RStrip {
			done = len(text) - len(strings.TrimLeftFunc(text[max(at, done):], unicode.IsSpace))
		} else {
			done = at
		}
	}
	if done < len(text) {
		n += between(text[done:], done == 0)
	}
	return n
}

func touchesWord(before, after string) bool {
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	return isWord(left) || isWord(right)
}
