package importer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// This file works out, from a power log's first rows, what it measures and whose its rows are.

func readLayout(s *table.Reader, cfg spec.Import, locale table.Locale) (l *powerLog, err error) {
	l = &powerLog{Reader: s, names: cfg.Measurement.Names, fields: map[int]smi.Field{}, sources: map[string]string{}, rhythm: rhythm{devices: 1}}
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
		l.warn(runcode.UnitAssumed, "The times in %s have no unit, and are taken to be seconds. If they are not, give %s or the like.", when, asColumn(when.at, "time[ms]"))
	}
	if err := l.findChannels(locale.Decimal); err != nil {
		return nil, err
	}
	l.mark = l.channels[0].main().mark
	l.kind = sensor.Kind(cfg.Kind)
	l.kindGiven = l.kind != ""
	if !l.kindGiven {
		l.kind = l.guessKind()
	}
	for _, c := range l.columns {
		field, ok := smi.Lookup(cmp.Or(l.logger.fields[c.name], c.name))
		if ok && l.kind == sensor.GPU {
			l.fields[c.at] = field
		}
	}
	for _, c := range l.columns.with(isHost, isUUID, isBus, isDevice) {
		l.keys = append(l.keys, c.at)
	}
	return l, l.learn(cfg.Devices)
}

func (l *powerLog) findChannels(mark table.Mark) error {
	var power, energy []*gauge
	for _, c := range l.columns.with(isPower, isEnergy, isStep) {
		g, err := newGauge(l.Reader, c, mark)
		switch {
		case err != nil && !c.given && c.meaning == isEnergy && l.columns.at(isPower) >= 0:
		case err != nil:
			return err
		case c.meaning == isPower:
			power = append(power, g)
			if g.assumed && !l.logger.known() && !c.given {
				if err := g.checkWatts(l.Reader); err != nil {
					return err
				}
				l.warn(runcode.UnitAssumed, "The power in %s has no unit, and is taken to be watts. If it is not, give %s or the like.", c, asColumn(c.at, "power[kW]"))
			}
		default:
			energy = append(energy, g)
		}
	}
	if len(power) > 0 && len(energy) > 0 && len(power) != len(energy) {
		return notice.Errorf("%s: %s names %d of power and %d of energy", l.Path, runsetting.Column, len(power), len(energy)).Fix("give one of each for every device, or only one kind")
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

// learn settles, from the first rows, whose rows are whose and what the energy is.
func (l *powerLog) learn(devices int) (err error) {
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
	l.strays = nil
	l.wasShort = false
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
	own, err = l.learnTurns(own, devices)
	if err != nil {
		return err
	}
	if err := l.learnStamps(own); err != nil {
		return err
	}
	return l.learnEnergy(own)
}

// learnTurns looks for several devices among rows that name the same one, or none, and
// returns the rows of one of them. devices is the user's count, or 0.
func (l *powerLog) learnTurns(own []entry, devices int) (_ []entry, err error) {
	// A UUID settles whose a row is, as does any of a known logger's names for a card.
	named := l.columns.with(isUUID, isBus, isDevice)
	settled := l.columns.at(isUUID) >= 0 || l.logger.known() && len(named) > 0
	if settled && devices > 0 {
		return nil, notice.Errorf("%s says whose each row is, in %s", l.Path, named[0]).Fix("drop %s", runsetting.DeviceCount)
	}
	if !settled {
		l.rhythm, err = findRhythm(own, devices, l.kind == sensor.GPU)
	}
	n := l.rhythm.devices
	if n <= 1 && devices == 0 && l.columns.at(isUUID) < 0 {
		if c, found := l.takesTurns(own); found {
			return nil, notice.Errorf("%s: %s changes from row to row, as a device's name would", l.Path, c).Fix("give %s, or %s", asColumn(c.at, isDevice), asColumn(c.at, isUnused))
		}
	}
	if err != nil {
		return nil, notice.Errorf("%s: %w, or name a column that tells them apart with %s", l.Path, err, runsetting.Column.To("TITLE=device"))
	}
	if n > 1 && devices == 0 {
		l.warn(runcode.DevicesInferred, "The log has no index column. Its rows come in rounds of %d, so they are taken to be %d GPUs, numbered in that order. "+
			"If that is wrong, give %s.", n, n, runsetting.DeviceCount)
	}
	for i := range len(own) / n {
		own[i] = own[i*n]
	}
	return own[:len(own)/n], nil
}

// learnStamps allows for times that were rounded until a device's rows share them.
func (l *powerLog) learnStamps(own []entry) error {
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
	l.notes.Add(runcode.TimesRounded, "The log's times are rounded, so that several rows share each. Those are spread evenly, %s apart.", l.spread.Round(time.Microsecond))
	return nil
}

// checkSeconds refuses times with no unit that are so far apart that they may be milliseconds.
func (l *powerLog) checkSeconds(span time.Duration, stamps int) error {
	const doubtfulStep = 10 * time.Second
	when := l.columns.with(isTime)[0]
	if !l.clock.Assumed || when.given || stamps < 2 || span < doubtfulStep*time.Duration(stamps-1) {
		return nil
	}
	return notice.Errorf("%s: %s has no unit, and its steps of %.3g may be seconds or a smaller unit", l.Path, when, span.Seconds()/float64(stamps-1)).
		Fix("give it as in %s", asColumn(when.at, "time[ms]"))
}

// learnEnergy checks that a column of energy is a running total. Beside power, one
// that is not, or that is too coarse to do better than power, is left out.
func (l *powerLog) learnEnergy(own []entry) error {
	const enoughSteps, enoughRows = 100, 30
	for i := range l.channels {
		c := &l.channels[i]
		if c.energy == nil || c.energy.meaning == isStep {
			continue
		}
		var totals []float64
		for _, e := range own {
			j := e.values[i].joules
			if j != nil {
				totals = append(totals, *j)
			}
		}
		rises := runningTotal(totals)
		switch {
		case c.energy.given && rises:
		case c.power != nil && (!rises || slices.Max(totals)-slices.Min(totals) < enoughSteps*c.energy.resolution()):
			c.energy = nil
		case !rises && c.energy.given && !l.Whole: // it may be off at first
		case !rises:
			return notice.Errorf("%s: %s does not rise as a running total does", l.Path, c.energy.column).
				Fix("if each row is the energy since the one before, give %s, and if it only rises later, %s", asColumn(c.energy.at, isStep), asColumn(c.energy.at, isEnergy))
		case len(totals) < enoughRows && c.power == nil:
			l.warn(runcode.UnitAssumed, "The energy in %s is taken to be a running total, since it rises. If each row is the energy since the one before, give %s.",
				c.energy.column, asColumn(c.energy.at, isStep))
		}
	}
	return nil
}
