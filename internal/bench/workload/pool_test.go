package workload

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

type picture struct{ size, content uint64 }

// pictures gives those of the requests from -3 to 9, two for each. Each takes a quarter of the memory.
func pictures(t *testing.T, salt int64, cycle, ahead int) (all []picture) {
	pool := Pool[picture]{
		Draw:  func(shape, content *rand.Rand) picture { return picture{shape.Uint64(), content.Uint64()} },
		Bytes: func(picture) int { return maxMediaBytes / 4 },
		Seed:  42, Salt: salt, Cycle: cycle,
	}
	testbench.Must(t, pool.Fill(t.Context(), ahead))
	for n := -3; n < 10; n++ {
		all = append(all, pool.take(n, 2)...)
	}
	return all
}

func TestMediaRepeatOnlyWhenAsked(t *testing.T) {
	contents := func(all []picture) int {
		seen := map[uint64]bool{}
		for _, p := range all {
			seen[p.content] = true
		}
		return len(seen)
	}
	first, second := pictures(t, 1, 0, 20), pictures(t, 2, 0, 20)
	if got := contents(slices.Concat(first, second)); got != 52 {
		t.Errorf("two runs of 26 have %d different ones", got)
	}
	if !slices.EqualFunc(first, second, func(a, b picture) bool { return a.size == b.size }) {
		t.Error("the salt has changed their sizes")
	}
	if !slices.Equal(first, pictures(t, 1, 0, 0)) {
		t.Error("those made ahead differ from those made when needed")
	}
	if got := contents(pictures(t, 1, 4, 20)); got != 6+4 {
		t.Errorf("a warm-up of 6 and a cycle of 4 have %d different ones", got)
	}
}
