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
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const day = 24 * time.Hour

// Locale is what the user says of a file, where the file cannot. The zero Locale
// leaves all to the file, and takes its times to be this machine's.
type Locale struct {
	Decimal   Mark
	DateOrder string // DayFirst or MonthFirst
	Zone      *time.Location
}

// ParseZone reads a time zone's name, or its offset.
func ParseZone(text string) (*time.Location, error) {
	offset, err := time.Parse("-07:00", text)
	if err == nil {
		_, east := offset.Zone()
		return time.FixedZone(text, east), nil
	}
	zone, err := time.LoadLocation(text)
	if err != nil {
		return nil, notice.Errorf("%s %q is unknown", runsetting.Timezone, text).Fix("write it like Europe/Berlin, UTC or +02:00")
	}
	return zone, nil
}

// Clock reads a column of times, in the order of its rows.
type Clock struct {
	// Dated says that its times count from 1970, and not from an unknown origin.
	Dated bool
	// OfDay says that they count from the midnight before the first.
	OfDay bool
	// Assumed says that they are bare numbers, taken to be seconds.
	Assumed bool

	date, column int

	// For a column of numbers.
	unit float64 // in seconds; 0 for stamps
	mark Mark

	// For a column of stamps.
	stamps   stampReader
	zone     *time.Location
	goesBack bool // its first rows step back by an hour
	started  bool
	last     time.Duration
}

// ErrNotATime is the error of a cell that is not written like the column's first.
var ErrNotATime = errors.New("not a time")

var minutesAndSeconds = regexp.MustCompile(`^\d+:\d\d([.,]\d+)?$`)

const formatTheColumn = "use the original file, or format that column as yyyy-mm-dd hh:mm:ss.000 before saving"

// Clock works out how a column is written. date is the column that holds the dates,
// or -1, and unit is the one in its title.
func (s *Reader) Clock(date, column int, unit string, locale Locale) (*Clock, error) {
	c := &Clock{date: date, column: column, zone: cmp.Or(locale.Zone, time.Local), stamps: stampReader{order: locale.DateOrder}}
	rows := slices.DeleteFunc(slices.Clone(s.Head), func(r Row) bool { return Missing(r.Cell(column)) })
	if len(rows) == 0 {
		return c, nil
	}
	first := c.Cell(rows[0])
	digits, cellUnit := splitNumber(first)
	var err error
	switch {
	case IsStamp(first):
		err = c.learnStamps(rows)
	case minutesAndSeconds.MatchString(first):
		err = fmt.Errorf("the time %s has lost its hours or its seconds, as happens in a spreadsheet; %s", notice.Quote(first), formatTheColumn)
	case digits == "":
		err = fmt.Errorf("%s is not a time; write it like 2027-01-15 09:30:00.250, or as a number of seconds", notice.Quote(first))
	default:
		c.mark, err = s.Mark(column, locale.Decimal)
		if err != nil {
			return nil, err
		}
		err = c.learnNumbers(rows, cmp.Or(cellUnit, unit))
	}
	if err != nil {
		return nil, s.At(rows[0].Line, "%w", err)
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
	written := c.Cell(rows[0])
	if c.stamps.order == "" && !isStampIn("", written) {
		c.stamps.order = c.findOrder(rows)
	}
	first, ok := c.stamps.read(written)
	if !ok {
		return notice.Errorf("the date in %s may give the day or the month first", notice.Quote(written)).
			Fix("say which with %s or %s", runsetting.DateOrder.To(DayFirst), runsetting.DateOrder.To(MonthFirst)).
			Fix("write the dates like 2027-01-15")
	}
	c.Dated = first.dated
	c.OfDay = !first.dated
	before := first
	for _, row := range rows[1:] {
		s, _ := c.stamps.read(c.Cell(row))
		if s.wall.Hour() != first.wall.Hour() {
			break
		}
		c.goesBack = c.goesBack || s.wall.Minute() < before.wall.Minute()-30
		before = s
	}
	return nil
}

// findOrder looks for a date that can be read in only one order, and gives "" if there is none.
func (c *Clock) findOrder(rows []Row) string {
	dayFirst := stampReader{order: DayFirst}
	monthFirst := stampReader{order: MonthFirst}
	for _, row := range rows {
		_, byDay := dayFirst.read(c.Cell(row))
		_, byMonth := monthFirst.read(c.Cell(row))
		switch {
		case byDay && !byMonth:
			return DayFirst
		case byMonth && !byDay:
			return MonthFirst
		}
	}
	return ""
}

func (c *Clock) learnNumbers(rows []Row, unit string) error {
	const since1970 = 5e8 // 1985, in seconds; no log runs that long
	first, _, _ := c.mark.Number(c.Cell(rows[0]))
	quantity, size := Unit(unit)
	if quantity == Time {
		c.unit = size
		c.Dated = first*size > since1970 && size < day.Seconds() // a spreadsheet's days count from 1899
		return nil
	}
	if c.mayBeDays(rows) {
		return fmt.Errorf("the time %s may be seconds, or a spreadsheet's days; if it is seconds, title the column time_s, and otherwise %s", notice.Quote(c.Cell(rows[0])), formatTheColumn)
	}
	// Times since 1970 give their unit away by their size.
	c.unit = 1
	for first*c.unit > 100*since1970 {
		c.unit /= 1000
	}
	c.Dated = first*c.unit > since1970
	c.Assumed = !c.Dated
	return nil
}

// mayBeDays reports whether the numbers are a spreadsheet's for the years 1990 to 2100, and rise slowly.
func (c *Clock) mayBeDays(rows []Row) bool {
	const year1990, year2100, mostForARow = 32874, 73051, 0.02
	middle := len(rows) / 2
	first, _, _ := c.mark.Number(c.Cell(rows[0]))
	later, _, _ := c.mark.Number(c.Cell(rows[middle]))
	return first > year1990 && first < year2100 && math.Abs(later-first) < mostForARow*float64(middle)
}

// Read gives a row's time.
func (c *Clock) Read(row Row) (time.Duration, error) {
	if c.unit != 0 {
		return c.readNumber(c.Cell(row))
	}
	s, ok := c.stamps.read(c.Cell(row))
	switch {
	case !ok || s.dated == c.OfDay:
		return 0, ErrNotATime
	case c.OfDay:
		c.last = c.onNearestDay(sinceMidnight(s.wall))
	case s.zoned:
		c.last = time.Duration(s.wall.UnixNano()) - s.offset
	default:
		c.last = c.inZone(s.wall)
	}
	c.started = true
	return c.last, nil
}

func (c *Clock) readNumber(cell string) (time.Duration, error) {
	const earliest, year2200 = -1e9, 7.25e9 // in seconds; a duration holds the time between them
	v, cellUnit, ok := c.mark.Number(cell)
	seconds := v * c.unit
	if cellUnit != "" { // it may change from row to row, as in 850ms and 1.2s
		quantity, size := Unit(cellUnit)
		seconds = v * size
		ok = ok && quantity == Time
	}
	if !ok || seconds < earliest || seconds > year2200 {
		return 0, ErrNotATime
	}
	return time.Duration(math.Round(seconds * 1e9)), nil
}

// onNearestDay puts a time of day on whichever day brings it nearest the row before.
func (c *Clock) onNearestDay(at time.Duration) time.Duration {
	if !c.started {
		return at
	}
	return at + (c.last - at).Round(day)
}

// inZone gives the time since 1970. When clocks go back an hour comes twice, and the one that
// keeps time moving is meant.
func (c *Clock) inZone(wall time.Time) time.Duration {
	year, month, date := wall.Date()
	hour, minute, second := wall.Clock()
	t := time.Date(year, month, date, hour, minute, second, wall.Nanosecond(), c.zone)
	at := time.Duration(t.UnixNano())
	if !c.started && c.goesBack && t.Add(-time.Hour).Hour() == t.Hour() {
		return at - time.Hour
	}
	step := (at - c.last).Abs()
	if !c.started || step <= time.Hour/2 {
		return at
	}
	for _, shift := range []time.Duration{-time.Hour, time.Hour} {
		if t.Add(shift).Hour() == t.Hour() && (at+shift-c.last).Abs() < step {
			return at + shift
		}
	}
	return at
}

// Rewind readies the clock to read the rows again from the first.
func (c *Clock) Rewind() { c.started = false }
