package quality

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/wattmark/wattmark/internal/bench/workload"
)

// This file is the rules by which a reply matches an answer.

// The rules.
const (
	Exact    = "exact"
	Contains = "contains"
	Number   = "number"
)

// Rules names them all.
func Rules() []string { return []string{Exact, Contains, Number} }

// numeral has commas only between thousands. A minus is a sign unless it follows a word or a number.
const numeral = `(?:\B-)?(?:(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?|\B\.\d+)`

var (
	numerals = regexp.MustCompile(numeral)
	// A number stays whole, so that 5 is found in neither -5 nor 2.5. In scripts that are written
	// without spaces, each character is a word.
	wordsAndNumbers = regexp.MustCompile(numeral + `|[` + unspaced + `]|[^\PL` + unspaced + `](?:[^\PL` + unspaced + `]|[\pM\pN])*[+#]*|\pN+`)
)

const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}`

func folded(text string) string {
	return strings.ReplaceAll(cases.Fold().String(norm.NFKC.String(text)), "−", "-")
}

// wordsOf drops case, spaces and punctuation, and writes each number in one way.
func wordsOf(text string) []string {
	words := wordsAndNumbers.FindAllString(folded(text), -1)
	for i, word := range words {
		if numerals.FindString(word) == word {
			words[i] = canonical(word)
		}
	}
	return words
}

// lastNumber is nil if the text has none.
func lastNumber(text string) []string {
	found := numerals.FindAllString(folded(text), -1)
	if len(found) == 0 {
		return nil
	}
	return []string{canonical(found[len(found)-1])}
}

var (
	joinsNumerals = regexp.MustCompile(`\d([,./⁄:'’ ^]|e[+-]?)$`)
	// accountsMinus matches -1 as it is written in accounts.
	accountsMinus = regexp.MustCompile(`^\([\d,.]+\)$|\d-$`)
)

func endsInPartOfANumber(text string) bool {
	text = folded(text)
	found := numerals.FindAllStringIndex(text, -1)
	return accountsMinus.MatchString(text) || len(found) > 0 && joinsNumerals.MatchString(text[:found[len(found)-1][0]])
}

// canonical is the same for numerals of the same value.
func canonical(numeral string) string {
	const longest = 100 // beyond it, a model is only repeating digits
	if len(numeral) > longest {
		return numeral
	}
	value, _ := new(big.Rat).SetString(strings.ReplaceAll(numeral, ",", "")) // a numeral always is one
	return value.RatString()
}

// essence is the part of a text that a rule compares.
func essence(rule, text string) []string {
	if rule == Number {
		return lastNumber(text)
	}
	return wordsOf(text)
}

func matches(rule, reply string, answers []string) bool {
	got := essence(rule, reply)
	return slices.ContainsFunc(answers, func(answer string) bool {
		want := essence(rule, answer)
		switch {
		case len(want) == 0:
			return false
		case rule == Contains:
			return strings.Contains(" "+strings.Join(got, " ")+" ", " "+strings.Join(want, " ")+" ")
		}
		return slices.Equal(got, want)
	})
}

// CheckAnswers refuses a question that no reply could get right by the rule.
func CheckAnswers(rule string, row int, answers []string) error {
	switch {
	case row == 0:
		return fmt.Errorf("made-up prompts have no answers; give a file of prompts with a column named %s", workload.AnswerKeys()[0])
	case len(answers) == 0:
		return fmt.Errorf("prompt %d has no answer; give each one as text or a number, under one of: %s", row, strings.Join(workload.AnswerKeys(), ", "))
	case rule == Number && slices.ContainsFunc(answers, endsInPartOfANumber):
		return fmt.Errorf("the answer of prompt %d ends in a fraction, a power, a time or a number such as 3,5 or (1), and the rule would read only a part of it; write it like -1234.5, or use the rule %s", row, Contains)
	case slices.ContainsFunc(answers, func(answer string) bool { return len(essence(rule, answer)) > 0 }):
		return nil
	case rule == Number:
		return fmt.Errorf("the answer of prompt %d has no number; write it in digits, or use the rule %s", row, Contains)
	}
	return fmt.Errorf("the answer of prompt %d has no letter or digit, and the rule %s compares only those; score it with a command", row, rule)
}
