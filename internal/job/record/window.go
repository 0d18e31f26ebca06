package record

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
)

// Drawn is the energy of a stretch of time inside a program.
type Drawn struct {
	TotalJ result.Figure `json:"total_j"`
	// AboveIdleJ is null only with the warning no_above_idle.
	AboveIdleJ result.Figure `json:"above_idle_j"`
	Warnings   notice.List   `json:"warnings"`
}

// Window measures between two moments, of which a mark must keep the first, and takes out
// the idle power that is among the profiles. It returns within seconds, or with the meter.
func Window(live *meter.Recorder, profiles *estimate.Reader, from, to time.Duration) (Drawn, error) {
	// The program may be at work on either side.
	res, err := live.Window(context.Background(), journal.Window{From: from, To: &to, Cut: true})
	if err != nil {
		return Drawn{}, err
	}
	d := Drawn{TotalJ: res.Energy.TotalJ, AboveIdleJ: res.Energy.TotalJ, Warnings: res.Warnings}
	if total := d.TotalJ.Estimate; total != nil {
		d.AboveIdleJ = draw.AboveIdle(*total, idlePower(live, profiles), (to - from).Seconds())
	}
	if d.AboveIdleJ.Estimate == nil {
		d.Warnings = append(d.Warnings, notice.Notice{Code: notice.NoAboveIdle, Message: "There is no energy above idle: " + d.AboveIdleJ.Reason + "."})
	}
	return d, nil
}

func idlePower(live *meter.Recorder, profiles *estimate.Reader) result.Figure {
	book, err := profiles.Book()
	if err != nil {
		return result.Null(err.Error())
	}
	if idle := book.IdleOf(live.Devices()); idle != nil {
		return result.Known(idle.Power())
	}
	return result.Null("idle power has not been recorded for these devices; record it first")
}
