package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// billView is a bill in the units that suit it.
type billView struct {
	*bill.Bill
	units report.BillUnits
	basis string
}

// Bill shows a bill.
func Bill(b *bill.Bill) *Article {
	v := billView{Bill: b, units: report.UnitsOf(b), basis: basisOf(b.Scope, &b.Basis)}
	a := &Article{Title: "Energy bill", Facts: []string{report.BillTitle(b)}, Cards: v.cards(), Methods: v.methods()}
	a.alertOf("", &b.Basis)
	a.add("Before you quote these figures", block{Warnings: b.Warnings})
	a.add("Where to save", tables(v.mostlyIdle()))
	a.add("Who used it", tables(v.rows()))
	a.add("When", v.timeline())
	a.add("What was metered", tables(v.nodes()))
	return a
}

func (v billView) cards() []card {
	cost := figureCard("Cost", v.Footprint.Cost, "", "")
	if v.Footprint.Cost.Estimate != nil {
		cost.Value = report.FormatMoney(v.Footprint.Cost)
	}
	idle, _ := report.IdleShare(v.Sums)
	return []card{
		figureCard("Energy", v.TotalKWh.Times(v.units.FromKWh), v.units.Energy, v.basis),
		cost,
		figureCard("CO2", v.Footprint.CO2G.Times(v.units.FromGrams), v.units.CO2, ""),
		{Name: "Idle", Value: fmt.Sprintf("%.0f", 100*idle), Unit: "%", Under: "of the energy was drawn with no request in flight"},
		{Name: "Metered", Value: strings.TrimSuffix(bill.Percent(v.Coverage), " %"), Unit: "%", Under: "of the time; the rest is not in the bill"},
	}
}

// addFootprint adds the columns of cost and CO2 that the bill shows.
func (v billView) addFootprint(t *table) {
	if v.units.HasCost {
		t.Columns = append(t.Columns, figureColumn("Cost", ""))
	}
	if v.units.HasCO2 {
		t.Columns = append(t.Columns, figureColumn("CO2", v.units.CO2))
	}
}

func (v billView) footprintCells(cost, co2 figures.Figure) (cells []cell) {
	if v.units.HasCost {
		money := figureCell(cost)
		money.Text = report.FormatMoney(cost)
		cells = append(cells, money)
	}
	if v.units.HasCO2 {
		cells = append(cells, figureCell(co2.Times(v.units.FromGrams)))
	}
	return cells
}

func percentCell(share float64) cell {
	return cell{Text: strings.TrimSuffix(bill.Percent(share), " %"), value: 100 * share}
}

func (v billView) mostlyIdle() *table {
	t := &table{
		Title: "Replicas that were mostly idle", Sortable: true, Columns: []column{words("Replica"), numbers("Time idle", "%")},
		Note: "The figures are of their idle time alone. A card with no replica still draws some of that.",
	}
	v.addFootprint(t)
	t.Columns = append(t.Columns, figureColumn("Energy", v.units.Energy), words("Model"))
	for _, r := range v.MostlyIdle {
		cells := []cell{textCell(report.ReplicaName(r)), percentCell(r.IdleShare)}
		t.add(slices.Concat(cells, v.footprintCells(r.IdleCost, r.IdleCO2G), []cell{figureCell(r.IdleKWh.Times(v.units.FromKWh)), textCell(r.Model)})...)
	}
	return t
}

func (v billView) rows() *table {
	t := &table{Basis: v.basis, Sortable: true, Note: report.IdleRule(v.Bill)}
	var keys []string
	for _, key := range v.By {
		keys = append(keys, string(key))
		t.Columns = append(t.Columns, words(strings.ToUpper(string(key[:1]))+string(key[1:])))
	}
	t.Title = "By " + listed(keys...)
	t.Columns = append(t.Columns, figureColumn("Energy", v.units.Energy))
	v.addFootprint(t)
	t.Columns = append(t.Columns, numbers("Idle", "%"), numbers("Requests", ""), numbers("Input tokens", ""), numbers("Output tokens", ""))
	for _, r := range v.Rows {
		var cells []cell
		for _, name := range report.RowNames(v.Bill, r) {
			cells = append(cells, textCell(name))
		}
		cells = append(cells, figureCell(r.TotalKWh.Times(v.units.FromKWh)))
		cells = append(cells, v.footprintCells(r.Footprint.Cost, r.Footprint.CO2G)...)
		idle := textCell("")
		share, known := report.IdleShare(r.Sums)
		if known {
			idle = percentCell(share)
		}
		t.add(append(cells, idle, optionalCell(r.Requests, "an engine does not count them"), countCell(r.InputTokens), countCell(r.OutputTokens))...)
	}
	return t
}

func (v billView) timeline() block {
	if len(v.Timeline) < 2 {
		return block{}
	}
	unit, label, layout := "day", "Day", "2 Jan"
	if v.To.Sub(v.From) <= bill.LongestHourly {
		unit, label, layout = "hour", "Hour", "15:04"
	}
	const mostNames = 12
	every := (len(v.Timeline) + mostNames - 1) / mostNames
	names := make([]string, len(v.Timeline))
	work := chart.Boxes{Color: chart.Blue}
	idle := chart.Boxes{Color: chart.Orange}
	scale := v.units.FromKWh / energy.JoulesPerKWh
	for i, bucket := range v.Timeline {
		if i%every == 0 {
			names[i] = bucket.From.Format(layout)
		}
		if bucket.TotalJ == nil {
			continue
		}
		left, right := float64(i)-0.4, float64(i)+0.4
		idle.Boxes = append(idle.Boxes, chart.Box{X0: left, X1: right, Y1: *bucket.IdleJ * scale})
		work.Boxes = append(work.Boxes, chart.Box{X0: left, X1: right, Y0: *bucket.IdleJ * scale, Y1: *bucket.TotalJ * scale})
	}
	return wideChart(chart.Chart{
		Title: "Energy of each " + unit, Subtitle: v.basis, X: chart.Axis{Label: label + ", " + v.Timezone, Names: names},
		Panels: []chart.Panel{{Height: 220, Y: chart.Axis{Label: "Energy (" + v.units.Energy + ")", Zero: true}, Marks: []chart.Mark{work, idle}}},
		Legend: []chart.Key{{Name: "at work", Color: chart.Blue, Shape: chart.Patch}, {Name: "idle", Color: chart.Orange, Shape: chart.Patch}},
	}, "Time that was not metered adds nothing to its bar.")
}

func (v billView) nodes() *table {
	const fewNodes = 8
	t := &table{Title: "Nodes", Sortable: true, Folded: len(v.Nodes) > fewNodes, Columns: []column{words("Node"), numbers("Devices", ""), numbers("Time metered", "%")}}
	for _, node := range v.Nodes {
		t.add(textCell(node.Host), countCell(node.Devices), percentCell(node.Coverage))
	}
	return t
}

func (v billView) methods() string {
	source := map[string]string{
		"folders":  "the periods that wattmark stored",
		"wattmark": "wattmark's counters in Prometheus",
		"dcgm":     "dcgm-exporter's energy counters in Prometheus, joined by pod to the engines' token counters",
	}[v.Source]
	return spaced(fmt.Sprintf("The energy (%s) is the sum of %s, from %s.", v.basis, source, report.BillTitle(v.Bill)), report.BillCoverage(v.Bill),
		"What straddles either end is divided by time.", report.IdleRule(v.Bill), report.BillRates(v.Bill), "The intervals leave out the sensors' calibration.")
}
