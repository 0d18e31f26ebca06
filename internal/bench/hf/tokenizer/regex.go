package tokenizer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"
)

// A regex is an expression that cannot backtrack for long, so that a count can neither hang
// nor fail. A timeout would make counts depend on how busy the machine is.
type regex struct {
	*regexp2.Regexp
	stopsAtWords bool
}

func compileRegex(expression string) (*regex, error) {
	if len(expression) > maxPatternBytes {
		return nil, fmt.Errorf("a regular expression in it is over the limit of %d KiB", maxPatternBytes>>10)
	}
	re, err := parseRegex(expression)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", unsupported("regular expression", expression), err)
	}
	return re, nil
}

// matches has the bounds of each match, in bytes.
func (re *regex) matches(text string) [][]int {
	matches, _ := re.FindAllStringIndex(text, -1) // it fails only at a limit, and none is set
	return matches
}

func (re *regex) finder(text string) finder { return replay(re.matches(text), len(text)) }

// replay hands out the matches in a text of that length one by one.
func replay(matches [][]int, length int) finder {
	return func(rest string) (int, int) {
		if len(matches) == 0 {
			return len(rest), len(rest)
		}
		next := matches[0]
		matches = matches[1:]
		passed := length - len(rest)
		return next[0] - passed, next[1] - passed
	}
}

func parseRegex(expression string) (*regex, error) {
	expression, err := fromOniguruma(expression)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expression, syntax.ParseOptions{})
	if err != nil {
		return nil, err
	}
	root := tree.Root
	switch {
	case holds(root, isAnchor):
		return nil, errors.New("it has an anchor")
	case holds(root, repeatsGroup):
		return nil, errors.New("it repeats a group")
	case ways(root) > maxWays:
		return nil, errors.New("it has too many repeats and choices in a row")
	case root.ComputeMinLength() == 0:
		return nil, errors.New("it can match an empty text")
	}
	re, err := regexp2.Compile(expression, regexp2.OptionMaxBacktrackingStackSize(-1))
	return &regex{re, stopsAtWords(tree.Root)}, err
}

func holds(node *syntax.RegexNode, is func(*syntax.RegexNode) bool) bool {
	return is(node) || slices.ContainsFunc(node.Children, func(child *syntax.RegexNode) bool { return holds(child, is) })
}

// isAnchor finds ^ and $, which are of a line in Oniguruma, and of the text in regexp2.
func isAnchor(node *syntax.RegexNode) bool {
	return node.T == syntax.NtBeginning || node.T == syntax.NtEndZ
}

// repeatsGroup finds what could take exponential time. No published tokenizer needs it.
func repeatsGroup(node *syntax.RegexNode) bool {
	return (node.T == syntax.NtLoop || node.T == syntax.NtLazyloop) && node.N > 1
}
