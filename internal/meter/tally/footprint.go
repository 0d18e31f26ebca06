package tally

import (
	"cmp"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// KWh converts from joules.
func KWh(joules figures.Figure) figures.Figure { return joules.Per(energy.JoulesPerKWh) }

// Footprint prices the energy at the user's rates. It assumes no price and no carbon
// intensity; without a PUE it prices the devices' own energy.
func Footprint(e figures.Energy, rates journal.Rates) result.Footprint {
	at := func(joules figures.Figure, rate *float64, flag string) figures.Figure {
		if rate == nil {
			return figures.Null("give " + flag)
		}
		return joules.Times(*rate * *cmp.Or(rates.PUE, new(1.0)) / energy.JoulesPerKWh)
	}
	const price, intensity = "the price of a kWh with --price", "the grams of CO2 in a kWh with --carbon-intensity"
	perMillion := e.JPerOutputToken.Times(1e6)
	f := result.Footprint{
		Rates:       rates,
		FacilityKWh: figures.Null("give the facility's power usage effectiveness with --pue"),
		Cost:        at(e.TotalJ, rates.PricePerKWh, price),
		CO2G:        at(e.TotalJ, rates.CO2GPerKWh, intensity),

		CostPerMillionOutputTokens: at(perMillion, rates.PricePerKWh, price),
		CO2GPerMillionOutputTokens: at(perMillion, rates.CO2GPerKWh, intensity),
	}
	if rates.PUE != nil {
		f.FacilityKWh = e.TotalJ.Times(*rates.PUE / energy.JoulesPerKWh)
	}
	if e.Basis != nil {
		f.Basis = new(e.Basis.Weaker(sensor.Modelled))
	}
	return f
}
