package bill

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// ReadRates adds the prices and carbon intensities of a table with a row for each hour, or any other
// regular step. A row holds from its time for one step.
func (t *Tariff) ReadRates(path string, locale table.Locale) error {
	file, err := table.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	clock, err := clockOf(file, locale)
	if err != nil {
		return err
	}
	columns, err := t.rateColumns(file, locale)
	if err != nil {
		return err
	}
	var times []time.Time
	err = file.EachRecord(func(row table.Row) error {
		sinceEpoch, err := clock.Read(row)
		if err != nil {
			return file.At(row.Line, "%s is not a time like those above it; correct or remove the row", notice.Quote(clock.Cell(row)))
		}
		at := time.Unix(0, int64(sinceEpoch))
		if len(times) > 0 && at.Equal(times[len(times)-1]) && isRepeatedHour(at, locale.Zone) {
			at = at.Add(time.Hour)
		}
		times = append(times, at)
		for _, c := range columns {
			if err := c.read(row, at); err != nil {
				return file.At(row.Line, "%w", err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	step := usualStep(times)
	for _, c := range columns {
		if len(c.rates) == 0 {
			return fmt.Errorf("%s has no number under %s; fill in the column, or remove it", path, notice.Quote(c.title))
		}
		*c.into = c.schedule(step)
	}
	return nil
}

func clockOf(file *table.Reader, locale table.Locale) (*table.Clock, error) {
	date, err := file.Find("date day")
	if err != nil {
		return nil, err
	}
	column, err := file.Find("datetime date_time timestamp start start_time time_start from valid_from time hour datetime_utc time_utc timestamp_utc")
	if err != nil {
		return nil, err
	}
	if column.At < 0 {
		column = date
	}
	cells := file.Column(column.At)
	if len(cells) == 0 {
		return nil, fmt.Errorf("%s has no column of times; title one time, and the others price and carbon_intensity", file.Path)
	}
	dates := file.Column(date.At)
	if column.At == date.At || len(dates) == 0 || !table.IsStamp(dates[0]+" "+cells[0]) {
		date.At = -1
	}
	if strings.Contains(strings.ToUpper(column.Title), "UTC") {
		locale.Zone = time.UTC
	}
	clock, err := file.Clock(date.At, column.At, column.Unit, locale)
	if err != nil {
		return nil, err
	}
	if !clock.Dated {
		return nil, fmt.Errorf("%s: the times under %s lack a date or a time of day; write them like 2026-12-01 09:00", file.Path, notice.Quote(column.Title))
	}
	return clock, nil
}

// isRepeatedHour reports whether the clocks show the same time an hour later.
func isRepeatedHour(at time.Time, zone *time.Location) bool {
	return zone != nil && at.In(zone).Hour() == at.Add(time.Hour).In(zone).Hour()
}

// usualStep is the commonest time between rows. Rows that are further apart than an hour are taken to
// lack those between them, unless there are enough to show a rhythm.
func usualStep(times []time.Time) time.Duration {
	slices.SortFunc(times, time.Time.Compare)
	times = slices.CompactFunc(times, time.Time.Equal)
	usual := time.Hour
	counts := map[time.Duration]int{}
	for i := 1; i < len(times); i++ {
		step := times[i].Sub(times[i-1])
		counts[step]++
		if counts[step] > counts[usual] || counts[step] == counts[usual] && step < usual {
			usual = step
		}
	}
	const rhythm = 3
	if counts[usual] < rhythm {
		return min(usual, time.Hour)
	}
	return usual
}

// A rateColumn is one of a file's rates, while it is read.
type rateColumn struct {
	title    string
	at       int
	mark     table.Mark
	isCarbon bool
	into     *Schedule
	rates    map[int64]float64 // by nanoseconds since 1970
}

var (
	priceTitle  = regexp.MustCompile(`(?i)price|tariff`)
	carbonTitle = regexp.MustCompile(`(?i)intensity|co[2₂]`)
	// These find a rate's unit, as in EUR/MWh, gCO2eq/kWh or price_ct_per_kwh.
	perMWh   = regexp.MustCompile(`(?i)mwh`)
	inCents  = regexp.MustCompile(`(?i)(^|[^\pL])(ct|cents?|c|p|pence|øre|öre|ore|rp)([^\pL]|$)|¢`)
	inKilos  = regexp.MustCompile(`(?i)(^|[^\pL])kg`)
	inPounds = regexp.MustCompile(`(?i)(^|[^\pL])lbs?`)
	inTonnes = regexp.MustCompile(`(?i)(^|[^\pL])(t|tonnes?)(co[2₂]|[^\pL]|$)`)
)

func (t *Tariff) rateColumns(file *table.Reader, locale table.Locale) (columns []*rateColumn, err error) {
	for at, title := range file.Header {
		c := &rateColumn{title: title, at: at, rates: map[int64]float64{}}
		switch {
		case priceTitle.MatchString(title):
			c.into = &t.Prices
		case carbonTitle.MatchString(title):
			c.into = &t.Carbon
			c.isCarbon = true
		default:
			continue
		}
		twin := slices.IndexFunc(columns, func(other *rateColumn) bool { return other.into == c.into })
		if twin >= 0 {
			return nil, fmt.Errorf("%s: %s and %s give the same rate; remove or rename one", file.Path, notice.Quote(columns[twin].title), notice.Quote(title))
		}
		if len(*c.into) > 0 {
			return nil, fmt.Errorf("%s: an earlier file already gives the rate under %s; join the two files", file.Path, notice.Quote(title))
		}
		c.mark, err = file.Mark(at, locale.Decimal)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no column of rates; title one price or carbon_intensity", file.Path)
	}
	return columns, nil
}

// scale converts from the unit that a title or a cell names, to money or grams for a kWh.
func (c *rateColumn) scale(unit string) float64 {
	scale := 1.0
	switch {
	case !c.isCarbon && inCents.MatchString(unit):
		scale = 0.01
	case c.isCarbon && inKilos.MatchString(unit):
		scale = 1e3
	case c.isCarbon && inPounds.MatchString(unit):
		scale = 453.59237
	case c.isCarbon && inTonnes.MatchString(unit):
		scale = 1e6
	}
	if perMWh.MatchString(unit) {
		scale /= 1000
	}
	return scale
}

func (c *rateColumn) read(row table.Row, at time.Time) error {
	cell := row.Cell(c.at)
	if table.Missing(cell) {
		return nil
	}
	number, unit, ok := c.mark.Number(strings.Trim(cell, "$€£¥ \u00a0"))
	if !ok || math.IsInf(number, 0) || c.isCarbon && number < 0 {
		return fmt.Errorf("%s under %s is no rate; write a number like 0.25", notice.Quote(cell), notice.Quote(c.title))
	}
	rate := number * c.scale(c.title+" "+unit)
	before, seen := c.rates[at.UnixNano()]
	if seen && before != rate {
		return fmt.Errorf("an earlier row has the same time, and another value under %s; keep one region's rows, and name the zone of local times with --timezone", notice.Quote(c.title))
	}
	c.rates[at.UnixNano()] = rate
	return nil
}

func (c *rateColumn) schedule(step time.Duration) (s Schedule) {
	for at, rate := range c.rates {
		from := time.Unix(0, at)
		s = append(s, Slot{Span{from, from.Add(step)}, rate})
	}
	slices.SortFunc(s, func(a, b Slot) int { return a.From.Compare(b.From) })
	for i := 1; i < len(s); i++ {
		s[i-1].To = earlier(s[i-1].To, s[i].From)
	}
	return s
}
