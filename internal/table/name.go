package table

import (
	"regexp"
	"slices"
	"strings"
)

// Quantity is what a unit measures.
type Quantity int

// The quantities, after none.
const (
	Time Quantity = iota + 1
	Power
	Energy
)

// units has the spellings of each unit in lower case, and its size in seconds, watts or joules.
var units = []struct {
	quantity  Quantity
	size      float64
	spellings []string
}{
	{Power, 1, []string{"w", "watt", "watts"}},
	{Power, 1e3, []string{"kw", "kilowatts"}},
	{Power, 1e-3, []string{"mw", "milliwatts"}},
	{Power, 1e-6, []string{"uw", "µw", "μw", "microwatts"}}, // the micro sign, and the Greek letter
	{Time, 1, []string{"s", "sec", "secs", "second", "seconds"}},
	{Time, 1e-3, []string{"ms", "msec", "millis", "milliseconds"}},
	{Time, 1e-6, []string{"us", "µs", "μs", "usec", "µsec", "μsec", "microseconds"}},
	{Time, 1e-9, []string{"ns", "nanoseconds"}},
	{Time, 60, []string{"min", "minutes"}},
	{Time, 3600, []string{"h", "hours"}},
	{Time, 24 * 3600, []string{"d", "days"}},
	{Energy, 1, []string{"j", "joule", "joules", "ws"}},
	{Energy, 1e3, []string{"kj", "kilojoules"}},
	{Energy, 1e6, []string{"megajoules"}},
	{Energy, 1e-3, []string{"mj", "millijoules"}},
	{Energy, 1e-6, []string{"uj", "µj", "μj", "microjoules"}},
	{Energy, 3600, []string{"wh"}},
	{Energy, 3.6e6, []string{"kwh"}},
	{Energy, 3.6, []string{"mwh"}},
}

// Unit gives the quantity that text is a unit of, and its size in seconds, watts or
// joules. It takes m for milli in any letter case; see MayBeMega.
func Unit(text string) (q Quantity, size float64) {
	text = strings.ToLower(text)
	for _, unit := range units {
		if slices.Contains(unit.spellings, text) {
			return unit.quantity, unit.size
		}
	}
	return 0, 0
}

// MayBeMega reports whether a unit's capital M leaves its size in doubt.
func MayBeMega(unit string) bool {
	q, _ := Unit(unit)
	return q > Time && len(unit) <= len("MWh") && unit[0] == 'M'
}

func isQuantity(unit string) bool {
	q, _ := Unit(unit)
	return q != 0
}

// isUnit reports whether text is a symbol that a row of units could hold.
func isUnit(text string) bool {
	return len(text) <= len("kWh") && isQuantity(text) || slices.Contains([]string{"%", "V", "A", "VA", "Hz", "C", "°C", "MHz", "MiB"}, text)
}

var (
	bracketed = regexp.MustCompile(`^(.*?)\s*[\[(（]\s*([^\])）]*?)\s*[\])）]$`) // Chinese and Japanese keyboards type the wide ones
	suffixed  = regexp.MustCompile(`^(?:(.*?)(?: in)?[\s_/.-]+)?([\pL]+)$`)
	hump      = regexp.MustCompile(`(\p{Ll}{2})(\p{Lu})`)
	gaps      = regexp.MustCompile(`[\s_-]+`)
)

// Name splits a column's title into its words, in lower case and joined by _, and
// its unit as written. "Active Power (kW)" gives active_power and kW.
func Name(title string) (name, unit string) {
	name = strings.TrimSpace(strings.TrimLeft(title, "#"))
	inBrackets := bracketed.FindStringSubmatch(name)
	atEnd := suffixed.FindStringSubmatch(hump.ReplaceAllString(name, "$1 $2"))
	switch {
	case inBrackets != nil:
		name, unit = inBrackets[1], inBrackets[2]
	case atEnd != nil && isQuantity(atEnd[2]):
		name, unit = atEnd[1], atEnd[2]
	}
	return gaps.ReplaceAllString(strings.ToLower(hump.ReplaceAllString(name, "$1 $2")), "_"), unit
}
