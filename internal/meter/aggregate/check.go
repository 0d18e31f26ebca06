package aggregate

import (
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// CheckFormat names this version of what check prints. Adding a key does not change it.
const CheckFormat = "wattmark.check/1"

// Check is how the runs in a folder stand to their budgets.
type Check struct {
	Format string `json:"format"`
	// Dir is the folder, as it was given.
	Dir string `json:"dir"`
	// Budgets has each one for each experiment.
	Budgets  []Budget    `json:"budgets"`
	Warnings notice.List `json:"warnings"`
}

// Budget is a limit on one metric of one experiment, or of a run on its own.
type Budget struct {
	Of     Side   `json:"of"`
	Metric string `json:"metric"`
	// Direction is above or below.
	Direction string `json:"direction"`
	// Limit is in the metric's unit.
	Limit float64 `json:"limit"`
	// Figure is the mean of the complete runs, with an interval that covers their spread.
	Figure figures.Figure `json:"figure"`
	Scope  []sensor.Kind  `json:"scope"`
	Basis  *sensor.Basis  `json:"basis"`
	// Tripped is nil, with a Reason, if the budget cannot be judged.
	Tripped *bool  `json:"tripped"`
	Reason  string `json:"reason,omitempty"`
}
