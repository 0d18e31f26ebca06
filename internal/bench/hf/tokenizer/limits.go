package tokenizer

import (
	"fmt"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
)

// These limits keep a small file from making a count take hours, or all memory.
const (
	maxSteps = 1000
	// maxGrowth is how many times longer the steps may make a text.
	maxGrowth       = 10_000
	maxPatternBytes = 64 << 10
	// maxWays allows three open repeats in a row. GPT-4o's expression has two.
	maxWays = 500_000
)

func checkSteps(n *normalizerSpec, p *preTokenizerSpec) error {
	steps, growth := n.cost()
	for _, step := range p.steps() {
		steps++
		if step.Type == "ByteLevel" {
			growth *= 2
		}
	}
	switch {
	case steps > maxSteps:
		return fmt.Errorf("it is over the limit of %d steps", maxSteps)
	case growth > maxGrowth:
		return fmt.Errorf("its steps could make a text over the limit of %d times as long", maxGrowth)
	}
	return nil
}

func (s *normalizerSpec) cost() (steps int, growth float64) {
	if s == nil {
		return 0, 1
	}
	steps = 1
	growth = max(1, float64(utf8.RuneCountInString(s.Content))/float64(max(1, utf8.RuneCountInString(s.Pattern.String))))
	for _, part := range s.Normalizers {
		more, factor := part.cost()
		steps += more
		growth *= factor
	}
	return steps, growth
}

// ways is about how many a matcher may try at one place in a text.
func ways(node *syntax.RegexNode) float64 {
	const longWord = 32
	sum, product := 0.0, 1.0
	for _, child := range node.Children {
		n := ways(child)
		sum += n
		product *= n
	}
	switch node.T {
	case syntax.NtAlternate:
		return sum
	case syntax.NtCapture: // whose M and N are no counts
		return product
	}
	return product * float64(1+min(node.N-node.M, longWord-1))
}
