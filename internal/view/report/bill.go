package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// BillTitle says which time a bill is of.
func BillTitle(b *bill.Bill) string {
	layout := "2006-01-02 15:04"
	if b.To.Sub(b.From) < time.Hour {
		layout = time.DateTime
	}
	return fmt.Sprintf("%s to %s, %s", b.From.Format(layout), b.To.Format(layout), b.Timezone)
}

// BillCoverage says how much of the time was metered.
func BillCoverage(b *bill.Bill) string {
	devices := 0
	for _, node := range b.Nodes {
		devices += node.Devices
	}
	return fmt.Sprintf("%s of the time was metered, on %s in %s.", bill.Percent(b.Coverage), Counted(devices, "device"), Counted(len(b.Nodes), "node"))
}

// IdleRule says who pays for idle energy.
func IdleRule(b *bill.Bill) string {
	rule := "A card that serves one model is charged to it whole, idle included."
	switch {
	case !slices.Contains(b.By, bill.Tenant):
		return rule
	case b.Idle == bill.IdleShared:
		return rule + " Its tenants share that idle energy by what their requests drew."
	}
	return rule + " That idle energy is charged to no tenant."
}

// BillUnits is the units that suit a bill's size, each with the factor from kWh or from grams.
type BillUnits struct {
	Energy, CO2        string
	FromKWh, FromGrams float64
	HasCost, HasCO2    bool
}

// UnitsOf chooses the units, and the columns that any row has a figure for.
func UnitsOf(b *bill.Bill) BillUnits {
	u := BillUnits{Energy: "kWh", FromKWh: 1, CO2: "kg", FromGrams: 1e-3}
	if b.TotalKWh.Estimate.Value < 1 {
		u = BillUnits{Energy: "Wh", FromKWh: 1e3, CO2: "g", FromGrams: 1}
	}
	u.HasCost = slices.ContainsFunc(b.Rows, func(r bill.Row) bool { return r.Footprint.Cost.Estimate != nil })
	u.HasCO2 = slices.ContainsFunc(b.Rows, func(r bill.Row) bool { return r.Footprint.CO2G.Estimate != nil })
	return u
}

// RowNames gives a row's keys, with a word in brackets for those that it lacks.
func RowNames(b *bill.Bill, r bill.Row) (names []string) {
	lacking := map[result.UsageKind]string{result.Idle: "(idle)", result.Unused: "(unused devices)", result.Shared: "(shared)"}[r.Kind]
	for _, key := range b.By {
		name := r.Name(key)
		if name == "" {
			name = cmp.Or(lacking, "(none)")
			lacking = ""
		}
		names = append(names, Printable(name))
	}
	return names
}

// IdleShare is the part of a row's energy that was idle.
func IdleShare(s bill.Sums) (share float64, known bool) {
	if s.TotalJ.Estimate == nil || s.TotalJ.Estimate.Value == 0 {
		return 0, false
	}
	return s.IdleJ.Estimate.Value / s.TotalJ.Estimate.Value, true
}

// BillRates says what the energy was priced at, or is "".
func BillRates(b *bill.Bill) string {
	var rates []string
	r := b.Footprint.Rates
	if r.PricePerKWh != nil {
		rates = append(rates, fmt.Sprintf("a price of %.4g a kWh", *r.PricePerKWh))
	}
	if r.CO2GPerKWh != nil {
		rates = append(rates, fmt.Sprintf("%.4g g of CO2 a kWh", *r.CO2GPerKWh))
	}
	if len(rates) == 0 {
		return ""
	}
	if r.PUE != nil {
		rates = append(rates, fmt.Sprintf("a PUE of %.4g", *r.PUE))
	}
	return "Cost and CO2 are at " + strings.Join(rates, ", ") + " on average, for the devices counted and no others."
}

// Bill writes a bill for a person to read.
func Bill(w io.Writer, b *bill.Bill, style Style) error {
	s := &screen{style: style}
	units := UnitsOf(b)
	s.line(s.paint(bold, Printable(fmt.Sprintf("%s energy from %s", ScopeName(b.Scope...), BillTitle(b)))))
	s.headline(b.TotalKWh.Times(units.FromKWh), units.Energy, "The energy is", &b.Basis)
	s.prose("  ", BillCoverage(b))
	s.billRows(b, units)
	s.line("")
	s.prose("  ", IdleRule(b)+" "+BillRates(b))
	s.billReasons(b)
	s.mostlyIdle(b.MostlyIdle, units)
	return s.end(w, b.Warnings)
}

func valueOf(f figures.Figure, scale float64) string {
	if f.Estimate == nil {
		return unknown
	}
	return FormatNumber(f.Estimate.Value * scale)
}

// footprintCells has a cell for each of cost and CO2 that the bill shows.
func (u BillUnits) footprintCells(cost, co2 string) (cells []string) {
	if u.HasCost {
		cells = append(cells, cost)
	}
	if u.HasCO2 {
		cells = append(cells, co2)
	}
	return cells
}

// FormatMoney writes cents, or three digits of less than one.
func FormatMoney(f figures.Figure) string {
	if f.Estimate == nil {
		return unknown
	}
	return FormatFixed(f.Estimate.Value, max(2, decimalsFor(f.Estimate.Value, 3)))
}

func (s *screen) billRows(b *bill.Bill, u BillUnits) {
	var titles []string
	for _, key := range b.By {
		titles = append(titles, string(key))
	}
	names := [][]string{titles}
	rows := [][]string{slices.Concat([]string{"requests", "output tokens", u.Energy, "95 % interval", "idle"}, u.footprintCells("cost", u.CO2+" CO2"))}
	add := func(name []string, sums bill.Sums) {
		requests, idle := unknown, ""
		if sums.Requests != nil {
			requests = FormatCount(*sums.Requests)
		}
		share, known := IdleShare(sums)
		if known {
			idle = fmt.Sprintf("%.0f %%", 100*share)
		}
		names = append(names, name)
		rows = append(rows, slices.Concat([]string{requests, FormatCount(sums.OutputTokens)}, figure(sums.TotalKWh.Times(u.FromKWh), ""), []string{idle},
			u.footprintCells(FormatMoney(sums.Footprint.Cost), valueOf(sums.Footprint.CO2G, u.FromGrams))))
	}
	for _, r := range b.Rows[:s.shown(len(b.Rows))] {
		add(RowNames(b, r), r.Sums)
	}
	add([]string{"total"}, b.Sums)
	s.table(afterNames(names, rows))
	s.more(len(b.Rows))
}

// afterNames puts columns of names, lined up to the left, before each row.
func afterNames(names, rows [][]string) [][]string {
	widths := make([]int, len(names[0]))
	for _, row := range names {
		for i, name := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(name))
		}
	}
	for r, row := range names {
		var joined strings.Builder
		for i, name := range row {
			joined.WriteString("  " + name + strings.Repeat(" ", widths[i]-uniseg.StringWidth(name)))
		}
		rows[r] = slices.Insert(rows[r], 0, joined.String())
	}
	return rows
}

func (s *screen) billReasons(b *bill.Bill) {
	reasons := []string{b.Footprint.Cost.Reason, b.Footprint.CO2G.Reason}
	for i, name := range []string{"Cost", "CO2"} {
		if reasons[i] != "" {
			s.prose("  ", name+" is unknown: "+reasons[i]+".")
		}
	}
	for _, r := range b.Rows {
		if r.TotalJ.Estimate == nil && !slices.Contains(reasons, r.TotalJ.Reason) {
			reasons = append(reasons, r.TotalJ.Reason)
			s.prose("  unknown: ", r.TotalJ.Reason)
		}
	}
}

func (s *screen) mostlyIdle(replicas []bill.IdleReplica, u BillUnits) {
	if len(replicas) == 0 {
		return
	}
	names := [][]string{{"mostly idle replica", "model"}}
	rows := [][]string{slices.Concat([]string{"time idle", "idle " + u.Energy}, u.footprintCells("its cost", u.CO2+" CO2"))}
	for _, r := range replicas[:s.shown(len(replicas))] {
		names = append(names, []string{ReplicaName(r), Printable(r.Model)})
		rows = append(rows, slices.Concat([]string{bill.Percent(r.IdleShare), valueOf(r.IdleKWh, u.FromKWh)}, u.footprintCells(FormatMoney(r.IdleCost), valueOf(r.IdleCO2G, u.FromGrams))))
	}
	s.table(afterNames(names, rows))
	s.more(len(replicas))
}

// ReplicaName has the namespace, if the name does not.
func ReplicaName(r bill.IdleReplica) string {
	if r.Namespace == "" || strings.HasPrefix(r.Replica, r.Namespace+"/") {
		return Printable(r.Replica)
	}
	return Printable(r.Namespace + "/" + r.Replica)
}

// BillCSV writes the rows, and no total. Each has the bill's time and coverage, so that files can be joined.
func BillCSV(w io.Writer, b *bill.Bill) error {
	var t store.Tidy
	for _, key := range b.By {
		t.Columns = append(t.Columns, store.Column{Name: string(key)})
	}
	for name := range strings.FieldsSeq("kind requests input_tokens output_tokens total_j total_j_low total_j_high total_kwh idle_j facility_kwh cost co2_g from to coverage basis") {
		t.Columns = append(t.Columns, store.Column{Name: name})
	}
	value := func(f figures.Figure) any {
		if f.Estimate == nil {
			return nil
		}
		return f.Estimate.Value
	}
	for _, r := range b.Rows {
		var cells []any
		for _, key := range b.By {
			cells = append(cells, r.Name(key))
		}
		var requests, low, high any
		if r.Requests != nil {
			requests = *r.Requests
		}
		if r.TotalJ.Estimate != nil {
			low, high = r.TotalJ.Estimate.Low, r.TotalJ.Estimate.High
		}
		f := r.Footprint
		t.Rows = append(t.Rows, append(cells, r.Kind, requests, r.InputTokens, r.OutputTokens, value(r.TotalJ), low, high, value(r.TotalKWh), value(r.IdleJ),
			value(f.FacilityKWh), value(f.Cost), value(f.CO2G), b.From.Format(time.RFC3339), b.To.Format(time.RFC3339), b.Coverage, b.Basis))
	}
	return TidyCSV(w, t)
}

// BillCautions writes what the CSV has no place for.
func BillCautions(w io.Writer, b *bill.Bill, style Style) error {
	s := &screen{style: style}
	s.billReasons(b)
	return s.end(w, b.Warnings)
}
