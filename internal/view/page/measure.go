package page

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/view/chart"
)

// A measure is one figure of a study's summaries.
type measure struct {
	name, unit string
	energy     bool // else it comes from the requests' times
	of         func(entry) figures.Figure
}

func perToken() measure {
	return measure{"Energy per output token", "J", true, func(e entry) figures.Figure { return e.JPerOutputToken }}
}

func perRequest() measure {
	return measure{"Energy per request", "J", true, func(e entry) figures.Figure { return e.JPerRequest }}
}

func latency() measure {
	return measure{"Median latency", "ms", false, func(e entry) figures.Figure { return e.LatencyP50MS }}
}

func firstToken() measure {
	return measure{"Median to the first token", "ms", false, func(e entry) figures.Figure { return e.TTFTP50MS }}
}

func meanPower() measure {
	return measure{"Mean power", "W", true, func(e entry) figures.Figure { return e.MeanW }}
}

func throughput() measure {
	return measure{"Output rate", "tokens/s", false, func(e entry) figures.Figure { return e.OutputTokensPerSecond }}
}

func (m measure) label() string { return m.name + " (" + m.unit + ")" }

func (g group) has(m measure) bool {
	return slices.ContainsFunc(g.entries, func(e entry) bool { return m.of(e).Estimate != nil })
}

// energy is the measure to rank by: per output token, or per request where no text was generated.
func (g group) energy() measure {
	if !g.has(perToken()) && g.has(perRequest()) {
		return perRequest()
	}
	return perToken()
}

func (g group) basisOf(m measure) string {
	if m.energy {
		return g.basis
	}
	return "timed by wattmark"
}

func (g group) shortfallKey() []chart.Key {
	if !slices.ContainsFunc(g.entries, entry.FallsShort) {
		return nil
	}
	return []chart.Key{{Name: "falls short: missed a limit, was overloaded or failed", Color: chart.Muted, Shape: chart.Ring}}
}

// dot is the entry's mark in a chart. placeX and placeY give it its position.
func (e entry) dot(color chart.Color, measures ...measure) chart.Dot {
	d := chart.Dot{Color: color, Hollow: e.FallsShort(), Tip: e.name}
	for _, m := range measures {
		d.Tip += "; " + quoted(m.of(e), m.unit)
	}
	if e.FallsShort() {
		d.Tip += "; " + e.remarks()
	}
	return d
}

// placeX sets a dot's position and interval across the chart. The figure must be known.
func placeX(d *chart.Dot, f figures.Figure) {
	d.X = f.Estimate.Value
	d.Interval.X0 = f.Estimate.Low
	d.Interval.X1 = f.Estimate.High
}

func placeY(d *chart.Dot, f figures.Figure) {
	d.Y = f.Estimate.Value
	d.Interval.Y0 = f.Estimate.Low
	d.Interval.Y1 = f.Estimate.High
}
