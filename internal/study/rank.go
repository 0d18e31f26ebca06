package study

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
)

// A contender is an experiment's summary on one kind of hardware.
type contender struct {
	*aggregate.Summary
	work Lengths
}

// rank sorts the contenders into groups of one kind of hardware and of like work, and orders
// each. It reports whether unequal work kept any apart.
func rank(all []contender) (unequalWork bool) {
	for _, kind := range groupBy(all, func(c contender) string { return c.HardwareKind }) {
		groups := groupByWork(kind)
		for _, group := range groups {
			for _, c := range group {
				c.RankGroup = c.HardwareKind
				c.RankReason = joinShortfalls(c.Shortfalls)
				if len(groups) > 1 {
					c.RankGroup = fmt.Sprintf("%s, for requests of about %s", c.HardwareKind, group[0].work)
				}
			}
			if len(groups) > 1 && len(group) == 1 {
				group[0].RankReason = cmp.Or(group[0].RankReason, "no other did the same work")
				continue
			}
			rankWithin(group)
		}
		unequalWork = unequalWork || len(groups) > 1
	}
	return unequalWork
}

func joinShortfalls(shortfalls notice.List) string {
	var messages []string
	for _, s := range shortfalls {
		messages = append(messages, s.Message)
	}
	return strings.Join(messages, "; ")
}

// groupByWork makes groups in which each did work like that of all the others. One that falls
// short splits no ranking, as its failures may be what changed its lengths.
func groupByWork(all []contender) (groups [][]contender) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b contender) int {
		return cmp.Or(
			soundFirst(a, b),
			cmp.Compare(valueOf(a.work.output.mean), valueOf(b.work.output.mean)),
			cmp.Compare(valueOf(a.work.input.mean), valueOf(b.work.input.mean)))
	})
	for _, c := range all {
		unlike := func(other contender) bool { return !other.FallsShort() && !c.work.Like(other.work) }
		at := slices.IndexFunc(groups, func(group []contender) bool {
			return c.work.Like(group[0].work) && !slices.ContainsFunc(group, unlike)
		})
		if c.FallsShort() && len(groups) == 1 {
			at = 0
		}
		if at < 0 {
			groups = append(groups, []contender{c})
		} else {
			groups[at] = append(groups[at], c)
		}
	}
	return groups
}

func soundFirst(a, b contender) int {
	switch {
	case a.FallsShort() == b.FallsShort():
		return 0
	case a.FallsShort():
		return 1
	}
	return -1
}

// rankWithin ranks by energy for a token, with those that fall short after the rest. If they all do,
// none gets a rank, since the first would pass for a winner.
func rankWithin(group []contender) {
	group = slices.DeleteFunc(slices.Clone(group), func(c contender) bool { return c.JPerOutputToken.Estimate == nil })
	slices.SortStableFunc(group, func(a, b contender) int {
		return cmp.Or(soundFirst(a, b), cmp.Compare(a.JPerOutputToken.Estimate.Value, b.JPerOutputToken.Estimate.Value))
	})
	if len(group) == 0 || group[0].FallsShort() {
		return
	}
	for i, c := range group {
		belowPrevious := i == 0 || clearlyAhead(group[i-1], c)
		aboveNext := i == len(group)-1 || clearlyAhead(c, group[i+1])
		c.Rank = new(i + 1)
		c.RankResolved = belowPrevious && aboveNext
	}
}

// clearlyAhead reports whether neither chance nor the difference in work could put b before a.
func clearlyAhead(a, b contender) bool {
	if a.FallsShort() != b.FallsShort() {
		return true
	}
	if a.Runs == 1 || b.Runs == 1 { // one run's interval leaves out the spread
		return false
	}
	explained, _ := a.work.compare(b.work)
	return a.JPerOutputToken.Estimate.High*(1+explained) < b.JPerOutputToken.Estimate.Low
}
