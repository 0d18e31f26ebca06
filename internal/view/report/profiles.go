package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file shows energy profiles, and what is estimated from them.

// Estimate shows an answer. asked says of what.
func Estimate(w io.Writer, a *loads.Answer, asked string, style Style) error {
	s := &screen{style: style}
	s.prose("", fmt.Sprintf("%s: %s", a.Profile, asked))
	unit := "J above idle"
	if a.Setup.Basis == estimate.Unstated {
		unit = "J"
	}
	if a.Tasks > 1 {
		unit += " for " + Counted(a.Tasks, "task")
	}
	if a.Extrapolated {
		unit += ", extrapolated"
	}
	s.headline(a.EnergyJ, unit, "Energy", &a.Basis)
	if a.Footprint != nil && a.EnergyJ.Estimate != nil {
		s.footprint(*a.Footprint, false)
	}
	if a.Timed != nil && a.EnergyJ.Estimate != nil {
		s.timed(a.Timed)
	}
	s.line("")
	if a.Timed != nil {
		s.prose("  Setup  ", strings.Join(setupParts(a.Setup), ", "))
	} else {
		s.recordedOn(a.Rows, a.Setup, false)
	}
	s.fit(a.Fit)
	return s.end(w, a.Warnings)
}

// Idle shows the idle power that was kept in a file.
func Idle(w io.Writer, watts figures.Figure, setup estimate.Setup, file string, warnings notice.List, style Style) error {
	s := &screen{style: style}
	s.prose("", fmt.Sprintf("Idle power of %s, kept in %s", setup.Hardware(), file))
	s.headline(watts, "W", "Idle power", &setup.Basis)
	return s.end(w, warnings)
}

// Profile shows a profile under a title.
func Profile(w io.Writer, title string, p estimate.Summary, warnings notice.List, style Style) error {
	s := &screen{style: style}
	s.prose("", title)
	s.line("")
	s.recordedOn(p.Rows, p.Setup, len(p.Loads) > 0)
	var details []string
	for _, d := range p.Setup.Devices {
		detail := fmt.Sprintf("%s through %s", kindName(d.Kind), d.Sensor)
		if d.Driver != "" {
			detail += ", driver " + d.Driver
		}
		if d.PowerLimitW > 0 {
			detail += fmt.Sprintf(", limit %.0f W", d.PowerLimitW)
		}
		details = append(details, detail)
	}
	slices.Sort(details)
	if len(details) > 0 {
		s.prose("  Read   ", strings.Join(slices.Compact(details), "; "))
	}
	low, high := p.Smallest, p.Largest
	if high.InTokens() {
		s.prose("  Sizes  ", fmt.Sprintf("%s to %s input and %s to %s output tokens", FormatCount(low.Input), FormatCount(high.Input), FormatCount(low.Output), FormatCount(high.Output)))
	} else {
		s.prose("  Sizes  ", fmt.Sprintf("magnitudes of %.12g to %.12g", low.Magnitude, high.Magnitude))
	}
	var concurrencies []string
	for _, concurrency := range p.Loads {
		concurrencies = append(concurrencies, FormatCount(concurrency))
	}
	if len(concurrencies) > 0 {
		s.prose("  Loads  ", "runs at a concurrency of "+strings.Join(concurrencies, ", "))
	}
	s.fit(p.Fit)
	if p.Fit == nil {
		s.prose("  Fit    ", "none: "+p.Reason)
	}
	return s.end(w, warnings)
}

// Recorded is the title of a profile that has just gained rows.
func Recorded(name, file string, added, skipped int, idleW figures.Figure) string {
	title := fmt.Sprintf("%s: added %s to %s", name, Counted(added, "row"), file)
	if skipped > 0 {
		title += ", and skipped " + FormatCount(skipped)
	}
	if idleW.Estimate != nil {
		title += fmt.Sprintf(". They leave out an idle power of %s W", FormatNumber(idleW.Estimate.Value))
	}
	return title + "."
}

// Profiles lists a file's content.
func Profiles(w io.Writer, file string, all []estimate.Summary, idle []estimate.Idle, style Style) error {
	s := &screen{style: style}
	s.prose("", fmt.Sprintf("%s holds %s.", file, Counted(len(all), "profile")))
	rows := [][]string{{"Profile", "Rows", "Sized by", "Basis", "Hardware"}}
	for _, p := range all {
		rows = append(rows, []string{Printable(p.Name), FormatCount(p.Rows), p.SizedBy, string(p.Setup.Basis), Printable(p.Setup.Hardware())})
	}
	if len(all) > 0 {
		s.table(rows)
	}
	for _, i := range idle {
		value, interval := FormatEstimate(i.Power())
		s.line("")
		s.prose("", fmt.Sprintf("Idle power of %s on %s: %s W (95 %% interval %s, %s)", i.Setup, i.Taken.Format(time.DateOnly), value, interval, i.Basis))
	}
	return s.end(w, nil)
}

func (s *screen) recordedOn(rows int, setup estimate.Setup, withRuns bool) {
	how := map[string]string{
		estimate.Alone:      "each task by itself",
		estimate.Attributed: "as shares of a run",
		estimate.Live:       "as shares of live traffic",
		estimate.Given:      "as given",
	}[setup.Method]
	if withRuns && setup.Method == estimate.Alone {
		how += " or as shares of runs"
	}
	basis := setup.Basis
	if basis == estimate.Unstated {
		basis = sensor.Basis("of unstated basis")
	}
	s.prose("  Rows   ", fmt.Sprintf("%s, %s, %s", FormatCount(rows), basis, how))
	concurrency := unknown
	if setup.Concurrency > 0 {
		concurrency = FormatCount(setup.Concurrency)
	}
	s.prose("  Setup  ", strings.Join(append(setupParts(setup), "concurrency "+concurrency), ", "))
}

func setupParts(setup estimate.Setup) []string {
	parts := []string{setup.Hardware()}
	what := strings.TrimSpace(setup.Engine + " " + setup.Model)
	if what != "" {
		parts = append(parts, what)
	}
	if setup.LockedClockMHz != 0 {
		parts = append(parts, fmt.Sprintf("clock locked at %d MHz", setup.LockedClockMHz))
	}
	return parts
}

func (s *screen) fit(f *estimate.Fit) {
	if f == nil {
		return
	}
	var terms []string
	shortestFirst := func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(f.Terms), shortestFirst) {
		term := fmt.Sprintf("%.4g", f.Terms[name])
		if name != "constant" {
			term += "*" + name
		}
		terms = append(terms, term)
	}
	s.prose("  Fit    ", fmt.Sprintf("%s, J = %s", f.Form, strings.Join(terms, " + ")))
}
