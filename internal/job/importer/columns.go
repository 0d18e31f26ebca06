package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// This file works out what each column of a power log means.

// The meanings that --column can give. The others come from a title alone.
const (
	isTime   = "time"
	isDate   = "date"
	isPower  = "power"
	isEnergy = "energy"      // a running total
	isStep   = "energy-step" // since the row before
	isDevice = "device"
	isUnused = "ignore"

	isUUID, isBus, isHost, isModel, isDriver, isBasis = "uuid", "bus", "host", "model", "driver", "basis"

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

func columnsOf(s *table.Sheet) columns {
	all := make(columns, max(len(s.Header), len(s.Head[0].Cells)))
	for i := range all {
		title := table.Row{Cells: s.Header}.Cell(i)
		all[i] = column{at: i, title: title}
		all[i].name, all[i].unit = table.Name(title)
	}
	return all
}

var (
	timeName   = regexp.MustCompile(`^(t|ts|elapsed|epoch|unix|zeit|uhrzeit|zeitstempel|(.*_)?(date_?)?time(_?stamp)?(_utc|_local)?|last_changed|)$`)
	powerName  = regexp.MustCompile(`power|watt|leistung|^pwr$`)
	energyName = regexp.MustCompile(`energy|joule|energie`)
	notADraw   = regexp.MustCompile(`(^|[_.])(limit|cap|factor|max|min|peak|apparent|reactive|state|management|violation|brake|throttle|module|returned|exported)($|[_.])`)
)

func meaningOf(c column) string {
	quantity, _ := table.Unit(c.unit)
	switch c.name {
	case "date", "datum":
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

// assign applies one --column.
func (all columns) assign(setting string) error {
	cut := strings.LastIndex(setting, "=")
	which := strings.TrimSpace(setting[:max(cut, 0)])
	meaning, unit, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(setting[cut+1:]), "]"), "[")
	meaning = strings.ToLower(strings.TrimSpace(meaning))
	wanted, known := map[string]table.Quantity{
		isTime: table.Time, isPower: table.Power, isEnergy: table.Energy, isStep: table.Energy, isDate: 0, isDevice: 0, isUnused: 0,
	}[meaning]
	if quantity, _ := table.Unit(unit); cut < 1 || !known || unit != "" && (quantity != wanted || wanted == 0) {
		return fmt.Errorf("--column %s is not understood; write a column's title or number, =, and time, date, power, energy, energy-step, device or ignore, "+
			"with any unit in brackets, as in --column '3=power[kW]'", notice.Quote(setting))
	}
	name, _ := table.Name(which)
	at := slices.IndexFunc(all, func(c column) bool { return strings.EqualFold(c.title, which) || which == strconv.Itoa(c.at+1) })
	if at < 0 {
		at = slices.IndexFunc(all, func(c column) bool { return c.name == name && name != "" })
	}
	if at < 0 {
		return fmt.Errorf("--column names %s, but it has %s", notice.Quote(which), all)
	}
	all[at].meaning, all[at].unit, all[at].given = meaning, cmp.Or(unit, all[at].unit), true
	return nil
}

// layOut gives every column that is needed its meaning: from the user, else from its
// title, else from its cells.
func layOut(s *table.Sheet, settings []string) (all columns, by logger, err error) {
	all = columnsOf(s)
	by = loggerOf(all)
	if s.Misaligned() && len(settings) == 0 {
		return nil, by, fmt.Errorf("its header has %d titles and line %d has %d cells, and with only spaces between them it is not known which is whose; "+
			"save it with commas%s", len(s.Header), s.Head[0].Line, len(s.Head[0].Cells), by.orLogAgain())
	}
	for i, c := range all {
		all[i].meaning = cmp.Or(by.meanings[c.name], meaningOf(c))
		all[i].unit = cmp.Or(c.unit, by.units[c.name])
	}
	for _, setting := range settings {
		if err := all.assign(setting); err != nil {
			return nil, by, err
		}
	}
	for _, rivals := range [][]string{{isTime}, {isDate}, {isPower, isEnergy, isStep}} {
		if found := all.with(rivals...); slices.ContainsFunc(found, func(c column) bool { return c.given }) {
			all.drop(slices.DeleteFunc(found, func(c column) bool { return c.given }))
		}
	}
	if err := all.findTime(s); err != nil {
		return nil, by, fmt.Errorf("%w%s", err, by.orLogAgain())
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
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(cells)))); distinct == 0 || !c.given && !by.known() && distinct > max(1, len(cells)/2) {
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

func (all columns) findTime(s *table.Sheet) error {
	first := s.Head[0]
	for i, c := range all {
		switch cell := first.Cell(i); {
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
		return fmt.Errorf("no column holds the time, among %s; name it as in --column 1=time", all)
	}
	// Of several, such as a time of day and the seconds elapsed, a stamp is surest, and
	// then one that moves on. The others may be lengths.
	best := slices.IndexFunc(times, func(c column) bool { return table.IsStamp(first.Cell(c.at)) })
	if best < 0 {
		best = max(0, slices.IndexFunc(times, func(c column) bool { return rises(s, c.at, '.') || rises(s, c.at, ',') }))
	}
	times[0], times[best] = times[best], times[0]
	all.drop(times[1:])
	if date := all.at(isDate); date >= 0 && !table.IsStamp(first.Cell(date)+" "+first.Cell(times[0].at)) {
		all.drop(all.with(isDate))
	}
	return nil
}

var (
	smiStamp = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d[.,]\d{3}$`)
	smiWatts = regexp.MustCompile(`^\d+[.,]\d\d?$`)
)

// findByCells is for a log with no header, or one in words that are not known.
func (all columns) findByCells(s *table.Sheet, fromSMI, hasPower bool) {
	var rest, steady columns
	for i, c := range all {
		cells := slices.DeleteFunc(s.Column(i), table.Missing)
		if c.meaning != "" || len(cells) == 0 {
			continue
		}
		rest = append(rest, c)
		_, unit, _ := table.Mark('.').Number(strings.ReplaceAll(cells[0], ",", "."))
		switch quantity, _ := table.Unit(unit); {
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
func rises(s *table.Sheet, at int, mark table.Mark) bool {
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

// choosePower leaves one column of power and at most one of energy, unless the user
// named more, which are then so many devices.
func (all columns) choosePower(s *table.Sheet, by logger) error {
	found := all.with(isPower, isEnergy, isStep)
	if len(found) == 0 {
		return fmt.Errorf("no column is known to hold power or energy, among %s; name it as in --column '2=power[W]' or --column '2=energy[kWh]'%s", all, by.orLogAgain())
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
		if i := slices.IndexFunc(power, func(c column) bool { return c.name == best }); i >= 0 {
			all.drop(slices.Delete(power, i, i+1))
			break
		}
	}
	power = all.with(isPower)
	if len(power) == 1 && len(energy) > 1 {
		all.drop(energy)
	} else if len(power) > 1 || len(energy) > 1 {
		several := all.with(isPower, isEnergy)
		return fmt.Errorf("%s may each be the reading; name one, or each one to be added up, as in --column %d=%s", several, several[0].at+1, several[0].meaning)
	}
	return nil
}
