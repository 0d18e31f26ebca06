package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// This file works out, from a power log's first rows, what it measures and whose its rows are.

func readLayout(s *table.Sheet, cfg spec.Import, locale table.Locale) (l *powerLog, err error) {
	l = &powerLog{Sheet: s, fields: map[int]smi.Field{}, rhythm: rhythm{devices: 1}}
	l.columns, l.logger, err = layOut(s, cfg.Columns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	when := l.columns.with(isTime)[0]
	l.clock, err = s.Clock(l.columns.at(isDate), when.at, when.unit, locale)
	if err != nil {
		return nil, err
	}
	if l.clock.Assumed {
		l.notes.Add(notice.UnitAssumed, "The times in %s have no unit, and are taken to be seconds. If they are not, give --column '%d=time[ms]' or the like.", when, when.at+1)
	}
	if err := l.findChannels(locale.Decimal); err != nil {
		return nil, err
	}
	l.mark = cmp.Or(l.channels[0].power, l.channels[0].energy).mark
	l.kind = sensor.Kind(cfg.Kind)
	if l.kind == "" {
		l.kind = l.guessKind()
	}
	for _, c := range l.columns {
		if field, ok := smi.Lookup(cmp.Or(l.logger.fields[c.name], c.name)); ok && l.kind == sensor.GPU {
			l.fields[c.at] = field
		}
	}
	for _, c := range l.columns.with(isHost, isUUID, isBus, isDevice) {
		l.keys = append(l.keys, c.at)
	}
	return l, l.study(cfg.Devices)
}

func (l *powerLog) findChannels(mark table.Mark) error {
	var power, energy []*gauge
	for _, c := range l.columns.with(isPower, isEnergy, isStep) {
		g, err := newGauge(l.Sheet, c, mark)
		switch {
		case err != nil && !c.given && c.meaning == isEnergy && l.columns.at(isPower) >= 0:
		case err != nil:
			return err
		case c.meaning == isPower:
			power = append(power, g)
			if g.assumed && !l.logger.known() && !c.given {
				if err := g.checkWatts(l.Sheet); err != nil {
					return err
				}
				l.notes.Add(notice.UnitAssumed, "The power in %s has no unit, and is taken to be watts. If it is not, give --column '%d=power[kW]' or the like.", c, c.at+1)
			}
		default:
			energy = append(energy, g)
		}
	}
	if len(power) > 0 && len(energy) > 0 && len(power) != len(energy) {
		return fmt.Errorf("%s: --column names %d of power and %d of energy; give one of each for every device, or only one kind", l.Path, len(power), len(energy))
	}
	l.channels = make([]channel, max(len(power), len(energy)))
	for i, g := range power {
		l.channels[i].power = g
	}
	for i, g := range energy {
		l.channels[i].energy = g
	}
	return nil
}

func (l *powerLog) guessKind() sensor.Kind {
	named := cmp.Or(l.channels[0].power, l.channels[0].energy).name + " " + strings.ToLower(l.Head[0].Cell(l.columns.at(isDevice)))
	byGPU := slices.ContainsFunc(l.columns.with(isDevice), func(c column) bool { return strings.Contains(c.name, "gpu") || c.name == "card" })
	if l.logger.known() || byGPU || strings.HasPrefix(l.Head[0].Cell(l.columns.at(isUUID)), "GPU-") || strings.Contains(named, "gpu") || strings.Contains(named, "dcgm") || strings.Contains(named, " card") {
		return sensor.GPU
	}
	for _, kind := range []sensor.Kind{sensor.CPU, sensor.DRAM} {
		if strings.Contains(named, string(kind)) {
			return kind
		}
	}
	return sensor.Wall
}

// study settles, from the first rows, whose rows are whose and what the energy is.
func (l *powerLog) study(devices int) (err error) {
	var head []entry
	for _, row := range l.Head {
		e, ok, err := l.parse(row)
		if err != nil {
			return err
		}
		if ok {
			head = append(head, e)
		}
	}
	l.clock.Rewind()
	l.strays, l.wasShort = nil, false
	if len(head) < 2 {
		return fmt.Errorf("%s has fewer than two readings, so it spans no time; log for longer", l.Path)
	}
	l.reversed = head[0].at > head[len(head)-1].at && slices.IsSortedFunc(head, func(a, b entry) int { return cmp.Compare(b.at, a.at) })
	if l.reversed {
		slices.Reverse(head)
		if !l.Whole {
			return fmt.Errorf("%s has its newest row first, and is too long to turn round; sort it by time", l.Path)
		}
	}
	l.origin = head[0].at

	key := l.key(head[0].row)
	own := slices.DeleteFunc(slices.Clone(head), func(e entry) bool { return l.key(e.row) != key })
	own, err = l.studyTurns(own, devices)
	if err != nil {
		return err
	}
	if err := l.studyStamps(own); err != nil {
		return err
	}
	return l.studyEnergy(own)
}

// studyTurns looks for several devices among rows that name the same one, or none, and
// returns the rows of one of them. devices is the user's count, or 0.
func (l *powerLog) studyTurns(own []entry, devices int) (_ []entry, err error) {
	// A UUID settles whose a row is, as does any of a known logger's names for a card.
	named := l.columns.with(isUUID, isBus, isDevice)
	settled := l.columns.at(isUUID) >= 0 || l.logger.known() && len(named) > 0
	if settled && devices > 0 {
		return nil, fmt.Errorf("%s says whose each row is, in %s; drop --device-count", l.Path, named[0])
	}
	if !settled {
		l.rhythm, err = findRhythm(own, devices, l.kind == sensor.GPU)
	}
	n := l.rhythm.devices
	if n <= 1 && devices == 0 && l.columns.at(isUUID) < 0 {
		if c, found := l.takesTurns(own); found {
			return nil, fmt.Errorf("%s: %s changes from row to row, as a device's name would; give --column %d=device, or --column %[3]d=ignore", l.Path, c, c.at+1)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w, or name a column that tells them apart with --column TITLE=device", l.Path, err)
	}
	if n > 1 && devices == 0 {
		l.notes.Add(notice.DevicesInferred, "The log has no index column. Its rows come in rounds of %d, so they are taken to be %[1]d GPUs, numbered in that order. "+
			"If that is wrong, give --device-count.", n)
	}
	for i := range len(own) / n {
		own[i] = own[i*n]
	}
	return own[:len(own)/n], nil
}

// studyStamps allows for times that were rounded until a device's rows share them.
func (l *powerLog) studyStamps(own []entry) error {
	var stamps []int // where each begins
	for i, e := range own {
		if i == 0 || e.at != own[i-1].at {
			stamps = append(stamps, i)
		}
	}
	n := len(stamps)
	if err := l.checkSeconds(own[len(own)-1].at-own[0].at, n); err != nil {
		return err
	}
	if 5*n >= 4*len(own) {
		return nil
	}
	if n < 3 || own[stamps[2]].at-own[stamps[1]].at > time.Second {
		return l.At(own[0].row.Line, "many rows share a time such as %s, too coarse to place them; use the original file, "+
			"or format that column as yyyy-mm-dd hh:mm:ss.000 before saving", notice.Quote(l.clock.Cell(own[0].row)))
	}
	l.spread = (own[stamps[n-1]].at - own[stamps[1]].at) / time.Duration(stamps[n-1]-stamps[1])
	l.notes.Add(notice.TimesRounded, "The log's times are rounded, so that several rows share each. Those are spread evenly, %s apart.", l.spread.Round(time.Microsecond))
	return nil
}

// checkSeconds refuses times with no unit that are so far apart that they may be milliseconds.
func (l *powerLog) checkSeconds(span time.Duration, stamps int) error {
	const doubtfulStep = 10 * time.Second
	when := l.columns.with(isTime)[0]
	if !l.clock.Assumed || when.given || stamps < 2 || span < doubtfulStep*time.Duration(stamps-1) {
		return nil
	}
	return fmt.Errorf("%s: %s has no unit, and its steps of %.3g may be seconds or a smaller unit; give it as in --column '%d=time[ms]'",
		l.Path, when, span.Seconds()/float64(stamps-1), when.at+1)
}

// studyEnergy checks that a column of energy is a running total. Beside power, one
// that is not, or that is too coarse to do better than power, is left out.
func (l *powerLog) studyEnergy(own []entry) error {
	const enoughSteps, enoughRows = 100, 30
	for i := range l.channels {
		c := &l.channels[i]
		if c.energy == nil || c.energy.meaning == isStep {
			continue
		}
		var totals []float64
		for _, e := range own {
			if j := e.values[i].joules; j != nil {
				totals = append(totals, *j)
			}
		}
		switch rises := runningTotal(totals); {
		case c.energy.given && rises:
		case c.power != nil && (!rises || slices.Max(totals)-slices.Min(totals) < enoughSteps*c.energy.resolution()):
			c.energy = nil
		case !rises && c.energy.given && !l.Whole: // it may be off at first
		case !rises:
			return fmt.Errorf("%s: %s does not rise as a running total does; if each row is the energy since the one before, give --column %d=energy-step, "+
				"and if it only rises later, --column %[3]d=energy", l.Path, c.energy.column, c.energy.at+1)
		case len(totals) < enoughRows && c.power == nil:
			l.notes.Add(notice.UnitAssumed, "The energy in %s is taken to be a running total, since it rises. If each row is the energy since the one before, give --column %d=energy-step.",
				c.energy.column, c.energy.at+1)
		}
	}
	return nil
}
