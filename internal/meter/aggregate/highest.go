package aggregate

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/figures"
)

// The values of HighestLoad.LimitedBy.
const (
	LimitedByServer    = "server"
	LimitedByClient    = "client"
	LimitedByRange     = "range"
	LimitedByRunLength = "run_length"
	Unfinished         = "unfinished"
)

// HighestLoad is what a search for the highest load that keeps an SLO came to.
type HighestLoad struct {
	// Of is request_rate, in requests a second, or speed, as a multiple of a trace's own.
	Of string `json:"of"`
	// Load is the highest that kept the SLO, or nil if none did.
	Load *float64 `json:"load"`
	// NextLoad is the lowest above it that was tried, or nil if none was.
	NextLoad *float64 `json:"next_load"`
	// LimitedBy is server if the server fell short at NextLoad. If it is client, range, run_length or
	// unfinished, the server may keep the SLO at a load that the search did not reach.
	LimitedBy string `json:"limited_by"`
	// Reason says what ended the search, and what to do about it.
	Reason string `json:"reason"`
	// Experiment is the id of Load's.
	Experiment            string         `json:"experiment,omitempty"`
	JPerOutputToken       figures.Figure `json:"j_per_output_token"`
	OutputTokensPerSecond figures.Figure `json:"output_tokens_per_second"`
}

// Amount words one of its loads.
func (h *HighestLoad) Amount(load float64) string {
	if h.Of == "speed" {
		return fmt.Sprintf("%g times the trace's speed", load)
	}
	return fmt.Sprintf("%g requests a second", load)
}
