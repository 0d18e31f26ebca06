package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

var mixForms = []string{
	"256|10.5,128:60;2048,512|4:40",
	" 256|10.5 , 128 : 60.0 ;\n2048,512|4:40; ",
	"[(256|10.5,128):60, (2048,512|4):40]",
	`{"pairs": [{"isl": 256, "isl_stddev": 10.5, "osl": 128, "prob": 60}, {"isl": 2048, "osl": 512, "osl_stddev": 4, "prob": 40}]}`,
}

func TestAMixReadsTheSameInEachForm(t *testing.T) {
	want := LengthMix{{256, 10.5, 128, 0, 60}, {2048, 0, 512, 4, 40}}
	for _, text := range mixForms {
		got, err := ParseLengthMix(text, 1e6)
		testbench.Must(t, err)
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

func TestABadMixIsRefusedWithItsFix(t *testing.T) {
	for text, want := range map[string]string{
		"256,128:0.6;512,64:0.4":              "add up to 1; give percentages",
		"256,128:60":                          "add up to 60",
		"256,128:50;512:50":                   `"512:50" as kind 2`,
		"256,0:100":                           "out of range in kind 1",
		"2000000,1:100":                       "out of range in kind 1",
		"[]":                                  "add up to 0",
		`{"pairs": [{"in": 1, "prob": 100}]}`: "check its keys",
		`{"pairs": [{"isl": 1, "osl": 1, "prob": 200}, {"isl": 1, "osl": 1, "prob": -100}]}`: "out of range in kind 2",
	} {
		_, err := ParseLengthMix(text, 1e6)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}

func TestAMixDrawsEachPairAtItsShare(t *testing.T) {
	const draws = 4000
	s := NewSynthetic(Length{Mean: 30}, Length{Mean: 9}, 0, 1)
	s.MixLengths(LengthMix{{Input: 5, Output: 5}, {Input: 10, Output: 9, Percent: 25}, {Input: 30, Output: 2, Percent: 75}, {Input: 7, Output: 7}})
	shares := map[[2]int]float64{}
	for n := range draws {
		item := s.Item(n)
		shares[[2]int{len(strings.Fields(item.Prompt)), item.OutputTokens}] += 1.0 / draws
	}
	if len(shares) != 2 || math.Abs(shares[[2]int{10, 9}]-0.25) > 0.025 {
		t.Errorf("got %v", shares)
	}
}

func TestARangeReachesBothEndsAndNoFurther(t *testing.T) {
	var drawn []int
	for n := range 500 {
		drawn = append(drawn, Length{Mean: 10, Range: 0.25}.draw(randomFor(1, n)))
	}
	slices.Sort(drawn)
	if got := fmt.Sprint(slices.Compact(drawn)); got != "[7 8 9 10 11 12 13]" {
		t.Errorf("got %s", got)
	}
}

func FuzzLengthMix(f *testing.F) {
	for _, text := range mixForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mix, err := ParseLengthMix(text, 1e6)
		if err != nil {
			return
		}
		input, output := mix.draw(randomFor(1, len(text)))
		if min(input, output) < 1 || max(input, output) > 1e8 {
			t.Errorf("it drew %d and %d", input, output)
		}
	})
}
