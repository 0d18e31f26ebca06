package tune

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// sound reports whether a run would rank among the sound ones, its latencies aside. Without an
// SLO, a winner must also serve every request.
func sound(r *result.Result) bool {
	if r.SLO == nil && r.Requests.Failed > 0 || slices.Contains(study.Strains(r), 0) {
		return false
	}
	shortfalls := study.Shortfalls([]*result.Result{r})
	return !slices.ContainsFunc(shortfalls, func(n notice.Notice) bool { return n.Code != runcode.SLOMissed })
}

// meets reports whether a run is sound, and within the SLO.
func meets(r *result.Result) bool { return sound(r) && (r.SLO == nil || *r.SLO.Met) }

// otherWork says how a run's work differs from the first's, or is empty if they may be ranked together.
func otherWork(r, first *result.Result) string {
	work := study.LengthsOf([]*result.Result{r})
	wanted := study.LengthsOf([]*result.Result{first})
	if work.Like(wanted) {
		return ""
	}
	return fmt.Sprintf("its requests had %s, against %s at the start", work, wanted)
}

// whyShort says why a complete run would not do, or is empty if it would.
func (s underWay) whyShort(r *result.Result) string {
	if !meets(r) {
		return study.WhyShort(r)
	}
	return otherWork(r, s.firstWithEnergy())
}
