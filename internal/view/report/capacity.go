package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file shows what is predicted of traffic, and of the replicas that serve it.

func (s *screen) timed(t *loads.Timed) {
	title := "As it ran"
	if t.Predicted {
		title = "The predicted run"
	}
	rows := []NamedFigure{{"With idle power", t.TotalJ, "J"}, {"Mean power", t.MeanW, "W"}, {"Peak power", t.PeakW, "W"}, {"Length", t.Seconds, "s"}}
	s.figures(title, append(rows, latencyFigures(t.Concurrency, t.LatencyMS)...))
}

func latencyFigures(concurrency figures.Figure, l loads.Latency) []NamedFigure {
	return []NamedFigure{
		{"In flight", concurrency, ""},
		{"Latency, median", l.Request.P50, "ms"}, {"Latency, p99", l.Request.P99, "ms"},
		{"First token, p99", l.TTFT.P99, "ms"}, {"Between tokens, p99", l.ITL.P99, "ms"},
	}
}

// Capacity shows each deployment, and then several side by side.
func Capacity(w io.Writer, p *capacity.Plan, style Style) error {
	s := &screen{style: style}
	t := p.Traffic
	s.prose("", fmt.Sprintf("%s requests a second, of %s input and %s output tokens on average. %s",
		FormatNumber(t.PerSecond), FormatCount(t.InputTokens/t.Requests), FormatCount(t.OutputTokens/t.Requests), aim(p.SLO)))
	s.prose("", Caution(&p.Basis))
	warnings := append(notice.List{}, p.Warnings...)
	for _, d := range p.Deployments {
		s.deployment(d)
		for _, warning := range d.Warnings {
			warnings.Add(warning.Code, "%s: %s", d.Profile, warning.Message)
		}
	}
	if len(p.Deployments) > 1 {
		rows := [][]string{{"Profile", "Replicas", "kWh a day", "J a token", "Cost", "CO2, g"}}
		for _, d := range p.Deployments {
			rows = append(rows, []string{
				Printable(d.Profile), replicaCount(d.Replicas), valueOf(tally.KWh(d.DayJ), 1), valueOf(d.JPerOutputToken, 1),
				valueOf(d.Footprint.Cost, 1), valueOf(d.Footprint.CO2G, 1),
			})
		}
		s.table(rows)
	}
	return s.end(w, warnings)
}

func aim(slo journal.SLO) string {
	var limits []string
	if slo.TTFTMS != nil {
		limits = append(limits, fmt.Sprintf("%g ms to the first token", *slo.TTFTMS))
	}
	if slo.TPOTMS != nil {
		limits = append(limits, fmt.Sprintf("%g ms between tokens", *slo.TPOTMS))
	}
	if len(limits) == 0 {
		return "The replicas must only keep up."
	}
	return fmt.Sprintf("The SLO is %s, for %.6g %% of them.", strings.Join(limits, " and "), 100*slo.Percentile)
}

func (s *screen) deployment(d capacity.Deployment) {
	s.line("")
	s.prose("", fmt.Sprintf("%s, on %s", d.Profile, d.Setup.Hardware()))
	if d.Replicas.Estimate == nil {
		s.prose("  ", "Replicas unknown: "+d.Replicas.Reason+".")
		return
	}
	verdict := "which keep the SLO"
	if !*d.SLOMet {
		verdict = "which miss the SLO"
	}
	s.line("  " + s.paint(bold, "Replicas: "+replicaCount(d.Replicas)) + ", " + verdict)
	rows := []NamedFigure{
		{"Energy", tally.KWh(d.DayJ), "kWh"}, {"Above idle", tally.KWh(d.DayAboveIdleJ), "kWh"}, {"Per output token", d.JPerOutputToken, "J"},
		{"Mean power", d.MeanW, "W"}, {"Peak power", d.PeakW, "W"},
	}
	s.figures("A day", append(rows, latencyFigures(d.Concurrency, d.LatencyMS)...))
	s.footprint(d.Footprint, true)
}

func replicaCount(f figures.Figure) string {
	e := f.Estimate
	switch {
	case e == nil:
		return unknown
	case e.Low == e.High:
		return FormatFixed(e.Value, 0)
	}
	return fmt.Sprintf("%s (%s to %s)", FormatFixed(e.Value, 0), FormatFixed(e.Low, 0), FormatFixed(e.High, 0))
}
