package workload

import (
	"errors"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestPromptsDifferFromTheirFirstWords(t *testing.T) {
	s := NewSynthetic(Length{Mean: 20}, Length{}, 0, 1)
	seen := map[string]bool{}
	for n := -500; n < 20000; n++ {
		opening := s.Item(n).Prompt[:2*wordBytes]
		if seen[opening] {
			t.Fatalf("prompt %d begins like an earlier one: %q", n, opening)
		}
		seen[opening] = true
	}
}

func TestPromptsRepeatOnlyWhenAsked(t *testing.T) {
	s := NewSynthetic(Length{Mean: 30, Stddev: 5}, Length{Mean: 10, Stddev: 3}, 3, 1)
	if s.Item(1).Prompt != s.Item(4).Prompt || s.Item(1).Prompt == s.Item(2).Prompt || s.Item(-2).Prompt == s.Item(1).Prompt {
		t.Error("want a cycle of three, which the warm-up stays out of")
	}
	if s.Item(0).Prompt != NewSynthetic(Length{Mean: 30, Stddev: 5}, Length{Mean: 10, Stddev: 3}, 0, 1).Item(0).Prompt || s.Item(0).Prompt == NewSynthetic(Length{Mean: 30, Stddev: 5}, Length{Mean: 10, Stddev: 3}, 0, 2).Item(0).Prompt {
		t.Error("want the prompts to follow the seed")
	}
}

func TestLengthsFollowTheirDistribution(t *testing.T) {
	s := NewSynthetic(Length{Mean: 1}, Length{Mean: 200, Stddev: 30}, 0, 3)
	var sum, squares float64
	const n = 5000
	for i := range n {
		d := float64(s.Item(i).OutputTokens - 200)
		sum, squares = sum+d, squares+d*d
	}
	if math.Abs(sum/n) > 1.5 || math.Abs(math.Sqrt(squares/n)-30) > 1.5 {
		t.Errorf("the mean is off by %g, and the deviation is %g", sum/n, math.Sqrt(squares/n))
	}
}

func TestCalibrationHitsTheServersCount(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		overhead, perWord := rapid.IntRange(0, 60).Draw(t, "template"), rapid.IntRange(1, 5).Draw(t, "tokens a word")
		want := rapid.IntRange(100, 8000).Draw(t, "length")
		count := func(prompt string) int { return overhead + perWord*len(strings.Fields(prompt)) }
		s := NewSynthetic(Length{Mean: want}, Length{}, 0, 1)
		probes := 0
		err := s.Calibrate(func(prompt string) (int, error) {
			if probes++; count(prompt) > want+perWord {
				t.Fatalf("a probe of %d tokens might not fit where %d do", count(prompt), want)
			}
			return count(prompt), nil
		})
		if got := count(s.Item(0).Prompt); err != nil || probes > 3 || got < want-perWord || got > want+perWord {
			t.Fatalf("got %d tokens after %d probes, %v", got, probes, err)
		}
	})
}

func TestFailedCalibrationChangesNothing(t *testing.T) {
	for name, count := range map[string]func(string) (int, error){
		"an error":      func(string) (int, error) { return 0, errors.New("down") },
		"a fixed count": func(string) (int, error) { return 10, nil },
	} {
		s := NewSynthetic(Length{Mean: 100}, Length{}, 0, 1)
		if err := s.Calibrate(count); err == nil || len(strings.Fields(s.Item(0).Prompt)) != 100 {
			t.Errorf("%s: got %v and %d words", name, err, len(strings.Fields(s.Item(0).Prompt)))
		}
	}
}
