package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// headline shows the one figure that a reader came for. unit follows its value.
func (s *screen) headline(f figures.Figure, unit, subject string, basis *sensor.Basis) {
	s.line("")
	s.said = f.Reason
	if f.Estimate == nil {
		s.prose("  ", subject+" unknown: "+f.Reason+".")
		return
	}
	value, interval := FormatEstimate(*f.Estimate)
	main := value + " " + unit
	aside := fmt.Sprintf("(95 %% interval %s, %s)", interval, BasisName(basis))
	gap := "  "
	if len(main)+len(aside)+4 > s.style.Width {
		gap = "\n  "
	}
	s.line("  " + s.paint(bold, main) + gap + aside)
	caution := Caution(basis)
	if caution != "" {
		s.prose("  ", caution)
	}
}

// Caution is what must be said of energy that was not measured.
func Caution(basis *sensor.Basis) string {
	return map[sensor.Basis]string{
		sensor.Simulated: "A simulator gave these figures; they describe no real hardware.",
		sensor.Modelled:  "This is an estimate from a model, not a measurement.",
	}[sensor.Basis(BasisName(basis))]
}

// BasisName is "unknown" where there was no sensor.
func BasisName(b *sensor.Basis) string {
	if b == nil {
		return unknown
	}
	return Printable(string(*b))
}

// figures shows a table, and under it each reason for a gap that is not yet said.
func (s *screen) figures(title string, rows []NamedFigure) {
	cells := [][]string{{title, "", "95 % interval"}}
	var reasons []string
	for _, r := range rows {
		cells = append(cells, append([]string{"  " + r.Name}, figure(r.Figure, r.Unit)...))
		f := r.Figure
		if f.Estimate == nil && f.Reason != s.said && !slices.Contains(reasons, f.Reason) {
			reasons = append(reasons, f.Reason)
		}
	}
	s.table(cells)
	for _, reason := range reasons {
		s.prose("  unknown: ", reason)
	}
}

func figure(f figures.Figure, unit string) []string {
	if f.Estimate == nil {
		return []string{unknown, ""}
	}
	value, interval := FormatEstimate(*f.Estimate)
	return []string{strings.TrimSpace(value + " " + unit), interval}
}

func energyTitle(scope []sensor.Kind, basis *sensor.Basis) string {
	return fmt.Sprintf("Energy (%s, %s)", ScopeName(scope...), BasisName(basis))
}

// ScopeName lists the kinds of device that a figure counts.
func ScopeName(scope ...sensor.Kind) string {
	var kinds []string
	for _, kind := range scope {
		kinds = append(kinds, kindName(kind))
	}
	return strings.Join(kinds, "+")
}

func kindName(kind sensor.Kind) string {
	if kind == sensor.Wall {
		return string(kind)
	}
	return strings.ToUpper(Printable(string(kind)))
}

func (s *summary) energy() {
	e := s.r.Energy
	switch {
	case s.r.Requests.Sent == 0:
		s.headline(e.TotalJ, "J", "The energy is", e.Basis)
	case s.r.Setup.NoOutput:
		s.headline(e.JPerRequest, "J per request", "Joules per request are", e.Basis)
	default:
		s.headline(e.JPerOutputToken, "J per output token", "Joules per output token are", e.Basis)
	}
	if e.TotalJ.Estimate == nil {
		s.wall()
		return
	}
	if len(e.Devices) > 0 && e.Devices[0].SensorAccuracy.Percent != nil && BasisName(e.Basis) == string(sensor.Measured) {
		s.prose("  ", fmt.Sprintf("The sensor itself may be off by %g %%, which the interval leaves out.", *e.Devices[0].SensorAccuracy.Percent))
	}
	s.figures(energyTitle(e.Scope, e.Basis), EnergyFigures(s.r))
	s.idleTime()
	if a := e.Attribution; a != nil && a.PrefillJ.Estimate != nil {
		s.figures(fmt.Sprintf("By phase (%s)", a.Basis), PhaseFigures(e))
	} else if a != nil && s.r.Requests.OK > 0 && !s.r.Setup.NoOutput {
		lead := "Requests at work share energy equally: "
		if a.Method == "phases" {
			lead = "Energy by phase is unknown: "
		}
		s.prose("  ", lead+a.PrefillJ.Reason+".")
	}
	s.footprint(s.r.Footprint, s.r.Requests.Sent > 0 && !s.r.Setup.NoOutput)
	s.wall()
}

func (s *summary) wall() {
	wall := s.r.Energy.Wall
	if wall == nil {
		return
	}
	rows, note := WallFigures(s.r)
	s.figures(fmt.Sprintf("%s (%s)", WallTitle, BasisName(&wall.Basis)), rows)
	s.prose("  ", note)
}

// idleTime is for a proxy's period, which unlike a run may be mostly waiting.
func (s *summary) idleTime() {
	e := s.r.Energy
	if s.r.Setup.Command != "proxy" || e.JPerRequest.Estimate == nil || e.UnattributedJ.Estimate == nil {
		return
	}
	text := fmt.Sprintf("The figures per request and per token include the time between requests: %s J of the total belongs to none.", FormatNumber(e.UnattributedJ.Estimate.Value))
	if above := e.AboveIdleJPerRequest.Estimate; above != nil {
		value, interval := FormatEstimate(*above)
		text += fmt.Sprintf(" Above idle, it is %s J per request (%s).", value, interval)
	}
	s.prose("  ", text)
}

func (s *screen) footprint(f result.Footprint, perToken bool) {
	rows, note := FootprintFigures(f, perToken)
	if len(rows) > 0 {
		s.figures(fmt.Sprintf("Footprint (%s)", BasisName(f.Basis)), rows)
		s.prose("  ", note)
	}
}

func (s *summary) devices() {
	devices := s.r.Energy.Devices
	if len(devices) == 0 {
		return
	}
	// A lone device's row repeats the total, unless that is null for a device that is missing.
	alone := len(devices) == 1 && len(devices[0].Slices) == 0
	repeatsTotal := s.r.Energy.TotalJ.Estimate != nil || devices[0].TotalJ.Estimate == nil
	if alone && repeatsTotal && !s.style.Verbose {
		return
	}
	rows := [][]string{{"Devices", "energy", "95 % interval", "basis", "read by"}}
	add := func(name string, f figures.Figure, basis sensor.Basis, how string) {
		rows = append(rows, slices.Concat([]string{"  " + Printable(name)}, figure(f, "J"), []string{Printable(string(basis)), Printable(how)}))
	}
	for _, d := range devices {
		how := d.Sensor + " " + string(d.Method)
		if d.UpdatePeriodMS != nil && s.style.Verbose {
			how += fmt.Sprintf(", %s ms", FormatFixed(*d.UpdatePeriodMS, 0))
		}
		add(d.Label(), d.TotalJ, d.Basis, how)
		for _, slice := range d.Slices {
			name := fmt.Sprintf("  slice %s, %s", slice.Instance, cmp.Or(slice.Profile, "MIG"))
			if slice.Chosen {
				name += " (chosen)"
			}
			add(name, slice.TotalJ, slice.Basis, slice.Method)
		}
	}
	s.table(rows)
}
