package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

type normalizer func(text string) string

type normalizerSpec struct {
	Type         string            `json:"type"`
	Normalizers  []*normalizerSpec `json:"normalizers"`
	Prepend      string            `json:"prepend"`
	Pattern      patternSpec       `json:"pattern"`
	Content      string            `json:"content"`
	StripLeft    bool              `json:"strip_left"`
	StripRight   bool              `json:"strip_right"`
	CharsMap     []byte            `json:"precompiled_charsmap"`
	CleanText    bool              `json:"clean_text"`
	Chinese      bool              `json:"handle_chinese_chars"`
	StripAccents *bool             `json:"strip_accents"`
	Lowercase    bool              `json:"lowercase"`
}

func (s *normalizerSpec) build() (_ normalizer, err error) {
	if s == nil {
		return inTurn(), nil
	}
	switch s.Type {
	case "Sequence":
		steps := make([]normalizer, len(s.Normalizers))
		for i, part := range s.Normalizers {
			steps[i], err = part.build()
			if err != nil {
				return nil, err
			}
		}
		return inTurn(steps...), nil
	case "NFC":
		return normalForm(norm.NFC), nil
	case "NFD":
		return normalForm(norm.NFD), nil
	case "NFKC":
		return normalForm(norm.NFKC), nil
	case "NFKD":
		return normalForm(norm.NFKD), nil
	case "Lowercase":
		return lowercase, nil
	case "StripAccents":
		return without(isMark), nil
	case "Prepend":
		return s.prepend, nil
	case "Strip":
		return s.strip, nil
	case "Replace":
		return s.replace()
	case "Precompiled":
		return newCharsMap(s.CharsMap)
	case "BertNormalizer":
		return s.bert(), nil
	}
	return nil, unsupported("normalizer", s.Type)
}

// keepsStart reports whether a normalized text always begins with what its first character became.
func (s *normalizerSpec) keepsStart() bool {
	if s == nil {
		return true
	}
	switch s.Type {
	case "Sequence":
		return !slices.ContainsFunc(s.Normalizers, func(part *normalizerSpec) bool { return !part.keepsStart() })
	case "Replace":
		return utf8.RuneCountInString(s.Pattern.String) == 1 && s.Content != ""
	}
	return slices.Contains([]string{"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Prepend"}, s.Type)
}

func inTurn(steps ...normalizer) normalizer {
	return func(text string) string {
		for _, step := range steps {
			text = step(text)
		}
		return text
	}
}

func without(drop func(rune) bool) normalizer {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if drop(r) {
				return -1
			}
			return r
		}, text)
	}
}

// lowercase spells out the one capital whose small form is two characters.
func lowercase(text string) string {
	return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307"))
}

func (s *normalizerSpec) prepend(text string) string {
	if text == "" {
		return ""
	}
	return s.Prepend + text
}

func (s *normalizerSpec) strip(text string) string {
	if s.StripLeft {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if s.StripRight {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func (s *normalizerSpec) replace() (normalizer, error) {
	sought, err := s.Pattern.build()
	return func(text string) string {
		var out strings.Builder
		out.Grow(len(text))
		find := sought(text)
		for text != "" {
			start, end := find(text)
			out.WriteString(text[:start])
			if start < end {
				out.WriteString(s.Content)
			}
			text = text[end:]
		}
		return out.String()
	}, err
}
