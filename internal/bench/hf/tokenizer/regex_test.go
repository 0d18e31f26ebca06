package tokenizer

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// checkWords holds the pieces that an expression makes word by word, if it is accepted, to
// those that it makes of the whole text.
func checkWords(t interface{ Fatalf(string, ...any) }, expression, text string) {
	re, err := compileRegex(expression)
	if err != nil {
		return
	}
	for _, match := range re.matches(text) {
		if match[0] == match[1] {
			t.Fatalf("%q has an empty match in %q", expression, text)
		}
	}
	checksum := func(piece string) int { return int(crc32.ChecksumIEEE([]byte(piece))) }
	for _, b := range []behavior{isolated, removed, contiguous} {
		got := re.split(b, false, checksum)(text)
		want := split(re.finder, b, false, checksum)(text)
		if got != want {
			t.Fatalf("%q makes other pieces of %q, with behavior %d", expression, text, b)
		}
	}
}

func TestWordByWordChangesNoPiece(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"a", "ab", "a b", " ", " ?", " +", "a*", "b+?", "é", ".", `\s`, `\s*`, `\S+`, `[a ]+`, `[^a]`, `\p{L}++`,
		"|", "|", "(a| )", "(?:a )?", "(?:ab)?", "(?= )", "(?! b)", `(?!\S)`, "(?i:A)",
	})
	testbench.Property(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ab é\n]{30}`).Draw(t, "text")
		for _, expression := range rapid.SliceOfN(rapid.SliceOfN(parts, 1, 4), 3, 3).Draw(t, "expressions") {
			checkWords(t, strings.Join(expression, "")+`|\S`, text)
			checkWords(t, strings.Join(expression, ""), text)
		}
	})
}

func TestTheUsualExpressionIsSearchedWordByWord(t *testing.T) {
	re, err := compileRegex(gpt2Words)
	testbench.Must(t, err)
	if !re.stopsAtWords {
		t.Error("it is searched whole, which is several times slower")
	}
}

func TestLazyAndPossessiveRepeatsAreTheLibrarys(t *testing.T) {
	const expression = `a?+ab|b++b|a+?b?|\_`
	path := write(t, fmt.Sprintf(`{"pre_tokenizer":{"type":"Split","behavior":"Removed","invert":true,"pattern":{"Regex":%q}},
		"model":{"type":"BPE","vocab":{"a":0,"b":1,"_":2,"ab":3,"aa":4},"merges":["a b","a a"]}}`, expression))
	texts := []string{"ab", "aab", "aaaa", "bbb", "abb_ aaab"}
	tokenizer := open(t, path)
	for i, want := range testbench.TokenCounts(t, path)(texts) {
		if got := tokenizer.Count(texts[i]); got != want {
			t.Errorf("%q has %d tokens, want %d", texts[i], got, want)
		}
	}
}
