package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// listGaps gives the stretches of the window in which a sensor, the server, the disk or wattmark itself failed.
func (t *tally) listGaps() {
	t.res.Gaps = []result.Gap{}
	var lasted time.Duration
	for _, o := range t.log.Outages {
		from := o.Began.Sub(t.log.Header.Started)
		t.addGap(result.Gap{Of: "disk", Reason: o.Message}, energy.Window{From: from, To: from + o.Lasted})
		lasted += o.Lasted
	}
	all := t.log.Outages
	if len(all) > 0 {
		t.res.Warnings.Add(runcode.DiskOutage, "For %.1f s in all the journal could not be written (%s), and its entries waited in memory.", lasted.Seconds(), all[0].Message)
	}
	for _, p := range t.log.Pauses {
		t.addGap(result.Gap{Of: "client", Reason: notRunning}, energy.Window{From: p.From, To: p.To})
	}
	for i, r := range t.outcomes {
		for _, w := range r.Gaps {
			if draw.Unasked(&t.log.Sensed, w) {
				continue
			}
			t.addGap(result.Gap{Of: "sensor", Device: t.log.Devices[i].ID, Reason: t.causeOfSilence(i, w)}, w)
		}
	}
	t.findServerGaps()
	slices.SortStableFunc(t.res.Gaps, func(a, b result.Gap) int { return cmp.Compare(a.StartS, b.StartS) })
}

func (t *tally) addGap(gap result.Gap, w energy.Window) {
	if t.window == nil {
		return
	}
	from := max(w.From, t.window.From)
	to := min(w.To, t.window.To)
	if from < to {
		gap.StartS = (from - t.window.From).Seconds()
		gap.Seconds = (to - from).Seconds()
		t.res.Gaps = append(t.res.Gaps, gap)
	}
}

func (t *tally) causeOfSilence(device int, w energy.Window) string {
	for _, f := range t.log.Faults {
		if f.Device == device && f.At >= w.From && f.At <= w.To {
			return f.Message
		}
	}
	return "it gave no new reading"
}

// findServerGaps looks for long stretches in which every request that was sent failed.
func (t *tally) findServerGaps() {
	var streak energy.Window
	var reason string
	end := func() {
		if reason != "" && streak.Seconds() > energy.LongGap {
			t.addGap(result.Gap{Of: "server", Reason: reason}, streak)
		}
		reason = ""
	}
	for _, r := range t.log.Requests.All() {
		if r.OK() {
			end()
		} else if r.Error != "" && !metPause(t.log, r) {
			if reason == "" {
				reason = r.Error
				streak = energy.Window{From: r.Start, To: r.Start}
			}
			streak.To = max(streak.To, r.Start)
		}
	}
	end()
}
