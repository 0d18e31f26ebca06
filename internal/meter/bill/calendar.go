package bill

import (
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
)

// A Span is a stretch of the calendar, up to but not including To.
type Span struct{ From, To time.Time }

// Seconds is its length, and 0 if it is empty.
func (s Span) Seconds() float64 { return max(0, s.To.Sub(s.From).Seconds()) }

// Within is the part of s that is inside other.
func (s Span) Within(other Span) Span {
	return Span{From: later(s.From, other.From), To: earlier(s.To, other.To)}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// ParseSpan reads a month, or two ends. An end that is not given is zero, and one that is still
// to come is now.
func ParseSpan(month, from, to string, zone *time.Location, now time.Time) (span Span, err error) {
	if month != "" && from+to != "" {
		return span, errors.New("--month cannot go with --from or --to; give the month or the two ends")
	}
	if month != "" {
		span, err = parseMonth(month, zone)
	} else {
		span, err = parseEnds(from, to, zone)
	}
	if err != nil {
		return span, err
	}
	if !span.From.Before(now) {
		return span, fmt.Errorf("the bill would begin at %s, which is still to come; choose an earlier time", span.From.Format(time.RFC3339))
	}
	span.To = earlier(span.To, now)
	return span, nil
}

func parseMonth(text string, zone *time.Location) (Span, error) {
	first, err := time.Parse("2006-01", text)
	if err != nil || !isBillable(first) {
		return Span{}, fmt.Errorf("--month is %s; write it like 2026-12", notice.Quote(text))
	}
	year, month, _ := first.Date()
	return Span{From: midnight(year, month, 1, zone), To: midnight(year, month+1, 1, zone)}, nil
}

func parseEnds(from, to string, zone *time.Location) (span Span, err error) {
	span.From, err = parseMoment("--from", from, zone)
	if err != nil {
		return span, err
	}
	span.To, err = parseMoment("--to", to, zone)
	if err != nil {
		return span, err
	}
	if to != "" && !span.To.After(span.From) {
		return span, errors.New("--to is not after --from; give the first moment after the bill, such as the next day")
	}
	return span, nil
}

func parseMoment(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err == nil && isBillable(date) {
		return midnight(date.Year(), date.Month(), date.Day(), zone), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"} {
		t, err := time.ParseInLocation(layout, text, zone)
		if err == nil && isBillable(t) {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is %s; write it like 2026-12-01, 2026-12-01T09:30 or 2026-12-01T09:30:00+01:00", flag, notice.Quote(text))
}

func isBillable(t time.Time) bool { return t.Year() >= 1970 && t.Year() <= 2200 }

// midnight is a day's first moment, also where the clocks skip 00:00.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() == 23 {
		return t.Add(time.Hour)
	}
	return t
}

// LongestHourly is the longest bill whose timeline has hours, and not days.
const LongestHourly = 72 * time.Hour

// bucketsOf cuts a span into its days, or a short one into its hours.
func bucketsOf(span Span, zone *time.Location) (buckets []Bucket) {
	hourly := span.To.Sub(span.From) <= LongestHourly
	for from := span.From.In(zone); from.Before(span.To); {
		next := midnight(from.Year(), from.Month(), from.Day()+1, zone)
		if hourly {
			pastTheHour := time.Duration(from.Minute())*time.Minute + from.Sub(from.Truncate(time.Minute))
			next = from.Add(time.Hour - pastTheHour)
		}
		buckets = append(buckets, Bucket{From: from, To: earlier(next, span.To).In(zone)})
		from = next
	}
	return buckets
}
