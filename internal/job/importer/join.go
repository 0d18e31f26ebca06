package importer

import (
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/job/requestlog"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file lays a request log over a power log.

// window moves any requests onto the clock of the power log, which covers span, and returns the time to be measured.
func (l *logs) window(span journal.Span) (journal.Span, error) {
	if l.requests == nil {
		return chooseWindow(l.cfg, l.power, span, span)
	}
	shift, err := l.shift(span)
	if err != nil {
		return span, err
	}
	l.requests.Move(shift)
	all := l.requests.Window()
	whereabouts := fmt.Sprintf("run from %.1f to %.1f s after the first reading of %s, which spans %.1f s",
		(all.From - span.From).Seconds(), (all.To - span.From).Seconds(), l.power.Path, (span.To - span.From).Seconds())
	// No time zone or other run explains so near a miss, so the requests' own figures stand.
	const near = time.Minute
	isWholeBenchmark := l.requests.Tool != "" && l.cfg.From == nil && l.cfg.To == nil
	switch {
	case !overlap(all, span, 0) && overlap(all, span, near) && isWholeBenchmark:
		l.power.notes.Add(runcode.PowerMissing, "The requests %s, so their energy is not known. Log power for the whole run.", whereabouts)
		return all, nil
	case !overlap(all, span, 0):
		return all, notice.Errorf("the requests in %s %s", l.requests.Path, whereabouts).
			Fix("check that they are of the same run, and give %s for the log whose times name no zone", runsetting.Timezone)
	// Read as seconds, milliseconds run on far past the end of the power log.
	case l.requests.Clock.Assumed && all.To-all.From > 10*(span.To-span.From):
		return all, fmt.Errorf("the times in %s have no unit, and as seconds they span %.0f where %s spans %.0f; name the columns start_ms and end_ms, or start_s and end_s",
			l.requests.Path, (all.To - all.From).Seconds(), l.power.Path, (span.To - span.From).Seconds())
	}
	return chooseWindow(l.cfg, l.power, span, all)
}

func overlap(a, b journal.Span, margin time.Duration) bool {
	return a.From < b.To+margin && a.To > b.From-margin
}

// shift is what puts the requests' times on the power log's clock.
func (l *logs) shift(span journal.Span) (time.Duration, error) {
	power := l.power
	theirs, ours := l.requests.Clock, power.clock
	if theirs.Assumed {
		power.notes.Add(runcode.UnitAssumed, "The requests' times have no unit, and are taken to be seconds. If they are not, name the columns start_ms and end_ms, or the like.")
	}
	all := l.requests.Window()
	overlapsAt := func(shift time.Duration) bool {
		return overlap(journal.Span{From: all.From + shift, To: all.To + shift}, span, 0)
	}
	shift := -power.origin // where both count from the same zero
	switch {
	case theirs.OfDay && ours.Dated:
		zone := l.locale.Zone
		year, month, day := time.Unix(0, int64(power.origin)).In(zone).Date()
		shift += time.Duration(time.Date(year, month, day, 0, 0, 0, 0, zone).UnixNano())
	case l.cfg.ClockOffset != nil:
	case l.requests.Monotonic:
		return 0, l.errMonotonic(overlapsAt)
	case theirs.Dated && !ours.Dated, theirs.OfDay && !ours.Dated && !ours.OfDay:
		return 0, notice.Errorf("%s gives clock times but %s does not give the same kind, so they cannot be joined", l.requests.Path, power.Path).
			Fix("give the requests' times in seconds, as start_s and end_s").Fix("give %s, the seconds to add to them", runsetting.ClockOffset)
	case theirs.Dated || theirs.OfDay:
	case ours.Dated || ours.OfDay:
		shift = span.From
	case !overlapsAt(shift) && overlapsAt(span.From):
		shift = span.From
		power.notes.Add(runcode.ClocksAssumed, "The requests' times lie outside the power log's own, so they are taken to be seconds from its first reading.")
	}
	if l.cfg.ClockOffset != nil {
		shift += seconds(*l.cfg.ClockOffset)
	}
	return shift, nil
}

// errMonotonic offers this host's zero if that would fit. It is never assumed, since hosts that started together all fit.
func (l *logs) errMonotonic(overlapsAt func(shift time.Duration) bool) error {
	err := notice.Errorf("%s counts from when the host that ran %s started, and does not say when that was", l.requests.Path, l.requests.Tool)
	zero, known := requestlog.MonotonicZero()
	unix := time.Duration(zero.UnixNano())
	if known && l.power.clock.Dated && overlapsAt(unix-l.power.origin) {
		err = err.Fix("if that is this host, and it has not restarted or slept since, give %s", runsetting.ClockOffset.To(fmt.Sprintf("%.4f", unix.Seconds())))
	} else {
		err = err.Fix("before that host restarts, give %s what this prints there: python3 -c 'import time; print(time.time() - time.perf_counter())'", runsetting.ClockOffset)
	}
	return err.Fix("run the benchmark under wattmark measure, which places it")
}
