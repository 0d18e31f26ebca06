package quality

import (
	"strings"
	"testing"
)

func TestTheRulesOfMatching(t *testing.T) {
	for _, c := range []struct {
		rule, reply, answer string
		want                bool
	}{
		{Exact, " Paris.\n", "paris", true},
		{Exact, "**New  York**", "New York", true},
		{Exact, "It is Paris", "Paris", false},
		{Exact, "(B)", "b", true},
		{Exact, "STRASSE", "Straße", true},
		{Exact, "Cafe\u0301", "café", true},
		{Exact, "1,000.0", "1000", true},
		{Exact, "-5", "5", false},
		{Exact, "C", "C++", false},
		{Exact, "", "Paris", false},
		{Contains, "It is Paris, of course", "Paris", true},
		{Contains, "A Parisian", "Paris", false},
		{Contains, "It is 2.5", "5", false},
		{Contains, "It is 15", "5", false},
		{Contains, "It is 5.", "5", true},
		{Contains, "In 1939-1945", "1945", true},
		{Contains, "It is H2O", "2", false},
		{Contains, "York is new", "New York", false},
		{Contains, "首都是北京市", "北京", true},
		{Contains, "anything", "?", false},
		{Number, "3 and 4 make $7.00.", "3+4=<<3+4=7>>7\n#### 7", true},
		{Number, "7, as 3 and 4", "7", false},
		{Number, "So 1,234,567 in all", "1234567", true},
		{Number, "1,2,3", "3", true},
		{Number, "It is −4", "-4", true},
		{Number, "It is 10-4", "4", true},
		{Number, "It is .5", "0.50", true},
		{Number, "It is 010", "10", true},
		{Number, "9007199254740993", "9007199254740992", false},
		{Number, "seven", "7", false},
	} {
		got := matches(c.rule, c.reply, []string{"", c.answer})
		if got != c.want {
			t.Errorf("%s: %q for %q is %t", c.rule, c.reply, c.answer, got)
		}
	}
}

func TestAQuestionThatNoReplyCouldGetRightIsRefused(t *testing.T) {
	for want, err := range map[string]error{
		"prompt 3 has no answer": CheckAnswers(Exact, 3, nil),
		"has no number":          CheckAnswers(Number, 3, []string{"seven"}),
		"no letter or digit":     CheckAnswers(Contains, 3, []string{"<"}),
		"made-up prompts":        CheckAnswers(Exact, 0, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnAnswerThatIsNotOnePlainNumberIsRefused(t *testing.T) {
	for _, answer := range []string{"3,5", "1.234,5", "1.234.567", "1 234", "1'234", "3/4", "¾", "1E+06", "2^8", "10:30", "(1)", "1-"} {
		if CheckAnswers(Number, 1, []string{answer}) == nil {
			t.Errorf("%s is taken", answer)
		}
	}
	for _, answer := range []string{"1,234.5", "50 %", "9*2=18\n#### 18", "In 2 days, 7"} {
		if err := CheckAnswers(Number, 1, []string{answer}); err != nil {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func FuzzAnAnswerMatchesItself(f *testing.F) {
	for _, seed := range []string{"Paris", "-1,000.50", ".5.", "北京 2", "٣"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		for _, rule := range Rules() {
			usable := CheckAnswers(rule, 1, []string{answer}) == nil
			if usable && !matches(rule, answer, []string{answer}) {
				t.Errorf("it does not by the rule %s", rule)
			}
		}
	})
}
