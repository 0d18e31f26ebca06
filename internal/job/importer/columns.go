package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/table"
)

// This file works out what each column of a power log means.

// The meanings that the user can give. The others come from a title alone.
const (
	isTime   = "time"
	isDate   = "date"
	isPower  = "power"
	isEnergy = "energy"      // a running total
	isStep   = "energy-step" // since the row before
	isDevice = "device"
	isUnused = "ignore"

	isUUID      = "uuid"
	isBus       = "bus"
	isHost      = "host"
	isModel     = "model"
	isDriver    = "driver"
	isBasis     = "basis"
	isSource    = "source"    // of a card's readings, of which it may have several
	isPartition = "partition" // of an AMD card, whose first gives the power of them all
)

type column struct {
	at                int
	title, name, unit string
	meaning           string
	given             bool // by the user
}

func (c column) String() string {
	if c.title == "" {
		return fmt.Sprint("column ", c.at+1)
	}
	return fmt.Sprintf("column %d (%s)", c.at+1, notice.Quote(c.title))
}

type columns []column

func (all columns) with(meanings ...string) columns {
	return slices.DeleteFunc(slices.Clone(all), func(c column) bool { return !slices.Contains(meanings, c.meaning) })
}

// at is the position of the first column with a meaning, or -1.
func (all columns) at(meaning string) int {
	return slices.IndexFunc(all, func(c column) bool { return c.meaning == meaning })
}

func (all columns) String() string {
	var names []string
	for _, c := range all[:min(len(all), 12)] {
		names = append(names, c.String())
	}
	return strings.Join(names, ", ")
}

func columnsOf(s *table.Reader) columns {
	all := make(columns, max(len(s.Header), len(s.Head[0].Cells)))
	for i := range all {
		title := table.Row{Cells: s.Header}.Cell(i)
		all[i] = column{at: i, title: title}
		all[i].name, all[i].unit = table.Name(title)
	}
	return all
}

var (
	timeName   = regexp.MustCompile(`^(t|ts|elapsed|epoch|unix|(.*_)?(date_?)?time(_?stamp)?(_utc|_local)?|)$`)
	powerName  = regexp.MustCompile(`power|watt|^pwr$`)
	energyName = regexp.MustCompile(`energy|joule`)
	notADraw   = regexp.MustCompile(`(^|[_.])(limit|cap|factor|max|min|peak|apparent|reactive|state|management|violation|brake|throttle|module|returned|exported)($|[_.])`)
)

func meaningOf(c column) string {
	quantity, _ := table.Unit(c.unit)
	switch c.name {
	case "date":
		return isDate
	case "index", "gpu_index", "gpu_idx", "gpu_id", "card", "device", "device_id", "meter", "channel", "outlet", "serial", "gpu_serial":
		return isDevice
	case "uuid", "gpu_uuid":
		return isUUID
	case "pci.bus_id", "gpu_bus_id":
		return isBus
	case "host", "hostname", "node", "instance":
		return isHost
	case "name", "gpu_name":
		return isModel
	case "driver_version":
		return isDriver
	case "basis":
		return isBasis
	}
	switch {
	case c.name == "gpu" && c.unit == "":
		return isDevice
	case notADraw.MatchString(c.name):
	case quantity == table.Power || c.unit == "" && powerName.MatchString(c.name):
		return isPower
	case quantity == table.Energy || c.unit == "" && energyName.MatchString(c.name):
		return isEnergy
	case timeName.MatchString(c.name) && (c.name != "" || quantity == table.Time):
		return isTime
	}
	return ""
}

// quantities has the meanings that the user can give, and what their units measure.
var quantities = map[string]table.Quantity{
	isTime: table.Time, isPower: table.Power, isEnergy: table.Energy, isStep: table.Energy, isDate: 0, isDevice: 0, isUnused: 0,
}

// asColumn is the setting that gives a column a meaning, as a shell takes it.
func asColumn(at int, meaning string) notice.Assignment {
	value := fmt.Sprintf("%d=%s", at+1, meaning)
	if strings.Contains(meaning, "[") {
		value = "'" + value + "'"
	}
	return runsetting.Column.To(value)
}

// assign applies one COLUMN=MEANING[UNIT].
func (all columns) assign(given string) error {
	cut := strings.LastIndex(given, "=")
	which := strings.TrimSpace(given[:max(cut, 0)])
	meaningAndUnit := strings.TrimSuffix(strings.TrimSpace(given[cut+1:]), "]")
	meaning, unit, _ := strings.Cut(meaningAndUnit, "[")
	meaning = strings.ToLower(strings.TrimSpace(meaning))
	wanted, known := quantities[meaning]
	quantity, _ := table.Unit(unit)
	unitFits := unit == "" || wanted != 0 && quantity == wanted
	if cut < 1 || !known || !unitFits {
		return notice.Errorf("%s is not understood", runsetting.Column.To(notice.Quote(given))).
			Fix("write a column's title or number, =, and time, date, power, energy, energy-step, device or ignore, with any unit in brackets, as in %s", asColumn(2, "power[kW]"))
	}
	name, _ := table.Name(which)
	at := slices.IndexFunc(all, func(c column) bool { return strings.EqualFold(c.title, which) || which == strconv.Itoa(c.at+1) })
	if at < 0 {
		at = slices.IndexFunc(all, func(c column) bool { return c.name == name && name != "" })
	}
	if at < 0 {
		return notice.Errorf("%s names %s, but it has %s", runsetting.Column, notice.Quote(which), all)
	}
	all[at].meaning = meaning
	all[at].unit = cmp.Or(unit, all[at].unit)
	all[at].given = true
	return nil
}

// layOut gives every column that is needed its meaning: from the user, else from its
// title, else from its cells.
func layOut(s *table.Reader, settings []string) (all columns, by logger, err error) {
	all = columnsOf(s)
	by = loggerOf(all)
	if s.Misaligned() && len(settings) == 0 {
		first := s.Head[0]
		err := notice.Errorf("its header has %d titles and line %d has %d cells, and with only spaces between them it is not known which is whose", len(s.Header), first.Line, len(first.Cells))
		return nil, by, by.orLogAgain(err.Fix("save it with commas"))
	}
	for i, c := range all {
		all[i].meaning = cmp.Or(by.meanings[c.name], meaningOf(c))
		all[i].unit = cmp.Or(c.unit, by.units[c.name])
	}
	for _, given := range settings {
		if err := all.assign(given); err != nil {
			return nil, by, err
		}
	}
	for _, rivals := range [][]string{{isTime}, {isDate}, {isPower, isEnergy, isStep}} {
		found := all.with(rivals...)
		if slices.ContainsFunc(found, func(c column) bool { return c.given }) {
			all.drop(slices.DeleteFunc(found, func(c column) bool { return c.given }))
		}
	}
	if !all.findTime(s) {
		return nil, by, by.orLogAgain(notice.Errorf("no column holds the time, among %s", all).Fix("name it as in %s", asColumn(0, isTime)))
	}
	titled := len(all.with(isPower, isEnergy, isStep)) > 0
	if !titled || s.Header == nil {
		fromSMI := smiStamp.MatchString(s.Head[0].Cell(all.at(isTime)))
		if fromSMI {
			by = nvidiaQuery()
		}
		all.findByCells(s, fromSMI, titled)
	}
	for _, c := range all.with(isDevice, isUUID, isBus) {
		// A table's own row numbers are called index too.
		cells := slices.DeleteFunc(s.Column(c.at), table.Missing)
		distinct := len(slices.Compact(slices.Sorted(slices.Values(cells))))
		numbersRows := !c.given && !by.known() && distinct > max(1, len(cells)/2)
		if distinct == 0 || numbersRows {
			all[c.at].meaning = ""
		}
	}
	return all, by, all.choosePower(s, by)
}

func (all columns) drop(some columns) {
	for _, c := range some {
		all[c.at].meaning = ""
	}
}

// choosePower leaves one column of power and at most one of energy, unless the user
// named more, which are then so many devices.
func (all columns) choosePower(s *table.Reader, by logger) error {
	found := all.with(isPower, isEnergy, isStep)
	if len(found) == 0 {
		err := notice.Errorf("no column is known to hold power or energy, among %s", all)
		return by.orLogAgain(err.Fix("name it as in %s or %s", asColumn(1, "power[W]"), asColumn(1, "energy[kWh]")))
	}
	if found[0].given {
		return nil
	}
	empty := func(c column) bool {
		return !slices.ContainsFunc(s.Column(c.at), func(cell string) bool { return !table.Missing(cell) })
	}
	if slices.ContainsFunc(found, func(c column) bool { return !empty(c) }) {
		all.drop(slices.DeleteFunc(found, func(c column) bool { return !empty(c) }))
	}
	power := all.with(isPower)
	energy := all.with(isEnergy)
	for _, best := range by.power {
		i := slices.IndexFunc(power, func(c column) bool { return c.name == best })
		if i >= 0 {
			all.drop(slices.Delete(power, i, i+1))
			break
		}
	}
	power = all.with(isPower)
	if len(power) == 1 && len(energy) > 1 {
		all.drop(energy)
	} else if len(power) > 1 || len(energy) > 1 {
		several := all.with(isPower, isEnergy)
		return notice.Errorf("%s may each be the reading", several).Fix("name one, or each one to be added up, as in %s", asColumn(several[0].at, several[0].meaning))
	}
	return nil
}
