package table

import (
	"strings"
	"time"
)

// This file reads a date and time as written. Package time takes a fraction after any seconds.

// The orders of a date that does not begin with its year.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
	// eitherOrder is for telling whether a cell is a stamp at all.
	eitherOrder = "either"
)

var (
	// plainDates leave no doubt of their order. Points go with the day first wherever they are used.
	plainDates = []string{
		"2006/1/2", "2006-1-2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
		"2-Jan-2006", "2-Jan-06", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
	}
	orderedDates = map[string][]string{
		DayFirst:   {"2/1/2006", "2/1/06", "2-1-2006", "2-1-06"},
		MonthFirst: {"1/2/2006", "1/2/06", "1-2-2006", "1-2-06", "1.2.2006", "1.2.06"},
	}
	// The times of day are matched in upper case, and without spaces.
	plainTimes   = []string{"15:04:05", "15:04"}
	twelveHours  = []string{"3:04:05PM", "3:04PM"}
	timesInZones = []string{"15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05-0700MST", "15:04Z07:00"}
)

// A stamp is a time as written.
type stamp struct {
	// wall is what a clock on the wall showed, as if it were UTC.
	wall         time.Time
	dated, zoned bool
	offset       time.Duration // east of UTC, if it is zoned
}

// A stampReader reads the stamps of one column.
type stampReader struct {
	order string // "" reads only the plain dates
	// The last date is kept, as most rows of a log repeat it.
	dateText string
	date     time.Time
}

func (r *stampReader) read(cell string) (stamp, bool) {
	toHour, _, hasColon := strings.Cut(cell, ":")
	if !hasColon {
		return compactStamp(cell)
	}
	beforeHour := strings.TrimRight(toHour, "0123456789")
	s, ok := timeOfDay(cell[len(beforeHour):])
	switch {
	case !ok && !startsWithDigit(cell):
		return unixStamp(cell)
	case !ok:
		return stamp{}, false
	case beforeHour == "":
		return s, strings.Count(cell, ":") > 1 // 12:46 may be minutes and seconds
	}
	if beforeHour != r.dateText {
		date, ok := parseDate(strings.TrimRight(beforeHour, "T _,"), r.order)
		if !ok {
			return stamp{}, false
		}
		r.dateText = beforeHour
		r.date = date
	}
	s.wall = r.date.Add(sinceMidnight(s.wall))
	s.dated = true
	return s, true
}

func parseDate(text, order string) (time.Time, bool) {
	lists := [][]string{orderedDates[order], plainDates}
	if order == eitherOrder {
		lists = [][]string{plainDates, orderedDates[DayFirst], orderedDates[MonthFirst]}
	}
	for _, layouts := range lists {
		for _, layout := range layouts {
			date, err := time.Parse(layout, text)
			if err == nil && isLikely(date) {
				return date, true
			}
		}
	}
	return time.Time{}, false
}

// isLikely keeps to the years that a duration since 1970 can hold.
func isLikely(date time.Time) bool { return date.Year() >= 1970 && date.Year() <= 2200 }

func timeOfDay(text string) (stamp, bool) {
	if len(text) > len("15:04:05.999999999 +0000 CEST") {
		return stamp{}, false
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r >= 'A' }) {
		text = strings.ToUpper(strings.Join(strings.Fields(text), ""))
	}
	// Each layout that fails costs an error, so only those are tried that could fit.
	layouts := plainTimes
	zoned := true
	switch {
	case strings.ContainsAny(text, "Z+-"):
		layouts = timesInZones
	case strings.HasSuffix(text, "UTC"), strings.HasSuffix(text, "GMT"):
		text = text[:len(text)-len("UTC")]
	case strings.HasSuffix(text, "M"):
		layouts = twelveHours
		zoned = false
	default:
		zoned = false
	}
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err != nil {
			continue
		}
		_, east := t.Zone()
		offset := time.Duration(east) * time.Second
		return stamp{wall: t.Add(offset).UTC(), zoned: zoned, offset: offset}, true
	}
	return stamp{}, false
}

func sinceMidnight(wall time.Time) time.Duration { return wall.Sub(wall.Truncate(day)) }

// compactStamp keeps 20270115093000 from being taken for a time since 1970.
func compactStamp(cell string) (stamp, bool) {
	const layout = "20060102150405"
	if len(cell) != len(layout) || !strings.HasPrefix(cell, "20") {
		return stamp{}, false
	}
	t, err := time.Parse(layout, cell)
	return stamp{wall: t, dated: true}, err == nil
}

// unixStamp reads what date prints. Names of zones other than UTC may each mean several, and are passed over.
func unixStamp(cell string) (stamp, bool) {
	for _, layout := range []string{time.UnixDate, time.ANSIC} {
		t, err := time.ParseInLocation(layout, cell, time.UTC)
		if err == nil && isLikely(t) {
			return stamp{wall: t.UTC(), dated: true, zoned: strings.Contains(cell, " UTC ")}, true
		}
	}
	return stamp{}, false
}

func isStampIn(order, cell string) bool {
	r := stampReader{order: order}
	_, ok := r.read(cell)
	return ok
}

// IsStamp reports whether a cell is a time of day, with a date or without.
func IsStamp(cell string) bool {
	return isStampIn(eitherOrder, cell)
}

// IsDate reports whether a cell is a date alone.
func IsDate(cell string) bool {
	marks := strings.Count(cell, "-") + strings.Count(cell, "/") + strings.Count(cell, ".") + strings.Count(cell, " ")
	if marks != 2 && len(cell) != len("20060102") {
		return false
	}
	_, ok := parseDate(cell, eitherOrder)
	return ok
}
