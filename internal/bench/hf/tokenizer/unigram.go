package tokenizer

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how far SentencePiece puts an unknown character below its rarest piece.
const unknownPenalty = 10

type piece struct {
	score   float64
	unknown bool
}

type unigram struct {
	pieces  trie[piece]
	unknown piece
	// hasByte says which bytes byte_fallback can spell.
	hasByte [256]bool
}

func newUnigram(s *modelSpec) (counter, error) {
	var vocab [][2]any
	if json.Unmarshal(s.Vocab, &vocab) != nil {
		return nil, errVocabulary
	}
	if s.UnkID == nil || *s.UnkID < 0 || *s.UnkID >= len(vocab) {
		return nil, errors.New("its unk_id is not in its vocabulary")
	}
	u := new(unigram)
	lowest := math.Inf(1)
	for id, entry := range vocab {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, errVocabulary
		}
		u.pieces.add(text, piece{score, id == *s.UnkID})
		lowest = min(lowest, score)
	}
	u.unknown = piece{lowest - unknownPenalty, true}
	for b := range u.hasByte {
		u.hasByte[b] = s.ByteFallback && u.has(byteToken(b))
	}
	return cached(u.count), nil
}

func (u *unigram) has(text string) bool {
	length, _ := u.pieces.longest(text)
	return length == len(text)
}

// ending is the last piece of the likeliest way to spell a word up to some byte,
// with the score of that whole way.
type ending struct {
	score   float64
	length  int32
	unknown bool
}

func (u *unigram) likeliest(word string) []ending {
	best := make([]ending, len(word)+1)
	offer := func(at, length int, p *piece) {
		score := best[at].score + p.score
		old := &best[at+length]
		if old.length == 0 || score > old.score {
			*old = ending{score, int32(length), p.unknown}
		}
	}
	for at, r := range word {
		known := false
		for length, p := range u.pieces.prefixes(word[at:]) {
			offer(at, length, p)
			known = known || length == utf8.RuneLen(r)
		}
		if !known {
			offer(at, utf8.RuneLen(r), &u.unknown)
		}
	}
	return best
}

func (u *unigram) count(word string) (n int) {
	best := u.likeliest(word)
	for end := len(word); end > 0; {
		start := end - int(best[end].length)
		for best[end].unknown && best[start].unknown { // a run of unknowns is one
			start -= int(best[start].length)
		}
		text := word[start:end]
		if best[end].unknown && !u.has(text) && !slices.ContainsFunc([]byte(text), func(b byte) bool { return !u.hasByte[b] }) {
			n += len(text)
		} else {
			n++
		}
		end = start
	}
	return n
}
