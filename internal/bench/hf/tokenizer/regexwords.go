package tokenizer

import "github.com/dlclark/regexp2/v2/syntax"

// regexp2 takes several times as long over a word as a cache does. This file lets each word's
// count be remembered, for expressions under which that cannot change a text's.

// A word ends between a visible ASCII character and a space.
const firstVisible, lastVisible = '!', '~'

func isVisible(r rune) bool { return r >= firstVisible && r <= lastVisible }

func firstWord(text string) string {
	for end := 1; end < len(text); end++ {
		if text[end] == ' ' && isVisible(rune(text[end-1])) {
			return text[:end]
		}
	}
	return text
}

// split counts word by word for as long as each word ends in a match, and so ends a piece.
func (re *regex) split(b behavior, invert bool, next counter) counter {
	whole := split(re.finder, b, invert, next)
	if !re.stopsAtWords || b != isolated && b != removed {
		return whole
	}
	const runsOn = -1
	// With their punctuation, words are more various than the pieces that the other caches hold.
	countWord := cachedIn(2*cacheSlots, func(word string) int {
		matches := re.matches(word)
		if len(matches) == 0 || matches[len(matches)-1][1] < len(word) {
			return runsOn
		}
		return countPieces(word, replay(matches, len(word)), b, invert, next)
	})
	return func(text string) (n int) {
		for text != "" {
			word := firstWord(text)
			count := countWord(word)
			if count == runsOn {
				return n + whole(text)
			}
			n += count
			text = text[len(word):]
		}
		return n
	}
}

// stopsAtWords reports whether no part of an expression can take a space, even to look ahead,
// just after a visible character. The end of a word is then to it as the end of the text.
func stopsAtWords(root *syntax.RegexNode) bool {
	var w wordWalk
	w.walk(root, false)
	return !w.crosses
}

type wordWalk struct{ crosses bool }

// walk is told whether a visible character may have been taken last before a node, and
// reports the same for after it.
func (w *wordWalk) walk(node *syntax.RegexNode, afterVisible bool) bool {
	switch node.T {
	case syntax.NtEmpty, syntax.NtNothing, syntax.NtUpdateBumpalong:
	case syntax.NtOne, syntax.NtNotone, syntax.NtSet:
		return w.take(node, afterVisible)
	case syntax.NtMulti:
		for _, r := range node.Str {
			afterVisible = w.take(&syntax.RegexNode{T: syntax.NtOne, Ch: r}, afterVisible)
		}
	case syntax.NtConcatenate, syntax.NtCapture, syntax.NtAtomic:
		for _, child := range node.Children {
			afterVisible = w.walk(child, afterVisible)
		}
	case syntax.NtAlternate:
		some := false
		for _, child := range node.Children {
			some = w.walk(child, afterVisible) || some
		}
		return some
	case syntax.NtLoop, syntax.NtLazyloop: // of at most one round
		return w.walk(node.Children[0], afterVisible) || afterVisible
	case syntax.NtPosLook, syntax.NtNegLook:
		w.walk(node.Children[0], afterVisible)
	default: // a repeat of one character
		tookVisible := w.take(node, afterVisible)
		if node.N > 1 {
			w.take(node, tookVisible)
		}
		return tookVisible || node.M == 0 && afterVisible
	}
	return afterVisible
}

// take is walk for one character.
func (w *wordWalk) take(node *syntax.RegexNode, afterVisible bool) bool {
	if afterVisible && accepts(node, ' ') {
		w.crosses = true
	}
	for r := firstVisible; r <= lastVisible; r++ {
		if accepts(node, r) {
			return true
		}
	}
	return false
}

func accepts(node *syntax.RegexNode, r rune) bool {
	switch {
	case node.IsSetFamily():
		return node.Set.CharIn(r)
	case node.IsOneFamily():
		return r == node.Ch
	case node.IsNotoneFamily():
		return r != node.Ch
	}
	return true // of an unknown kind, so the worst is assumed
}
