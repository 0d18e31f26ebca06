package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// A timeUnit is the flag that gives the unit of a trace's bare times.
type timeUnit string

func (u *timeUnit) register(flags *pflag.FlagSet) {
	flags.Var(u, string(runsetting.TimeUnit), "the `unit` of the trace's times where their titles name none: s or ms")
}

func (u *timeUnit) Set(text string) error {
	if text != "s" && text != "ms" {
		return errors.New("give s or ms")
	}
	*u = timeUnit(text)
	return nil
}

func (u *timeUnit) String() string { return string(*u) }

func (*timeUnit) Type() string { return "unit" }
