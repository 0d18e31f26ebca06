package notice

import (
	"slices"
	"testing"
)

func TestTheFirstWarningOfEachKindStands(t *testing.T) {
	var got List
	got.Add(Throttled, "%s", "first")
	got.AddOnce(Throttled, "second")
	got.Merge(New(SensorGap, "first"), New(SensorGap, "second"))
	want := List{{Throttled, "first"}, {SensorGap, "first"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
