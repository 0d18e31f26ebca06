package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// What a DCGM exporter prints for a value that it does not have.
const (
	blankInteger = 9223372036854775794
	blankFloat   = 140737488355330
)

// export serves the card as dcgm-exporter would, but for the label "simulated", and on the same
// page the server's own metrics.
func (s *Simulator) export(w http.ResponseWriter, _ *http.Request) {
	schedule := s.faults.Load()
	strikes := schedule.striking(schedule.scrapes.Add(1))
	if strikes(deadExporter) {
		panic(http.ErrAbortHandler)
	}
	now := time.Now()
	refresh := s.options.Refresh
	if strikes(staleExporter) {
		refresh = 30 * time.Second
	}
	if strikes(stuckSensor) {
		now = schedule.onset(stuckSensor)
	}
	var originJ float64
	if strikes(counterRestart) {
		originJ = s.Card.Exported(schedule.onset(counterRestart), refresh).CounterJ
	}
	r := s.Card.Exported(now, refresh)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	labels := fmt.Sprintf(`gpu="%d",UUID="GPU-00000000-0000-0000-0000-%012x",device="nvidia%[1]d",modelName="Simulated H100",Hostname="sim",simulated="true"`,
		s.options.Index, s.options.Seed&(1<<48-1))
	if s.options.Pod != "" {
		labels += fmt.Sprintf(`,container="server",namespace=%s,pod=%s`, quoteLabel(s.options.Namespace), quoteLabel(s.options.Pod))
	}
	s.metrics.write(w, s.options.Model, s.Card.epoch)
	metric := func(name, kind, help string, value float64, decimals int, blank int64) {
		text := strconv.FormatFloat(value, 'f', decimals, 64)
		if strikes(blankValues) {
			text = strconv.FormatInt(blank, 10)
		}
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%[1]s{%[4]s} %[5]s\n", name, help, kind, labels, text)
	}
	metric("DCGM_FI_DEV_POWER_USAGE", "gauge", "Simulated power over the last second, in W.", r.AverageW, 6, blankFloat)
	metric("DCGM_FI_DEV_POWER_MGMT_LIMIT", "gauge", "Simulated power limit, in W.", s.Batcher.Settings().PowerLimitW, 6, blankFloat)
	if !strikes(noInstantPower) {
		metric("DCGM_FI_DEV_POWER_USAGE_INSTANT", "gauge", "Simulated present power, in W.", r.InstantW, 6, blankFloat)
	}
	if !strikes(noCounter) {
		metric("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "counter", "Simulated energy since boot, in mJ.", max(0, r.CounterJ-originJ)*1000, 0, blankInteger)
	}
}
