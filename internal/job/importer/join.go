package importer

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file lays a request log over a power log.

// align moves the requests onto the clock of the power log, which covers span, and
// returns the time from the first to the end of the last.
func (l *requestLog) align(power *powerLog, span journal.Span, zone *time.Location) (journal.Span, error) {
	all := journal.Span{From: math.MaxInt64, To: math.MinInt64}
	for _, r := range l.requests {
		all.From = min(all.From, r.Start)
		all.To = max(all.To, *cmp.Or(r.End, &r.Start))
	}
	overlaps := func(shift time.Duration) bool { return all.From+shift < span.To && all.To+shift > span.From }
	theirs, ours := l.clock, power.clock
	if theirs.Assumed {
		power.notes.Add(runcode.UnitAssumed, "The requests' times have no unit, and are taken to be seconds. If they are not, name the columns start_ms and end_ms, or the like.")
	}
	shift := -power.origin // where both count from the same zero
	switch {
	case theirs.Dated && !ours.Dated, theirs.OfDay && !ours.Dated && !ours.OfDay:
		return all, fmt.Errorf("%s gives clock times but %s does not give the same kind, so they cannot be joined; give the requests' times in seconds, as start_s and end_s", l.path, power.Path)
	case theirs.OfDay && ours.Dated:
		year, month, day := time.Unix(0, int64(power.origin)).In(zone).Date()
		shift += time.Duration(time.Date(year, month, day, 0, 0, 0, 0, zone).UnixNano())
	case theirs.Dated || theirs.OfDay:
	case ours.Dated || ours.OfDay:
		shift = span.From
	case !overlaps(shift) && overlaps(span.From):
		shift = span.From
		power.notes.Add(runcode.ClocksAssumed, "The requests' times lie outside the power log's own, so they are taken to be seconds from its first reading.")
	}
	if !overlaps(shift) {
		return all, notice.Errorf("the requests in %s run from %.1f to %.1f s after the first reading of %s, which spans %.1f s",
			l.path, (all.From+shift-span.From).Seconds(), (all.To+shift-span.From).Seconds(), power.Path, (span.To-span.From).Seconds()).
			Fix("check that they are of the same run, and give %s for the log whose times name no zone", runsetting.Timezone)
	}
	// Read as seconds, milliseconds run on far past the end of the power log.
	if theirs.Assumed && all.To-all.From > 10*(span.To-span.From) {
		return all, fmt.Errorf("the times in %s have no unit, and as seconds they span %.0f where %s spans %.0f; name the columns start_ms and end_ms, or start_s and end_s",
			l.path, (all.To - all.From).Seconds(), power.Path, (span.To - span.From).Seconds())
	}
	moved := func(t *time.Duration) *time.Duration {
		if t == nil {
			return nil
		}
		return new(*t + shift)
	}
	for i := range l.requests {
		r := &l.requests[i]
		r.Start += shift
		r.FirstToken = moved(r.FirstToken)
		r.LastToken = moved(r.LastToken)
		r.End = moved(r.End)
	}
	return journal.Span{From: all.From + shift, To: all.To + shift}, nil
}

func (l *requestLog) copyTo(run *folder.Run) {
	for _, r := range l.requests {
		r.Phase = journal.Measured
		run.Request(r)
	}
}
