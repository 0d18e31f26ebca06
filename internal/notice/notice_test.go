package notice

import (
	"slices"
	"testing"
)

func TestTheFirstWarningOfEachKindStands(t *testing.T) {
	var got List
	got.Add(Drift, "%s", "first")
	got.AddOnce(Drift, "second")
	got.Merge(New(Unfair, "first"), New(Unfair, "second"))
	want := List{{Drift, "first"}, {Unfair, "first"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
