package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
)

const secondsPerDay = 24 * 3600

// Locale is what the user says of a file, where the file cannot. The zero Locale
// leaves all to the file, and takes its times to be this machine's.
type Locale struct {
	Decimal   Mark
	DateOrder string // DayFirst or MonthFirst
	Zone      *time.Location
}

// The orders of a date that does not begin with its year.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// Clock reads a column of times, in the order of its rows.
type Clock struct {
	// Dated says that its times count from 1970, and not from an unknown origin.
	Dated bool
	// OfDay says that they count from the midnight before the first.
	OfDay bool
	// Assumed says that they are bare numbers, taken to be seconds.
	Assumed bool

	date, column int
	locale       Locale
	unit         float64 // in seconds; 0 for stamps
	serial       bool    // a spreadsheet's days since 1899
	last         *time.Duration
	goesBack     bool // its first rows step back by an hour
}

var minutesAndSeconds = regexp.MustCompile(`^\d+:\d\d([.,]\d+)?$`)

// Clock works out how a column is written. date is the column that holds the dates,
// or -1, and unit is the one in its title.
func (s *Sheet) Clock(date, column int, unit string, locale Locale) (*Clock, error) {
	c := &Clock{date: date, column: column, locale: locale}
	c.locale.Zone = cmp.Or(locale.Zone, time.Local)
	rows := slices.DeleteFunc(slices.Clone(s.Head), func(r Row) bool { return Missing(r.Cell(column)) })
	if len(rows) == 0 {
		return c, nil
	}
	first := rows[0]
	var err error
	switch digits, cellUnit := splitNumber(c.Cell(first)); {
	case IsStamp(c.Cell(first)):
		err = c.learnStamps(rows)
	case minutesAndSeconds.MatchString(first.Cell(column)):
		err = fmt.Errorf("the time %s has lost its hours or its seconds, as happens in a spreadsheet; "+
			"use the original file, or format that column as yyyy-mm-dd hh:mm:ss.000 before saving", notice.Quote(first.Cell(column)))
	case digits == "":
		err = fmt.Errorf("%s is not a time; write it like 2027-01-15 09:30:00.250, or as a number of seconds", notice.Quote(c.Cell(first)))
	default:
		c.locale.Decimal, err = s.Mark(column, locale.Decimal)
		if err != nil {
			return nil, err
		}
		err = c.learnNumbers(rows, cmp.Or(cellUnit, unit))
	}
	if err != nil {
		return nil, s.At(first.Line, "%w", err)
	}
	return c, nil
}

// Cell is a row's time, as written.
func (c *Clock) Cell(row Row) string {
	if c.date >= 0 {
		return row.Cell(c.date) + " " + row.Cell(c.column)
	}
	return row.Cell(c.column)
}

func (c *Clock) learnStamps(rows []Row) error {
	first, _ := parseStamp(c.Cell(rows[0]))
	for i, before := 1, first; i < len(rows) && before.hour == first.hour; i++ {
		s, _ := parseStamp(c.Cell(rows[i]))
		c.goesBack = c.goesBack || s.hour == before.hour && s.minute < before.minute-30
		before = s
	}
	c.Dated = first.date[1] != 0
	c.OfDay = first.date[1] == 0
	if c.OfDay || first.yearFirst {
		return nil
	}
	for i := 0; i < len(rows) && c.locale.DateOrder == ""; i++ {
		switch s, ok := parseStamp(c.Cell(rows[i])); {
		case !ok:
		case s.date[0] > 12 || s.dotted:
			c.locale.DateOrder = DayFirst
		case s.date[1] > 12:
			c.locale.DateOrder = MonthFirst
		}
	}
	if c.locale.DateOrder == "" {
		return fmt.Errorf("the date in %s may give the day or the month first; say which with --date-order dmy or --date-order mdy", notice.Quote(c.Cell(rows[0])))
	}
	return nil
}

func (c *Clock) learnNumbers(rows []Row, unit string) error {
	const (
		since1970      = 5e8 // 1985, in seconds; no log runs that long
		serialFrom, to = 32874, 73051
	)
	first, _, _ := c.locale.Decimal.Number(c.Cell(rows[0]))
	later, _, _ := c.locale.Decimal.Number(c.Cell(rows[len(rows)/2]))
	mayBeSerial := first > serialFrom && first < to
	if q, size := Unit(unit); q == Time {
		c.unit = size
		c.serial = size == secondsPerDay && mayBeSerial
	} else {
		// Times since 1970 give their unit away by their size.
		for c.unit = 1; first*c.unit > 100*since1970; {
			c.unit /= 1000
		}
		c.Assumed = first*c.unit < since1970
		if mayBeSerial && math.Abs(later-first) < 0.02*float64(len(rows)/2) {
			return fmt.Errorf("the time %s may be seconds, or a spreadsheet's days; say which with --column %d=time[s] or time[d]", notice.Quote(c.Cell(rows[0])), c.column+1)
		}
	}
	c.Dated = first*c.unit > since1970
	return nil
}

// ErrNotATime is the error of a cell that is not written like the column's first.
var ErrNotATime = errors.New("not a time")

// Read gives a row's time.
func (c *Clock) Read(row Row) (at time.Duration, err error) {
	const earliest, year2200 = -1e9, 7.25e9 // in seconds; a duration holds the time between them
	if c.unit == 0 {
		s, ok := parseStamp(c.Cell(row))
		if !ok || c.OfDay != (s.date[1] == 0) {
			return 0, ErrNotATime
		}
		return c.place(s)
	}
	v, cellUnit, ok := c.locale.Decimal.Number(c.Cell(row))
	if cellUnit != "" { // it may change from row to row, as in 850ms and 1.2s
		q, size := Unit(cellUnit)
		v *= size / c.unit
		ok = ok && q == Time
	}
	if !ok || v*c.unit < earliest || v*c.unit > year2200 {
		return 0, ErrNotATime
	}
	if c.serial {
		const daysBefore1970 = 25569
		t := time.UnixMilli(int64(math.Round((v - daysBefore1970) * secondsPerDay * 1000))).UTC()
		return c.place(stampOf(t))
	}
	return time.Duration(math.Round(v * c.unit * 1e9)), nil
}

func (c *Clock) place(s stamp) (at time.Duration, err error) {
	if c.OfDay {
		at = time.Duration((s.hour*60+s.minute)*60+s.second)*time.Second + time.Duration(s.nanosecond)
		if c.last != nil { // on whichever day puts it nearest the row before
			at += (*c.last - at).Round(secondsPerDay * time.Second)
		}
	} else if at, err = c.onDate(s); err != nil {
		return 0, err
	}
	if c.last == nil {
		c.last = new(time.Duration)
	}
	*c.last = at
	return at, nil
}

func (c *Clock) onDate(s stamp) (time.Duration, error) {
	year := s.date[0]
	month := s.date[1]
	day := s.date[2]
	if !s.yearFirst {
		year, day = day, year
		if c.locale.DateOrder == MonthFirst {
			month, day = day, month
		}
		if year < 100 {
			year += 2000
		}
	}
	t := time.Date(year, time.Month(month), day, s.hour, s.minute, min(s.second, 59), s.nanosecond, cmp.Or(s.zone, c.locale.Zone))
	if t.Day() != day || month > 12 || year < 1970 || year > 2200 {
		return 0, ErrNotATime
	}
	at := time.Duration(t.UnixNano())
	// When clocks go back an hour comes twice. The one that keeps time moving is meant.
	if c.last == nil && c.goesBack && t.Add(-time.Hour).Hour() == t.Hour() {
		return at - time.Hour, nil
	}
	if c.last != nil && (at-*c.last).Abs() > time.Hour/2 {
		for _, shift := range []time.Duration{-time.Hour, time.Hour} {
			if other := t.Add(shift); other.Hour() == t.Hour() && (at+shift-*c.last).Abs() < (at-*c.last).Abs() {
				return at + shift, nil
			}
		}
	}
	return at, nil
}

// Rewind readies the clock to read the rows again from the first.
func (c *Clock) Rewind() { c.last = nil }
