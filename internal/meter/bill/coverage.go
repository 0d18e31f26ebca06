package bill

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
)

// wellCovered is the coverage from which nothing is said. Restarts of a meter cost less.
const wellCovered = 0.99

type deviceTime struct {
	host    string
	seconds float64 // that were metered
}

// Expect says that a device should have been metered throughout, and reports whether that is news.
func (l *Ledger) Expect(id, host string) bool {
	if l.devices[id] != nil {
		return false
	}
	l.devices[id] = &deviceTime{host: host}
	return true
}

// Cover says that an expected device was metered for a share of a span.
func (l *Ledger) Cover(id string, span Span, share float64) {
	l.devices[id].seconds += share * span.Within(l.span).Seconds()
}

func (l *Ledger) coverage() (whole float64, nodes []Node) {
	byHost := map[string]Node{}
	for _, id := range slices.Sorted(maps.Keys(l.devices)) {
		d := l.devices[id]
		covered := min(1, d.seconds/l.span.Seconds())
		node := byHost[d.host]
		byHost[d.host] = Node{Host: d.host, Devices: node.Devices + 1, Coverage: node.Coverage + covered}
		whole += covered
	}
	for _, node := range byHost {
		node.Coverage = tidy(node.Coverage / float64(node.Devices))
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Coverage, b.Coverage), cmp.Compare(a.Host, b.Host)) })
	return tidy(whole / float64(max(1, len(l.devices)))), nodes
}

// Percent writes a share so that one below 1 never reads as 100 %.
func Percent(share float64) string {
	return fmt.Sprintf("%g %%", math.Floor(tidy(share*1000))/10)
}

func warnOfGaps(b *Bill) {
	var poor []string
	for _, node := range b.Nodes {
		if node.Coverage < wellCovered {
			poor = append(poor, fmt.Sprintf("%s (%s)", node.Host, Percent(node.Coverage)))
		}
	}
	if len(poor) > 0 {
		b.Warnings.Add(billcode.PartlyMetered, "Only a part of the time was metered on %s. What was drawn in the rest is not in the bill.", notice.SomeOf(poor))
	}
}
