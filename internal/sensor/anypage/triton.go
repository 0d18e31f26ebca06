package anypage

import (
	"net/url"
	"slices"

	"github.com/wattmark/wattmark/internal/sensor"
)

// triton knows NVIDIA's inference server, which relays DCGM's values of the cards that it sees.
func triton() dialect {
	const joules, watts, limit, uuid = "nv_energy_consumption", "nv_gpu_power_usage", "nv_gpu_power_limit", "gpu_uuid"
	find := func(p page, at *url.URL) (cards []device, err error) {
		for _, sample := range slices.Concat(p.series(watts, nil), p.series(joules, nil)) {
			id := sample.Labels[uuid]
			if id == "" || slices.ContainsFunc(cards, func(d device) bool { return d.ID == id }) {
				continue
			}
			own := map[string]string{uuid: id}
			card := sensor.NVIDIACard(sensor.AnyPage, "", false)
			card.ID = id
			card.Host = at.Hostname()
			card.PowerLimitW = positive(p.series(limit, own).value(1))
			card.Traits.Period = 0
			card.SlowFix = "Triton refreshes every 2 s unless told otherwise: start it with --metrics-interval-ms 200, or read the cards through a DCGM exporter"
			read := func(p page) sensor.Reading {
				return sensor.Reading{Joules: positive(p.series(joules, own).value(1)), Watts: positive(p.series(watts, own).value(1))}
			}
			cards = append(cards, device{Device: card, read: read})
		}
		return cards, nil
	}
	return dialect{wants: func(metric string) bool { return metric == joules || metric == watts || metric == limit }, find: find}
}
