package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

// progressView redraws one line on a terminal. Elsewhere it prints a plain line
// for each stage, and then now and again.
type progressView struct {
	out      io.Writer
	width    int // 0 if out is not a terminal
	stage    experiment.Stage
	printed  time.Duration
	namedDir bool
	advised  bool
}

const (
	clearLine  = "\r\x1b[K"
	plainEvery = 5 * time.Second
	barCells   = 16
)

func (v *progressView) show(p experiment.Progress) {
	if p.Dir != "" && !v.namedDir {
		// Said early, so that a run that is killed can be found.
		v.clear()
		fmt.Fprintln(v.out, "Recording to", report.Printable(p.Dir))
		v.namedDir = true
	}
	if p.Advice != "" && !v.advised {
		v.clear()
		fmt.Fprintln(v.out, report.Printable(p.Advice))
		v.advised = true
	}
	if v.width > 0 {
		line := []rune(progressLine(p, true))
		if len(line) >= v.width { // the power goes first, and never without its label
			p.Watts = nil
			line = []rune(progressLine(p, true))
		}
		fmt.Fprint(v.out, clearLine+string(line[:min(len(line), v.width-1)]))
	} else if p.Stage != v.stage || p.Elapsed-v.printed >= plainEvery {
		fmt.Fprintln(v.out, progressLine(p, false))
		v.stage = p.Stage
		v.printed = p.Elapsed
	}
}

func (v *progressView) clear() {
	if v.width > 0 {
		fmt.Fprint(v.out, clearLine)
	}
}

func progressLine(p experiment.Progress, live bool) string {
	parts := []string{string(p.Stage)}
	if p.DiskFailing {
		parts = append(parts, "the disk is failing: make room")
	}
	if p.Total > 0 {
		filled := barCells * p.Done / p.Total
		if live {
			parts = append(parts, strings.Repeat("█", filled)+strings.Repeat("░", barCells-filled))
		}
		parts = append(parts, fmt.Sprintf("%d/%d requests", p.Done, p.Total))
	}
	if p.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", p.Failed))
	}
	if p.Elapsed >= time.Second {
		parts = append(parts, p.Elapsed.Truncate(time.Second).String())
	}
	if p.Watts != nil && (live || p.Elapsed >= time.Second) {
		power := fmt.Sprintf("%.0f W", *p.Watts)
		if p.Basis != sensor.Measured {
			power += " " + string(p.Basis)
		}
		parts = append(parts, power)
	}
	return strings.Join(parts, "  ")
}
