package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
	"github.com/wattmark/wattmark/internal/view/report"
)

// profiling is the flags that the commands on energy profiles share.
type profiling struct {
	sensing
	file        string
	json, quiet bool
}

const sensorFlags = "sensor server-metrics-urls gpus cpu-watts"

func (p *profiling) registerFile(flags *pflag.FlagSet) {
	flags.StringVar(&p.file, "profiles", estimate.DefaultFile, "the `file` of profiles")
	flags.BoolVar(&p.json, "json", false, "print one JSON document on stdout, and all else on stderr")
}

func (p *profiling) registerMeasuring(flags *pflag.FlagSet) {
	p.register(flags)
	p.registerFile(flags)
	flags.BoolVarP(&p.quiet, "quiet", "q", false, "show no progress")
}

// choice follows CUDA_VISIBLE_DEVICES in all these commands, so that they agree on the setup.
func (p *profiling) choice(env Environment) (meter.Choice, error) {
	m, err := p.resolve(env)
	if err != nil {
		return meter.Choice{}, err
	}
	m.Visible = env.visibility()
	return meter.Choice{Measurement: m, Catalog: fullcatalog.All()}, m.Check()
}

func (p *profiling) progress(env Environment) func(string) {
	return func(line string) {
		if !p.quiet {
			fmt.Fprintln(env.Stderr, report.Printable(line))
		}
	}
}

func (p *profiling) show(env Environment, document any, summary func(io.Writer, report.Style) error) error {
	if p.json {
		return failed(store.EncodeJSON(env.Stdout, document))
	}
	return failed(summary(env.Stdout, env.style(env.Stdout, false)))
}

// stopped is the error to end with when a measurement did not finish.
func stopped(cmd *cobra.Command, err error) error {
	if cmd.Context().Err() != nil {
		return exit{exitInterrupted, errors.New("interrupted; nothing was recorded")}
	}
	return noResult(cmd.Context(), err)
}

// refuseFlags refuses the first of some flags that was given.
func refuseFlags(flags *pflag.FlagSet, names, with string) error {
	for name := range strings.FieldsSeq(names) {
		if flags.Changed(name) {
			return fmt.Errorf("--%s does nothing %s; drop it", name, with)
		}
	}
	return nil
}
