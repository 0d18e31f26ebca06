package doctor

import (
	"context"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/dcgm/metricsfile"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
)

// DCGMConfig is the exporter's metrics file for the cards of this machine, or if they cannot be
// tried, for any.
func DCGMConfig(ctx context.Context) string { return metricsfile.Text(cardsBearPolling(ctx)) }

func cardsBearPolling(ctx context.Context) bool {
	source, err := nvml.Open("")
	if err != nil {
		return false
	}
	defer source.Close()
	var all []int
	for i := range source.Devices() {
		all = append(all, i)
	}
	source.(sensor.Preparer).Prepare(ctx, all)
	for _, r := range source.Read(ctx, all) {
		if r.Joules == nil {
			return false
		}
	}
	return ctx.Err() == nil
}
