package figures

import "github.com/wattmark/wattmark/internal/sensor"

// Wall is what whole machines drew, where devices inside them are counted too. It holds those
// devices' energy, and is never added to it.
type Wall struct {
	Basis           sensor.Basis `json:"basis"`
	TotalJ          Figure       `json:"total_j"`
	MeanW           Figure       `json:"mean_w"`
	JPerRequest     Figure       `json:"j_per_request"`
	JPerOutputToken Figure       `json:"j_per_output_token"`
	Devices         []Device     `json:"devices"`
}
