package result

import (
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Footprint is the energy in money and carbon. It rests on the user's own rates,
// so its basis is never measured, and its intervals are only the energy's.
type Footprint struct {
	Basis *sensor.Basis `json:"basis"`
	Rates journal.Rates `json:"rates"`

	FacilityKWh figures.Figure `json:"facility_kwh"`
	Cost        figures.Figure `json:"cost"`
	CO2G        figures.Figure `json:"co2_g"`

	CostPerMillionOutputTokens figures.Figure `json:"cost_per_million_output_tokens"`
	CO2GPerMillionOutputTokens figures.Figure `json:"co2_g_per_million_output_tokens"`
}
