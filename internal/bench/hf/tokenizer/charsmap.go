package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// charsMap is SentencePiece's compiled table of replacements: a double-array trie
// in the layout of darts-clone, whose values are offsets of strings that end in NUL.
type charsMap struct {
	units        []byte
	replacements string
}

func newCharsMap(data []byte) (normalizer, error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, errors.New("its precompiled_charsmap is damaged")
	}
	size := binary.LittleEndian.Uint32(data)
	data = data[4:]
	return (&charsMap{data[:size], string(data[size:])}).normalize, nil
}

// unit is 0, which matches no byte, outside the table.
func (m *charsMap) unit(i uint32) uint32 {
	if int64(i) >= int64(len(m.units)/4) {
		return 0
	}
	return binary.LittleEndian.Uint32(m.units[4*i:])
}

// find gives the replacement for the shortest key that begins text.
func (m *charsMap) find(text string) (replacement string, found bool) {
	const isValue, hasLeaf, wideOffset = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & wideOffset >> 6) }
	node := offset(m.unit(0))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node ^= uint32(text[i])
		unit := m.unit(node)
		if unit&(isValue|0xFF) != uint32(text[i]) {
			break
		}
		node ^= offset(unit)
		if unit&hasLeaf != 0 {
			start := min(int(m.unit(node)&^isValue), len(m.replacements))
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// normalize follows the library, not SentencePiece: a grapheme of under six bytes
// is replaced whole if a key begins it, and any other character by character.
func (m *charsMap) normalize(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		grapheme := text[:1]
		if text[0] == '\r' || text[0] >= utf8.RuneSelf || len(text) > 1 && text[1] >= utf8.RuneSelf {
			grapheme, _, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
		}
		text = text[len(grapheme):]
		whole, hasWhole := m.find(grapheme)
		if hasWhole && len(grapheme) < 6 {
			out.WriteString(whole)
			continue
		}
		for _, r := range grapheme {
			if replacement, found := m.find(string(r)); found {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}
