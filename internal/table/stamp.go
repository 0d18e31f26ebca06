package table

import (
	"strconv"
	"strings"
	"time"
)

// A stamp is a date and time as written, before its day and month are told apart.
type stamp struct {
	date                 [3]int // all 0 for a time of day alone
	yearFirst, dotted    bool
	hour, minute, second int
	nanosecond           int
	zone                 *time.Location // nil for local time
}

// A cursor reads a cell from left to right.
type cursor string

func (c *cursor) digits() (n, length int) {
	for startsWithDigit(string(*c)) && length < 18 {
		n = 10*n + int((*c)[0]-'0')
		length++
		*c = (*c)[1:]
	}
	return n, length
}

func (c *cursor) take(anyOf string) bool {
	if *c == "" || strings.IndexByte(anyOf, (*c)[0]) < 0 {
		return false
	}
	*c = (*c)[1:]
	return true
}

// IsStamp reports whether a cell is a time of day, with a date or without.
func IsStamp(cell string) bool {
	_, ok := parseStamp(cell)
	return ok
}

// IsDate reports whether a cell is a date alone.
func IsDate(cell string) bool {
	return !strings.Contains(cell, ":") && IsStamp(cell+" 00:00:00") && cell != ""
}

// parseStamp is written out because a log has millions, in a layout not known ahead.
func parseStamp(cell string) (s stamp, ok bool) {
	c := cursor(cell)
	first, length := c.digits()
	s.yearFirst = length == 4
	s.dotted = strings.HasPrefix(string(c), ".")
	if length > 0 && length <= 4 && c.take("-/.") {
		s.date[0] = first
		s.date[1], length = c.digits()
		if length == 0 || !c.take("-/.") {
			return spelledStamp(cell)
		}
		s.date[2], length = c.digits()
		if length == 0 || s.date[1] == 0 || !c.take("T _,") {
			return s, false
		}
		c = cursor(strings.TrimSpace(string(c)))
		first, length = c.digits()
	}
	if isCompactDate(first) && length == len("20060102") && c.take("T _") {
		s.date = [3]int{first / 10000, first / 100 % 100, first % 100}
		s.yearFirst = true
		first, length = c.digits()
	}
	s.hour = first
	if length == 0 || length > 2 || !c.take(":") {
		return spelledStamp(cell)
	}
	s.minute, length = c.digits()
	if length != 2 {
		return s, false
	}
	if c.take(":") {
		s.second, length = c.digits()
		if length != 2 {
			return s, false
		}
		if c.take(".,") {
			for s.nanosecond, length = c.digits(); length < 9; length++ {
				s.nanosecond *= 10
			}
			for ; length > 9; length-- {
				s.nanosecond /= 10
			}
		}
	} else if s.date[1] == 0 {
		return s, false // it may be minutes and seconds
	}
	return s, (c == "" || s.readEnd(strings.ToUpper(strings.TrimSpace(string(c))))) && s.hour < 24 && s.minute < 60 && s.second < 61
}

// isCompactDate reports whether a number could be a date of this century, such as 20270115.
func isCompactDate(n int) bool {
	century := n / 1_000_000
	month := n / 100 % 100
	day := n % 100
	return century == 20 && month >= 1 && month <= 12 && day >= 1 && day <= 31
}

// readEnd takes AM or PM, and the zone.
func (s *stamp) readEnd(end string) bool {
	if strings.HasPrefix(end, "AM") || strings.HasPrefix(end, "PM") {
		s.hour %= 12
		if end[0] == 'P' {
			s.hour += 12
		}
		end = strings.TrimSpace(end[2:])
		if end == "" {
			return true
		}
	}
	if end == "Z" || end == "UTC" || end == "GMT" {
		s.zone = time.UTC
		return true
	}
	offset, _, _ := strings.Cut(strings.ReplaceAll(end, ":", ""), " ")
	if len(offset) == len("+01") {
		offset += "00"
	}
	n, err := strconv.Atoi(offset)
	s.zone = time.FixedZone("", n/100*3600+n%100*60)
	return err == nil && len(offset) == len("+0100") && !startsWithDigit(offset) && max(n, -n) < 2400 && max(n, -n)%100 < 60
}

// spelledStamp reads the layouts that spell the month, or have no separators.
func spelledStamp(cell string) (stamp, bool) {
	const compact = "20060102150405"
	if strings.Count(cell, ":") < 2 && (len(cell) != len(compact) || !strings.HasPrefix(cell, "20")) {
		return stamp{}, false
	}
	for _, layout := range []string{"2-Jan-2006 15:04:05", "2-Jan-06 15:04:05", "2 Jan 2006 15:04:05", "2 January 2006 15:04:05", "Jan 2, 2006 15:04:05", "January 2, 2006 15:04:05", time.ANSIC, time.UnixDate, compact} {
		if t, err := time.Parse(layout, cell); err == nil {
			s := stampOf(t)
			if strings.Contains(cell, " UTC ") { // other names of zones mean several
				s.zone = time.UTC
			}
			return s, true
		}
	}
	return stamp{}, false
}

func stampOf(t time.Time) stamp {
	return stamp{date: [3]int{t.Year(), int(t.Month()), t.Day()}, yearFirst: true, hour: t.Hour(), minute: t.Minute(), second: t.Second(), nanosecond: t.Nanosecond()}
}
