package tokenizer

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

const noMatch = -1

// matcher matches the rest of an expression at a byte of text, and gives where it ends, or noMatch.
type matcher func(text string, at int) int

// compileRegex builds a backtracking matcher, as Go's own has no lookahead. Only single
// characters may repeat, which is all that tokenizers need, and keeps the stack
// shallow on a word of any length.
func compileRegex(pattern string) (finder, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("a regular expression in it is over the limit of %d KiB", maxPatternBytes>>10)
	}
	var match matcher
	tree, err := parseRegex(pattern)
	if err == nil && ways(tree) > maxWays {
		err = errors.New("it has too many repeats and choices in a row")
	}
	if err == nil {
		match, err = compile(tree, matched)
	}
	if err == nil && canBeEmpty(tree) {
		err = errors.New("it can match an empty text")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", unsupported("regular expression", pattern), err)
	}
	return func(text string) (int, int) {
		for start := range text {
			if end := match(text, start); end != noMatch {
				return start, end
			}
		}
		return len(text), len(text)
	}, nil
}

func matched(_ string, at int) int { return at }

func canBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
	case syntax.OpRepeat:
		return re.Min == 0 || canBeEmpty(re.Sub[0])
	case syntax.OpCapture:
		return re.Name != "" || canBeEmpty(re.Sub[0])
	}
	return true
}

func compile(re *syntax.Regexp, next matcher) (_ matcher, err error) {
	if class := classOf(re); class != nil {
		return class.repeat(1, 1, next), nil
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next, nil
	case syntax.OpLiteral:
		for _, r := range slices.Backward(re.Rune) {
			next = literalClass(r, re.Flags).repeat(1, 1, next)
		}
		return next, nil
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next, err = compile(sub, next)
			if err != nil {
				return nil, err
			}
		}
		return next, nil
	case syntax.OpAlternate:
		return compileChoice(re.Sub, next)
	case syntax.OpCapture:
		return compileGroup(re, next)
	case syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return compileRepeat(re, next)
	}
	return nil, errors.New("it has an anchor")
}

func compileChoice(subs []*syntax.Regexp, next matcher) (_ matcher, err error) {
	choices := make([]matcher, len(subs))
	for i, sub := range subs {
		choices[i], err = compile(sub, next)
		if err != nil {
			return nil, err
		}
	}
	return func(text string, at int) int {
		for _, choice := range choices {
			if end := choice(text, at); end != noMatch {
				return end
			}
		}
		return noMatch
	}, nil
}

func compileGroup(re *syntax.Regexp, next matcher) (matcher, error) {
	if re.Name == "" {
		return compile(re.Sub[0], next)
	}
	ahead, err := compile(re.Sub[0], matched)
	wanted := re.Name == followedBy
	return func(text string, at int) int {
		if found := ahead(text, at) != noMatch; found != wanted {
			return noMatch
		}
		return next(text, at)
	}, err
}

func compileRepeat(re *syntax.Regexp, next matcher) (matcher, error) {
	class := classOf(re.Sub[0])
	switch {
	case re.Flags&syntax.NonGreedy != 0:
		return nil, errors.New("it has a lazy repeat")
	case class == nil && re.Op == syntax.OpQuest:
		return compileChoice([]*syntax.Regexp{re.Sub[0], {Op: syntax.OpEmptyMatch}}, next)
	case class == nil:
		return nil, errors.New("it repeats a group")
	case re.Op == syntax.OpQuest:
		return class.repeat(0, 1, next), nil
	case re.Op == syntax.OpStar:
		return class.repeat(0, -1, next), nil
	case re.Op == syntax.OpPlus:
		return class.repeat(1, -1, next), nil
	}
	return class.repeat(re.Min, re.Max, next), nil
}

type class struct {
	ascii [utf8.RuneSelf]bool
	// ranges holds the first and last of each range, in order.
	ranges []rune
}

// classOf is nil unless re matches exactly one character.
func classOf(re *syntax.Regexp) *class {
	switch {
	case re.Op == syntax.OpCharClass:
		return newClass(re.Rune...)
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return literalClass(re.Rune[0], re.Flags)
	case re.Op == syntax.OpAnyChar:
		return newClass(0, unicode.MaxRune)
	case re.Op == syntax.OpAnyCharNotNL:
		return newClass(0, '\n'-1, '\n'+1, unicode.MaxRune)
	}
	return nil
}

func literalClass(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges...)
}

func newClass(ranges ...rune) *class {
	c := &class{ranges: ranges}
	for r := range c.ascii {
		c.ascii[r] = c.has(rune(r))
	}
	return c
}

func (c *class) has(r rune) bool {
	i := 2 * sort.Search(len(c.ranges)/2, func(i int) bool { return c.ranges[2*i+1] >= r })
	return i < len(c.ranges) && c.ranges[i] <= r
}

// repeat takes as many characters as it may, and gives them back one by one until
// next matches. most is -1 for no limit.
func (c *class) repeat(least, most int, next matcher) matcher {
	return func(text string, at int) int {
		taken := 0
		for ; taken != most && at < len(text); taken++ {
			if b := text[at]; b < utf8.RuneSelf {
				if !c.ascii[b] {
					break
				}
				at++
			} else if r, size := utf8.DecodeRuneInString(text[at:]); c.has(r) {
				at += size
			} else {
				break
			}
		}
		for ; taken >= least; taken-- {
			if end := next(text, at); end != noMatch {
				return end
			}
			_, size := utf8.DecodeLastRuneInString(text[:at])
			at -= size
		}
		return noMatch
	}
}
