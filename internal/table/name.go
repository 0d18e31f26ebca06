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

// Unit gives the quantity that text is a unit of, and its size in seconds, watts or
// joules. It takes m for milli in any letter case; see MayBeMega.
func Unit(text string) (q Quantity, size float64) {
	switch strings.NewReplacer("µ", "u", "μ", "u").Replace(strings.ToLower(text)) {
	case "s", "sec", "secs", "second", "seconds":
		return Time, 1
	case "ms", "msec", "millis", "milliseconds":
		return Time, 1e-3
	case "us", "usec", "microseconds":
		return Time, 1e-6
	case "ns", "nanoseconds":
		return Time, 1e-9
	case "min", "minutes":
		return Time, 60
	case "h", "hours":
		return Time, 3600
	case "d", "days":
		return Time, secondsPerDay
	case "w", "watt", "watts":
		return Power, 1
	case "kw", "kilowatts":
		return Power, 1e3
	case "mw", "milliwatts":
		return Power, 1e-3
	case "uw", "microwatts":
		return Power, 1e-6
	case "j", "joule", "joules", "ws":
		return Energy, 1
	case "kj", "kilojoules":
		return Energy, 1e3
	case "mj", "millijoules":
		return Energy, 1e-3
	case "uj", "microjoules":
		return Energy, 1e-6
	case "wh":
		return Energy, 3600
	case "kwh":
		return Energy, 3.6e6
	case "mwh":
		return Energy, 3.6
	}
	return 0, 0
}

// MayBeMega reports whether a unit's capital M leaves its size in doubt.
func MayBeMega(unit string) bool {
	q, _ := Unit(unit)
	return q > Time && len(unit) <= len("MWh") && unit[0] == 'M'
}

func isUnit(text string) bool {
	q, _ := Unit(text)
	return q != 0 && len(text) <= len("kWh") || slices.Contains(strings.Fields("% V A VA Hz C °C MHz MiB"), text)
}

var (
	bracketed = regexp.MustCompile(`^(.*?)\s*[\[(]\s*([^\])]*?)\s*[\])]$`)
	suffixed  = regexp.MustCompile(`^(?:(.*?)(?: in)?[\s_/.-]+)?([\pL]+)$`)
	hump      = regexp.MustCompile(`(\p{Ll}{2})(\p{Lu})`)
	gaps      = regexp.MustCompile(`[\s_-]+`)
)

// Name splits a column's title into its words, in lower case and joined by _, and
// its unit as written. "Active Power (kW)" gives active_power and kW.
func Name(title string) (name, unit string) {
	name = strings.TrimSpace(strings.TrimLeft(title, "#"))
	if m := bracketed.FindStringSubmatch(name); m != nil {
		name, unit = m[1], m[2]
	} else if m := suffixed.FindStringSubmatch(hump.ReplaceAllString(name, "$1 $2")); m != nil {
		if q, _ := Unit(m[2]); q != 0 {
			name, unit = m[1], m[2]
		}
	}
	return gaps.ReplaceAllString(strings.ToLower(hump.ReplaceAllString(name, "$1 $2")), "_"), unit
}
