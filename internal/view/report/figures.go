package report

import (
	"fmt"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file chooses the figures that are shown, for the terminal and the page alike.

// A NamedFigure is a part of the one above it if its name is indented. One with no unit is money.
type NamedFigure struct {
	Name   string
	Figure figures.Figure
	Unit   string
}

// Total is the name of the figure of a run's whole energy.
const Total = "total"

// EnergyFigures lists the figures that apply to a run. The first is the one that a reader came for.
func EnergyFigures(r *result.Result) []NamedFigure {
	e := r.Energy
	rows := []NamedFigure{{Total, e.TotalJ, "J"}}
	if len(e.Scope) > 1 {
		for _, kind := range e.Scope {
			rows = append(rows, NamedFigure{"  of that, " + kindName(kind), e.ByKind[kind], "J"})
		}
	}
	switch {
	case r.Requests.Sent == 0:
		rows = append(rows, NamedFigure{"  of that, above idle", e.AboveIdleJ, "J"})
	case r.Setup.NoOutput:
		rows = append([]NamedFigure{
			{"per request", e.JPerRequest, "J"}, {"  of that, above idle", e.AboveIdleJPerRequest, "J"}, {"per input token", e.JPerToken, "J"},
		}, rows...)
	default:
		rows = append([]NamedFigure{
			{"per output token", e.JPerOutputToken, "J"}, {"  of that, above idle", e.AboveIdleJPerOutputToken, "J"},
			{"per token, in and out", e.JPerToken, "J"}, {"per request", e.JPerRequest, "J"},
		}, rows...)
	}
	return append(rows, kWh("total", e.TotalKWh), NamedFigure{"mean power", e.MeanW, "W"}, NamedFigure{"idle power", e.IdleW, "W"})
}

// WallTitle names the figures of WallFigures.
const WallTitle = "At the wall"

// WallFigures lists those of a wall meter that stands beside the devices counted, with a note on
// how the two relate.
func WallFigures(r *result.Result) (rows []NamedFigure, note string) {
	wall := r.Energy.Wall
	if r.Requests.Sent > 0 && !r.Setup.NoOutput {
		rows = append(rows, NamedFigure{"per output token", wall.JPerOutputToken, "J"})
	}
	if r.Requests.Sent > 0 {
		rows = append(rows, NamedFigure{"per request", wall.JPerRequest, "J"})
	}
	rows = append(rows, NamedFigure{Total, wall.TotalJ, "J"}, NamedFigure{"mean power", wall.MeanW, "W"})
	var meters []string
	for _, d := range wall.Devices {
		meters = append(meters, Printable(d.Label()+" through "+d.Sensor))
	}
	note = fmt.Sprintf("This is the whole machine (%s). It includes the %s energy, so the two are not to be added.", notice.SomeOf(meters), ScopeName(r.Energy.Scope...))
	return rows, note
}

// A Limit is the verdict on one of an SLO's limits, with the name of the time that it bounds.
type Limit struct {
	Name string
	*result.Verdict
}

// Limits lists the limits that an SLO sets.
func Limits(slo *result.SLO) (limits []Limit) {
	if slo.TTFT != nil {
		limits = append(limits, Limit{"to the first token", slo.TTFT})
	}
	if slo.TPOT != nil {
		limits = append(limits, Limit{"between tokens", slo.TPOT})
	}
	return limits
}

// Verdict words whether a limit was met.
func Verdict(met *bool) string {
	switch {
	case met == nil:
		return unknown
	case *met:
		return "met"
	}
	return "missed"
}

// PhaseFigures lists the parts of energy that has an attribution.
func PhaseFigures(e figures.Energy) []NamedFigure {
	return []NamedFigure{{"prefill", e.Attribution.PrefillJ, "J"}, {"decode", e.Attribution.DecodeJ, "J"}, {"with no request", e.UnattributedJ, "J"}}
}

// kWh shows a small amount in Wh, where kWh would be mostly zeros.
func kWh(name string, f figures.Figure) NamedFigure {
	if f.Estimate != nil && f.Estimate.Value < 0.1 {
		return NamedFigure{name + ", in Wh", f.Times(1000), "Wh"}
	}
	return NamedFigure{name + ", in kWh", f, "kWh"}
}

// RepeatFigures lists the figures of a command's repeats.
func RepeatFigures(m aggregate.Summary) []NamedFigure {
	rows := []NamedFigure{
		{"a run", m.TotalJ, "J"}, {"  of that, above idle", m.AboveIdleJ, "J"}, kWh("a run", m.TotalKWh),
		{"time of a run", m.Seconds, "s"}, {"mean power", m.MeanW, "W"}, {"idle power", m.IdleW, "W"},
	}
	if m.WallJ != (figures.Figure{}) {
		rows = append(rows, NamedFigure{"a run at the wall, these included", m.WallJ, "J"})
	}
	return rows
}

// FootprintFigures has only what the user gave a rate for, and a sentence on the rates.
func FootprintFigures(f result.Footprint, perToken bool) (rows []NamedFigure, note string) {
	var rates []string
	if pue := f.Rates.PUE; pue != nil {
		rows = append(rows, kWh("with the facility", f.FacilityKWh))
		rates = append(rates, fmt.Sprintf("a PUE of %g", *pue))
	}
	add := func(rate *float64, said, name, unit string, whole, perMillion figures.Figure) {
		if rate == nil {
			return
		}
		rows = append(rows, NamedFigure{name, whole, unit})
		rates = append(rates, fmt.Sprintf(said, *rate))
		if perToken {
			rows = append(rows, NamedFigure{"  per million output tokens", perMillion, unit})
		}
	}
	add(f.Rates.PricePerKWh, "a price of %g a kWh", "cost", "", f.Cost, f.CostPerMillionOutputTokens)
	add(f.Rates.CO2GPerKWh, "%g g of CO2 a kWh", "CO2", "g", f.CO2G, f.CO2GPerMillionOutputTokens)
	return rows, "At " + strings.Join(rates, ", ") + ", for the devices counted and no others."
}
