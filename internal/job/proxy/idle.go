package proxy

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// usualBaseline is the quiet that idle power is learnt from, if none was asked for.
const usualBaseline = 3 * time.Second

// learnIdle takes each stretch of quiet as a baseline. The middle of the last three stands,
// so that one in which something else used the devices does not.
func (m *metering) learnIdle(now time.Duration) {
	length := cmp.Or(m.Baseline, usualBaseline)
	since, quiet := m.ledger.quiet()
	from := max(m.idledTo, m.sound, now-2*length)
	if !since.IsZero() {
		from = max(from, since.Sub(m.source.zero)+meter.RestAfterLoad)
	}
	if !quiet || now-from < length {
		return
	}
	m.idledTo = now
	if idle := m.source.live.IdleIn(journal.Span{From: from, To: now}); idle != nil {
		m.idles = append(m.idles[max(0, len(m.idles)-2):], idle)
		sorted := slices.SortedFunc(slices.Values(m.idles), func(a, b []journal.Idle) int { return cmp.Compare(idleW(a).Estimate.Value, idleW(b).Estimate.Value) })
		m.idle = sorted[(len(sorted)-1)/2]
		m.board.setIdle(idleW(m.idle))
		busy := estimate.BusyDoubt(m.source.live.Devices(), *idleW(m.idle).Estimate)
		if len(busy) > 0 && !m.saidBusy {
			m.Log(busy[0].Message)
			m.saidBusy = true
		}
	}
}

func idleW(devices []journal.Idle) result.Figure {
	sum := result.Known(devices[0].Watts)
	for _, d := range devices[1:] {
		sum = sum.Plus(result.Known(d.Watts))
	}
	return sum
}
