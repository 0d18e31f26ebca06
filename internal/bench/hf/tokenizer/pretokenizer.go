package tokenizer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type preTokenizerSpec struct {
	Type             string              `json:"type"`
	PreTokenizers    []*preTokenizerSpec `json:"pretokenizers"`
	Pattern          patternSpec         `json:"pattern"`
	Behavior         string              `json:"behavior"`
	Invert           bool                `json:"invert"`
	IndividualDigits bool                `json:"individual_digits"`
	Replacement      string              `json:"replacement"`
	PrependScheme    string              `json:"prepend_scheme"`
	AddPrefixSpace   *bool               `json:"add_prefix_space"`
	UseRegex         *bool               `json:"use_regex"`
	Split            *bool               `json:"split"`
}

func unlessFalse(option *bool) bool { return option == nil || *option }

func (s *preTokenizerSpec) steps() (steps []*preTokenizerSpec) {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []*preTokenizerSpec{s}
	}
	for _, part := range s.PreTokenizers {
		steps = append(steps, part.steps()...)
	}
	return steps
}

func (s *preTokenizerSpec) build(model counter) (count counter, err error) {
	count = model
	for _, step := range slices.Backward(s.steps()) {
		count, err = step.buildStep(count)
		if err != nil {
			return nil, err
		}
	}
	return count, nil
}

func (s *preTokenizerSpec) buildStep(next counter) (counter, error) {
	switch s.Type {
	case "ByteLevel":
		return s.byteLevel(next)
	case "Metaspace":
		return s.metaspace(next)
	case "Split":
		return s.split(next)
	case "Digits":
		if s.IndividualDigits {
			return split(findRune(unicode.IsNumber), isolated, false, next), nil
		}
		return split(findRune(unicode.IsNumber), contiguous, false, next), nil
	case "Punctuation":
		b, err := parseBehavior(cmp.Or(s.Behavior, "Isolated"))
		return split(findRune(isPunctuation), b, false, next), err
	case "BertPreTokenizer":
		next = split(findRune(isPunctuation), isolated, false, next)
		return split(findRune(unicode.IsSpace), removed, false, next), nil
	case "Whitespace":
		next = split(findRune(isWord), contiguous, false, next)
		return split(findRune(unicode.IsSpace), removed, false, next), nil
	case "WhitespaceSplit":
		return split(findRune(unicode.IsSpace), removed, false, next), nil
	}
	return nil, unsupported("pre-tokenizer", s.Type)
}

func (s *preTokenizerSpec) split(next counter) (counter, error) {
	b, err := parseBehavior(s.Behavior)
	if err != nil {
		return nil, err
	}
	if s.Pattern.Regex == "" {
		at, err := s.Pattern.build()
		return split(at, b, s.Invert, next), err
	}
	re, err := compileRegex(s.Pattern.Regex)
	if err != nil {
		return nil, err
	}
	return re.split(b, s.Invert, next), nil
}

// metaspace leaves the scheme "first" to buildFirst.
func (s *preTokenizerSpec) metaspace(next counter) (counter, error) {
	if !slices.Contains([]string{"", "always", "first", "never"}, s.PrependScheme) {
		return nil, unsupported("prepend_scheme", s.PrependScheme)
	}
	if utf8.RuneCountInString(s.Replacement) != 1 {
		return nil, unsupported("Metaspace replacement", s.Replacement)
	}
	if unlessFalse(s.Split) {
		next = split(findString(s.Replacement), mergedWithNext, false, next)
	}
	always := cmp.Or(s.PrependScheme, "always") == "always" && unlessFalse(s.AddPrefixSpace)
	return func(text string) int {
		text = strings.ReplaceAll(text, " ", s.Replacement)
		if always {
			text = withPrefix(text, s.Replacement)
		}
		return next(text)
	}, nil
}

// buildFirst gives the counter for the piece that begins a text. The library tells that
// piece by its offset in the original, which is not tracked here, so no earlier step may move it.
func (s *preTokenizerSpec) buildFirst(rest counter, normalizer *normalizerSpec) (counter, error) {
	first := rest
	for i, step := range s.steps() {
		if step.Type != "Metaspace" || step.PrependScheme != "first" {
			continue
		}
		if i > 0 || !normalizer.keepsStart() {
			return nil, errors.New(`its prepend_scheme "first" is not supported after a step that splits or removes text`)
		}
		first = func(text string) int {
			return rest(withPrefix(strings.ReplaceAll(text, " ", step.Replacement), step.Replacement))
		}
	}
	return first, nil
}

func withPrefix(text, prefix string) string {
	if strings.HasPrefix(text, prefix) {
		return text
	}
	return prefix + text
}
