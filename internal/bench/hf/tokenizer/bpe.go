package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	noToken = -1
	// spaceMark stands for a space in a SentencePiece vocabulary.
	spaceMark = '▁'
)

type bpe struct {
	chars  map[rune]int32
	merges mergeTable
	// bytes holds byte_fallback's tokens.
	bytes   [256]int32
	unk     int32
	fuseUnk bool
	// joinsMark holds the characters that some merge joins to a spaceMark after them.
	joinsMark map[rune]bool
}

func newBPE(s *modelSpec) (counter, error) {
	switch {
	case s.Dropout != 0:
		return nil, unsupported("BPE option", "dropout")
	case s.Prefix != "":
		return nil, unsupported("BPE option", "continuing_subword_prefix")
	case s.Suffix != "":
		return nil, unsupported("BPE option", "end_of_word_suffix")
	}
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	b := &bpe{chars: map[rune]int32{}, unk: noToken, fuseUnk: s.FuseUnk, joinsMark: map[rune]bool{}}
	for token, id := range ids {
		r, size := utf8.DecodeRuneInString(token)
		if size > 0 && size == len(token) {
			b.chars[r] = id
		}
	}
	for i := range b.bytes {
		b.bytes[i] = noToken
		id, known := ids[byteToken(i)]
		if known && s.ByteFallback {
			b.bytes[i] = id
		}
	}
	if s.UnkToken != nil {
		// The library misses the token only once it needs it, which with bytes it never does.
		if id, known := ids[*s.UnkToken]; known {
			b.unk = id
		} else if slices.Contains(b.bytes[:], noToken) && !hasByteAlphabet(b.chars) {
			return nil, fmt.Errorf("its unk_token %q is not in its vocabulary", *s.UnkToken)
		}
	}
	if err := b.readMerges(s.Merges, ids); err != nil {
		return nil, err
	}
	count := b.byWords(cached(b.count))
	if !s.IgnoreMerges {
		return count, nil
	}
	return func(text string) int {
		_, whole := ids[text]
		if whole {
			return 1
		}
		return count(text)
	}, nil
}

// readMerges takes both ["a", "b"] and the older "a b".
func (b *bpe) readMerges(data json.RawMessage, ids map[string]int32) error {
	var pairs [][2]string
	var lines []string
	if json.Unmarshal(data, &lines) == nil {
		for _, line := range lines {
			left, right, _ := strings.Cut(line, " ")
			if !strings.HasPrefix(line, "#version") {
				pairs = append(pairs, [2]string{left, right})
			}
		}
	} else if json.Unmarshal(data, &pairs) != nil {
		return errors.New("its merges are damaged")
	}
	b.merges = make(mergeTable, len(pairs))
	for rank, pair := range pairs {
		left, hasLeft := ids[pair[0]]
		right, hasRight := ids[pair[1]]
		joined, hasJoined := ids[pair[0]+pair[1]]
		if !hasLeft || !hasRight || !hasJoined {
			return fmt.Errorf("its merge %q needs a token that is not in its vocabulary", pair)
		}
		b.merges[[2]int32{left, right}] = merge{int32(rank), joined}
		if strings.HasPrefix(pair[1], string(spaceMark)) {
			last, _ := utf8.DecodeLastRuneInString(pair[0])
			b.joinsMark[last] = true
		}
	}
	return nil
}

// byWords cuts before each spaceMark that no merge can reach across. Llama 2 and Gemma
// give their model the whole text as one word, which no cache would hold.
func (b *bpe) byWords(count counter) counter {
	if _, known := b.chars[spaceMark]; !known {
		return count
	}
	return func(text string) (n int) {
		start, previous := 0, rune(noToken)
		for at, r := range text {
			if r == spaceMark {
				_, known := b.chars[previous]
				if known && !b.joinsMark[previous] {
					n += count(text[start:at])
					start = at
				}
			}
			previous = r
		}
		return n + count(text[start:])
	}
}

func (b *bpe) count(word string) int {
	symbols := make([]symbol, 0, utf8.RuneCountInString(word))
	// The library holds an unknown token back until the next known character,
	// so bytes that come between overtake it.
	held := false
	for at, r := range word {
		if id, known := b.chars[r]; known {
			if held {
				symbols = append(symbols, symbol{id: b.unk})
				held = false
			}
			symbols = append(symbols, symbol{id: id})
			continue
		}
		raw := []byte(word[at : at+utf8.RuneLen(r)])
		if !slices.ContainsFunc(raw, b.lacksByte) {
			for _, c := range raw {
				symbols = append(symbols, symbol{id: b.bytes[c]})
			}
		} else if b.unk != noToken {
			if held && !b.fuseUnk {
				symbols = append(symbols, symbol{id: b.unk})
			}
			held = true
		}
	}
	if held {
		symbols = append(symbols, symbol{id: b.unk})
	}
	return b.merges.reduce(symbols)
}

func (b *bpe) lacksByte(c byte) bool { return b.bytes[c] == noToken }
