package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// This file tells what a column holds from its cells, where its title does not.

// findTime leaves one column of times, and any of dates that goes with it. It reports whether there is one.
func (all columns) findTime(s *table.Reader) bool {
	first := s.Head[0]
	for i, c := range all {
		cell := first.Cell(i)
		switch {
		case c.given:
		case c.meaning == isDate && !table.IsDate(cell), c.meaning == "" && table.IsStamp(cell):
			all[i].meaning = isTime
		case c.meaning == "" && table.IsDate(cell):
			all[i].meaning = isDate
		}
	}
	if all.at(isTime) < 0 && s.Header == nil && len(all) == 2 && all[0].meaning == "" {
		all[0].meaning = isTime
	}
	times := all.with(isTime)
	if len(times) == 0 {
		return false
	}
	// Of several, such as a time of day and the seconds elapsed, a stamp is surest, and
	// then one that moves on. The others may be lengths.
	best := slices.IndexFunc(times, func(c column) bool { return table.IsStamp(first.Cell(c.at)) })
	if best < 0 {
		best = max(0, slices.IndexFunc(times, func(c column) bool { return rises(s, c.at, '.') || rises(s, c.at, ',') }))
	}
	times[0], times[best] = times[best], times[0]
	all.drop(times[1:])
	date := all.at(isDate)
	if date >= 0 && !table.IsStamp(first.Cell(date)+" "+first.Cell(times[0].at)) {
		all.drop(all.with(isDate))
	}
	return true
}

var (
	smiStamp = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d[.,]\d{3}$`)
	smiWatts = regexp.MustCompile(`^\d+[.,]\d\d?$`)
)

// findByCells is for a log with no header, or one in words that are not known.
func (all columns) findByCells(s *table.Reader, fromSMI, hasPower bool) {
	var rest, steady columns
	for i, c := range all {
		cells := slices.DeleteFunc(s.Column(i), table.Missing)
		if c.meaning != "" || len(cells) == 0 {
			continue
		}
		rest = append(rest, c)
		_, unit, _ := table.Mark('.').Number(strings.ReplaceAll(cells[0], ",", "."))
		quantity, _ := table.Unit(unit)
		switch {
		case strings.HasPrefix(cells[0], "GPU-"):
			all[i].meaning = isUUID
		case fromSMI && sensor.PCIAddress(cells[0]) != "":
			all[i].meaning = isBus
		case fromSMI && counts(cells):
			all[i].meaning = isDevice
		case hasPower || notADraw.MatchString(c.name):
		case quantity == table.Energy:
			all[i].meaning = isEnergy
		// Without units, only its watts have a fraction.
		case quantity == table.Power || fromSMI && slices.ContainsFunc(cells, smiWatts.MatchString):
			all[i].meaning = isPower
			if len(slices.Compact(cells)) == 1 {
				steady = append(steady, c)
			}
		}
	}
	if len(steady) < len(all.with(isPower)) { // they are limits
		all.drop(steady)
	}
	if len(rest) == 1 && s.Header == nil && len(all.with(isPower, isEnergy, isStep)) == 0 && !rises(s, rest[0].at, '.') {
		all[rest[0].at].meaning = isPower
	}
}

// counts reports whether the cells go 0, 1, … and round again, as an index does.
func counts(cells []string) bool {
	period := slices.Index(cells[1:], "0") + 1
	for i, cell := range cells {
		if period < 2 || cell != strconv.Itoa(i%period) {
			return false
		}
	}
	return true
}

// rises reports whether a column of one device could be a running total: it goes up,
// and falls only to restart.
func rises(s *table.Reader, at int, mark table.Mark) bool {
	var values []float64
	for _, cell := range s.Column(at) {
		if v, _, ok := mark.Number(cell); ok {
			values = append(values, v)
		}
	}
	return runningTotal(values)
}

func runningTotal(values []float64) bool {
	var ups, downs int
	for i := 1; i < len(values); i++ {
		switch {
		case values[i] > values[i-1]:
			ups++
		case values[i] < values[i-1]:
			downs++
		}
	}
	return ups > 5*downs
}
