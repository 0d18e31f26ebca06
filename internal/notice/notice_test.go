package notice

import (
	"slices"
	"testing"
)

func TestTheFirstWarningOfEachKindStands(t *testing.T) {
	a, b := Notice{"a", "first"}, Notice{"b", "first"}
	if got := Add([]Notice{a}, Notice{"a", "second"}, b, Notice{"b", "second"}); !slices.Equal(got, []Notice{a, b}) {
		t.Errorf("got %v", got)
	}
}
