package tune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study"
)

// meets reports whether a run would rank among the sound ones. Without an SLO, a winner must
// also serve every request.
func meets(r *result.Result) bool {
	return len(study.Shortfalls([]*result.Result{r})) == 0 && (r.SLO != nil || r.Requests.Failed == 0)
}

// otherWork says how a run's work differs from the first's, or is empty if they may be ranked together.
func otherWork(r, first *result.Result) string {
	work := study.LengthsOf([]*result.Result{r})
	wanted := study.LengthsOf([]*result.Result{first})
	if work.Like(wanted) {
		return ""
	}
	return fmt.Sprintf("its requests had %s, against %s at the start", work, wanted)
}

// whyOut says why a complete run rules its setting out, or is empty if it does not.
func (s underWay) whyOut(r *result.Result) string {
	if !meets(r) {
		return shortfall(r)
	}
	return otherWork(r, s.firstWithEnergy())
}

// verdicts has one for each limit that is set.
func verdicts(r *result.Result) []*result.Verdict {
	if r.SLO == nil {
		return nil
	}
	return slices.DeleteFunc([]*result.Verdict{r.SLO.TTFT, r.SLO.TPOT}, func(v *result.Verdict) bool { return v == nil })
}

func strain(v *result.Verdict) float64 {
	if v.ObservedMS == nil {
		return 0
	}
	const finestMS = 1e-6 // a limit may be 0
	return max(*v.ObservedMS, finestMS) / max(v.LimitMS, finestMS)
}

// shortfall says why a complete run falls short.
func shortfall(r *result.Result) string {
	var reasons []string
	for _, v := range verdicts(r) {
		key := "tpot_ms"
		if v == r.SLO.TTFT {
			key = "ttft_ms"
		}
		switch {
		case v.Met == nil:
			reasons = append(reasons, key+" could not be judged")
		case !*v.Met && v.ObservedMS != nil:
			reasons = append(reasons, fmt.Sprintf("%s was %.5g against a limit of %g", key, *v.ObservedMS, v.LimitMS))
		}
	}
	for _, s := range study.Shortfalls([]*result.Result{r}) {
		if s.Code != notice.SLOMissed && s.Code != notice.RequestsFailed { // which are worded more exactly here
			reasons = append(reasons, s.Message)
		}
	}
	if r.Requests.Failed > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of %d requests failed", r.Requests.Failed, r.Requests.Sent))
	}
	return strings.Join(reasons, ", and ")
}
