package compare

import (
	"fmt"
	"math"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// failuresApart is how far, in percentage points, the sides' shares of failed requests may
// differ. Each point moves throughput, and the energy for a token, by up to about 1 %.
const failuresApart = 1

// count adds runs' requests to a side. One that the end of a run cut off has not failed.
func count(s *aggregate.Side, runs []*result.Result) {
	for _, r := range runs {
		s.Requests += r.Requests.Sent - r.Requests.CutOff
		s.FailedRequests += r.Requests.Failed - r.Requests.CutOff
	}
}

// unevenFailures says so if one side failed much more often. Times leave out failed
// requests, and those are cheap, so that side can look the better for it.
func unevenFailures(p aggregate.Pair) string {
	a, b := p.A, p.B
	// Whole numbers, so that a difference of just the allowed size is never rounded past it.
	apart := float64(b.FailedRequests)*float64(a.Requests) - float64(a.FailedRequests)*float64(b.Requests)
	if 100*math.Abs(apart) <= failuresApart*float64(a.Requests)*float64(b.Requests) {
		return ""
	}
	return fmt.Sprintf("%d of B's %d requests failed, against %d of A's %d, so the figures are not of the same work", b.FailedRequests, b.Requests, a.FailedRequests, a.Requests)
}
