package attribution

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestNumberingByTimeIsAStableSort(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		moment := rapid.SampledFrom([]*rapid.Generator[int64]{rapid.Int64(), rapid.Int64Range(-5, 5), rapid.Int64Range(0, 1e9)}).Draw(t, "spread")
		times := rapid.SliceOfN(moment, 0, 200).Draw(t, "times")
		var want []uint32
		for i := range times {
			want = append(want, uint32(i))
		}
		slices.SortStableFunc(want, func(a, b uint32) int { return cmp.Compare(times[a], times[b]) })
		got := make([]uint32, len(times))
		numberByTime(got, func(i uint32) time.Duration { return time.Duration(times[i]) })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
