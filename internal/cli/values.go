package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/table"
)

// This file has the kinds of value that flags take.

// optional is a number flag for which 0 is a value like any other.
type optional struct{ value *float64 }

func (o *optional) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return errors.New("write a number like 0.25, with a decimal point and no unit")
	}
	o.value = &v
	return nil
}

func (o *optional) String() string {
	if o.value == nil {
		return ""
	}
	return fmt.Sprint(*o.value)
}

func (*optional) Type() string { return "number" }

// seconds is a duration flag that also takes a bare number of seconds.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil {
		text = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("write a time like 500ms, 2s or 5m")
	}
	*s = seconds(d)
	return nil
}

func (s *seconds) String() string {
	if *s == 0 {
		return "0"
	}
	return time.Duration(*s).String()
}

func (*seconds) Type() string { return "duration" }

// timeIn is a duration flag whose bare number is in another unit, as the tool that it is from has it.
type timeIn struct {
	value *float64
	unit  time.Duration
}

func (t timeIn) Set(text string) (err error) {
	*t.value, err = strconv.ParseFloat(text, 64)
	if err == nil {
		return nil
	}
	var s seconds
	err = s.Set(text)
	*t.value = float64(s) / float64(t.unit)
	return err
}

func (t timeIn) String() string { return strconv.FormatFloat(*t.value, 'f', -1, 64) }

func (timeIn) Type() string { return "duration" }

// decimalMark is the flag that says how a table writes fractions.
type decimalMark table.Mark

func (d *decimalMark) Set(text string) error {
	*d = map[string]decimalMark{"point": '.', "comma": ','}[strings.ToLower(text)]
	if *d == 0 {
		return errors.New("write point or comma")
	}
	return nil
}

func (d *decimalMark) String() string { return map[decimalMark]string{'.': "point", ',': "comma"}[*d] }

func (*decimalMark) Type() string { return "mark" }

const decimalUsage = "the decimal `mark` of a table with numbers such as 1,234: point or comma"
