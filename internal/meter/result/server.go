package result

import (
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Server is what one model of one server counted of itself, for all its clients. What its metrics
// lack is not in the maps.
type Server struct {
	Replica string                  `json:"replica"`
	Model   string                  `json:"model"`
	Counted map[journal.Counter]int `json:"counted"`
	Gauges  map[journal.Gauge]Level `json:"gauges"`
	// OutputTokensInWindow allows for those that were counted later than they were made.
	OutputTokensInWindow figures.Figure `json:"output_tokens_in_window"`
	JPerOutputToken      figures.Figure `json:"j_per_output_token"`
	// Last is the last page that is counted, from which a restarted watch goes on. It was read at LastS.
	Last  journal.Page `json:"last"`
	LastS float64      `json:"last_s"`
}

// ServedModel is all the replicas of a model, in a period of watch.
type ServedModel struct {
	Model                string         `json:"model"`
	TotalJ               figures.Figure `json:"total_j"`
	OutputTokensInWindow figures.Figure `json:"output_tokens_in_window"`
	JPerOutputToken      figures.Figure `json:"j_per_output_token"`
}

// Level is a gauge's mean over time, and the most that it showed.
type Level struct {
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}
