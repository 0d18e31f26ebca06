package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter"
)

// MaxLogDevices is the most devices that one log may hold.
const MaxLogDevices = 1024

// Import is the settings for making a result of recorded logs.
type Import struct {
	Format   string `json:"format"`
	Command  string `json:"command"`
	Power    string `json:"power"`
	Requests string `json:"requests,omitempty"`
	// From and To are seconds from the first reading.
	From *float64 `json:"from,omitempty"`
	To   *float64 `json:"to,omitempty"`

	// The rest settles what a file leaves open.
	Columns        []string `json:"columns,omitempty"` // each COLUMN=MEANING
	RequestColumns []string `json:"request_columns,omitempty"`
	ClockOffset    *float64 `json:"clock_offset,omitempty"` // seconds, added to the requests' times
	Devices        int      `json:"device_count,omitempty"`
	Kind           string   `json:"kind,omitempty"`
	Decimal        string   `json:"decimal,omitempty"`
	DateOrder      string   `json:"date_order,omitempty"`
	Timezone       string   `json:"timezone,omitempty"`

	Measurement meter.Measurement `json:"measurement"`
	ResultsDir  string            `json:"results_dir"`
}

// Check returns the first reason that it cannot run, naming the flag.
func (i Import) Check() error {
	const tenYears, longestOffset = 3.2e8, 4e9
	switch {
	case i.Power == "":
		return errors.New("no log is named; give it with --power FILE")
	case i.ResultsDir == "":
		return errNoResultsDir
	case i.Requests == "" && (len(i.RequestColumns) > 0 || i.ClockOffset != nil):
		return errNoRequestLog
	case i.To != nil && *i.To <= *cmp.Or(i.From, new(0.0)):
		return errors.New("--to is not after --from; both are seconds from the first reading")
	}
	err := check(
		bound{"--from", *cmp.Or(i.From, new(0.0)), 0, tenYears},
		bound{"--to", *cmp.Or(i.To, new(0.0)), 0, tenYears},
		bound{"--clock-offset", *cmp.Or(i.ClockOffset, new(0.0)), -longestOffset, longestOffset},
		bound{"--device-count", float64(i.Devices), 0, MaxLogDevices})
	if err != nil {
		return err
	}
	for _, c := range []struct {
		flag, value string
		allowed     []string
	}{
		{"--kind", i.Kind, []string{"gpu", "cpu", "dram", "wall"}},
		{"--decimal", i.Decimal, []string{"point", "comma"}},
		{"--date-order", i.DateOrder, []string{"dmy", "mdy"}},
	} {
		if c.value != "" && !slices.Contains(c.allowed, c.value) {
			return fmt.Errorf("%s is %q; give one of %v", c.flag, c.value, c.allowed)
		}
	}
	return i.Measurement.Check()
}

// Redacted is the settings as config.json holds them.
func (i Import) Redacted() Import {
	i.Format = format
	i.Command = "import"
	return i
}
