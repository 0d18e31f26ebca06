package aiperf

import (
	"cmp"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
)

// This file is a run's energy, by AIPerf's names and units. They are of GPUs alone.

// energyMetrics has each name twice: bare for all the GPUs, and as AIPerf 0.13 has it, behind a
// vendor's name for that vendor's. The second kind has no title, and stays out of the CSV file.
func energyMetrics(run *result.Run, t spec.Traffic) []metric {
	r := &run.Result
	all := gpuMetrics(r, t, r.Energy.ByKind[sensor.GPU])
	var vendors []string
	byVendor := map[string]figures.Figure{}
	for _, d := range r.Energy.Devices {
		if d.Kind != sensor.GPU {
			continue
		}
		vendor := vendorOf(run, d)
		if slices.Contains(vendors, vendor) {
			byVendor[vendor] = byVendor[vendor].Plus(d.TotalJ)
		} else {
			vendors = append(vendors, vendor)
			byVendor[vendor] = d.TotalJ
		}
	}
	if len(vendors) == 1 {
		byVendor[vendors[0]] = r.Energy.ByKind[sensor.GPU]
	}
	for _, vendor := range []string{sensor.NVIDIA, sensor.AMD} {
		for _, m := range gpuMetrics(r, t, byVendor[vendor]) {
			m.tag = vendor + "_" + m.tag
			m.title = ""
			all = append(all, m)
		}
	}
	return all
}

// vendorOf is the device's own, or else that of its sensor's devices.
func vendorOf(run *result.Run, d figures.Device) string {
	var own, usual string
	for _, described := range run.Log.Devices {
		if described.ID == d.ID {
			own = described.Vendor
		}
	}
	for _, definition := range fullcatalog.All() {
		if definition.Name == d.Sensor {
			usual = definition.Vendor
		}
	}
	return cmp.Or(own, usual)
}

// gpuMetrics scales the result's own figures to some GPUs' part of the total. So a figure that is
// null there, as for a token while others used the server, is left out here.
func gpuMetrics(r *result.Result, t spec.Traffic, joules figures.Figure) (all []metric) {
	const millijoules = 1000
	e := r.Energy
	if joules.Estimate == nil || e.TotalJ.Estimate == nil {
		return nil
	}
	part := func(whole figures.Figure) figures.Figure { return scaled(whole, *joules.Estimate, *e.TotalJ.Estimate) }
	add := func(tag, title, unit string, f figures.Figure) {
		if f.Estimate == nil || !observed(f.Estimate.Value) {
			return
		}
		m := metric{tag, title, unit, map[string]float64{"avg": f.Estimate.Value}}
		if observed(f.Estimate.Low) && observed(f.Estimate.High) {
			m.stats["low"] = f.Estimate.Low
			m.stats["high"] = f.Estimate.High
		}
		all = append(all, m)
	}
	perRequest := part(e.JPerRequest)
	perOutputToken := part(e.JPerOutputToken)
	add("total_gpu_energy", "Total GPU Energy", "J", joules)
	add("average_gpu_power", "Average GPU Power", "W", part(e.MeanW))
	add("total_gpu_power", "Total GPU Power", "W", part(e.MeanW))
	add("energy_per_output_token", "Energy per Output Token", "mJ/token", perOutputToken.Times(millijoules))
	add("energy_per_total_token", "Energy per Total Token", "mJ/token", part(e.JPerToken).Times(millijoules))
	add("energy_per_request", "Energy per Request", "joules/request", perRequest)
	add("output_tokens_per_joule", "Output Tokens per Joule", "tokens/J", inverse(perOutputToken))
	add("output_tps_per_watt", "Output Tokens per Second per Watt", "tokens/sec/W", inverse(perOutputToken))
	add("performance_per_watt", "Performance per Watt", "requests/sec/W", inverse(perRequest))
	if r.Goodput != nil && r.Goodput.Share != nil {
		add("goodput_per_watt", "Goodput per Watt", "good-req/s/W", inverse(perRequest).Times(*r.Goodput.Share))
	}
	if r.LatencyMS.Request != nil {
		add("energy_delay_product", "Energy Delay Product", "J*s", perRequest.Times(r.LatencyMS.Request.Avg/1000))
	}
	users := cmp.Or(t.Cap, t.Concurrency)
	if users > 0 && t.Speed == 0 && perRequest.Estimate != nil {
		add("energy_per_user", "Energy per User", "joules/user", joules.Per(float64(users)))
	}
	return all
}

// scaled is a figure that follows from the whole's energy, for a part of it.
func scaled(f figures.Figure, part, whole energy.Estimate) figures.Figure {
	if f.Estimate == nil || part == whole {
		return f
	}
	e := *f.Estimate
	e.Value *= part.Value / whole.Value
	e.Low *= part.Low / whole.Low
	e.High *= part.High / whole.High
	return figures.Known(e)
}

func inverse(f figures.Figure) figures.Figure {
	if f.Estimate == nil {
		return f
	}
	return figures.Known(energy.Estimate{Value: 1 / f.Estimate.Value, Low: 1 / f.Estimate.High, High: 1 / f.Estimate.Low})
}
