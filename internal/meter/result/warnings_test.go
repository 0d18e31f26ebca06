package result

import (
	"slices"
	"testing"
)

func TestTheFirstWarningOfEachKindStands(t *testing.T) {
	a, b := Warning{"a", "first"}, Warning{"b", "first"}
	if got := AddWarnings([]Warning{a}, Warning{"a", "second"}, b, Warning{"b", "second"}); !slices.Equal(got, []Warning{a, b}) {
		t.Errorf("got %v", got)
	}
}
