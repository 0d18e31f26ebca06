package compare

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// unfair says why B could look better than A without being so, or is empty. It holds the pair to
// a ranking's rules, but for failed requests, whose shares are compared more finely.
func unfair(p aggregate.Pair, m couple) string {
	for _, s := range p.B.Shortfalls {
		shared := slices.ContainsFunc(p.A.Shortfalls, func(other notice.Notice) bool { return other.Code == s.Code })
		if !shared && s.Code != runcode.RequestsFailed {
			return fmt.Sprintf("B falls short where A does not (%s)", s.Message)
		}
	}
	a := study.LengthsOf(m.a.Runs)
	b := study.LengthsOf(m.b.Runs)
	if !a.Like(b) {
		return fmt.Sprintf("A's requests had %s, and B's %s, which is not the same work", a, b)
	}
	if len(m.a.Runs) == 0 || len(m.b.Runs) == 0 {
		return ""
	}
	sourceA := m.a.Runs[0].Requests.TokenSource
	sourceB := m.b.Runs[0].Requests.TokenSource
	if sourceA != nil && sourceB != nil && *sourceA != *sourceB {
		return fmt.Sprintf("A's tokens were counted from %s, and B's from %s", *sourceA, *sourceB)
	}
	return unevenCaching(m.a.Runs, m.b.Runs)
}

// fewerRequests says so if a metric is a total, and B's is of less work.
func fewerRequests(p aggregate.Pair, metric string) string {
	const allowed = 0.02
	if !slices.Contains([]string{"total_j", "above_idle_j", "seconds"}, metric) {
		return ""
	}
	a := float64(p.A.Requests) / float64(p.A.Runs)
	b := float64(p.B.Requests) / float64(p.B.Runs)
	if b >= (1-allowed)*a {
		return ""
	}
	return fmt.Sprintf("it is a total of %.0f requests in A, and of only %.0f in B; gate a figure for a token or a request", a, b)
}

// unfairWarnings has one warning for all the pairs that are unfair, if any is.
func unfairWarnings(pairs []aggregate.Pair) notice.List {
	at := slices.IndexFunc(pairs, func(p aggregate.Pair) bool { return p.Unfair != "" })
	if at < 0 {
		return nil
	}
	message := pairs[at].Unfair
	if len(pairs) > 1 {
		message = fmt.Sprintf("In %s, %s", pairs[at].B.Name, message)
	}
	return notice.List{{Code: runcode.Unfair, Message: message + ". A lower figure is then no gain, so no gate passes on this."}}
}
