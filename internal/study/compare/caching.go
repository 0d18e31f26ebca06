package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// cachedApart is how far the sides' shares of cached input may differ. Where prompts take
// most of the work, the energy for a token moves by about as much.
const cachedApart = 0.02

// unevenCaching says so if the server's cache did more of one side's work. Where it gives
// no count, that is assumed of a side that alone was allowed to repeat its prompts.
func unevenCaching(a, b []*result.Result) string {
	shareA, countedA := study.CachedShare(a...)
	shareB, countedB := study.CachedShare(b...)
	switch {
	case countedA && countedB:
		if math.Abs(shareA-shareB) > cachedApart {
			return fmt.Sprintf("%.1f %% of A's input came from the server's cache, and %.1f %% of B's", 100*shareA, 100*shareB)
		}
	case repeats(a) != repeats(b):
		return "only one side repeated its prompts, and the server does not say what came from its cache"
	}
	return ""
}

// repeats goes by the warning too, which is all that a result without Setup.Prompts has.
func repeats(runs []*result.Result) bool {
	return slices.ContainsFunc(runs, func(r *result.Result) bool {
		warned := r.Warnings.Has(runcode.PromptsRepeated)
		return warned || r.Setup.Prompts == journal.Repeated
	})
}
