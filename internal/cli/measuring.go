package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/view/report"
)

const defaultBaseline = spec.ShortBaseline

// measuring is the flags that every measuring command has, and how each ends.
type measuring struct {
	sensing
	rates
	flags                *pflag.FlagSet
	json, quiet, verbose bool
	output               string
	baseline             seconds
	// These are a folder's that is run again. The flags go over its rates and its CPUs' rating.
	originalRun    *experiment.Original
	storedRates    journal.Rates
	storedCPUWatts float64
}

// register adds all but the sensors' flags, which an import has no use for.
func (m *measuring) register(flags *pflag.FlagSet, baseline time.Duration) {
	m.flags = flags
	m.baseline = seconds(baseline)
	section(flags, "Sensors", func(flags *pflag.FlagSet) {
		flags.Var(&m.baseline, "baseline", "how long to measure idle power first; 0 skips it")
	})
	m.rates.register(flags)
	section(flags, "Output", func(flags *pflag.FlagSet) {
		flags.StringVarP(&m.output, "output", "o", "results", "the `folder` in which each run makes its own")
		flags.BoolVar(&m.json, "json", false, "print result.json on stdout, and all else on stderr")
		flags.BoolVarP(&m.quiet, "quiet", "q", false, "show no progress")
		flags.BoolVarP(&m.verbose, "verbose", "v", false, verboseUsage)
	})
}

const verboseUsage = "list each device, and each GPU's power, memory and utilization"

func (m *measuring) measurement(env Environment) (meter.Measurement, error) {
	settings, err := m.sensing.resolve(env)
	if err != nil {
		return settings, err
	}
	settings.CPUWatts = cmp.Or(settings.CPUWatts, m.storedCPUWatts)
	settings.BaselineSeconds = time.Duration(m.baseline).Seconds()
	settings.Rates, err = m.rates.resolve(env, m.storedRates)
	return settings, err
}

// noResult is the error to end with when a run has no result.
func noResult(ctx context.Context, err error) error {
	_, bad := errors.AsType[notice.BadInput](err)
	switch {
	case !bad:
		return exit{exitFailed, err}
	case ctx.Err() != nil: // the interrupt is why it could not start
		return exit{status: exitInterrupted}
	}
	return err
}

// conclude shows a run's result, if it has one, and picks the exit status.
func (m *measuring) conclude(ctx context.Context, env Environment, res *result.Result, err error) error {
	if res == nil {
		return noResult(ctx, err)
	}
	shown := m.show(env, env.Stdout, res, func(out io.Writer, style report.Style) error {
		if res.Status == journal.Failed && res.Requests.OK == 0 {
			return report.Failure(env.Stderr, res) // the error follows, and there is no more to say
		}
		return report.Summary(out, res, style)
	})
	switch {
	case err != nil:
		return exit{exitFailed, err}
	case shown != nil:
		return exit{exitFailed, shown}
	case res.Status == journal.Failed:
		return exit{exitFailed, errors.New(res.Error)}
	case res.Status == journal.Interrupted:
		return exit{status: exitInterrupted}
	}
	return nil
}

// show prints the document if --json asks for it, and the summary, which goes to out
// unless the document has taken stdout.
func (m *measuring) show(env Environment, out io.Writer, document any, summary func(io.Writer, report.Style) error) error {
	if m.json {
		err := store.EncodeJSON(env.Stdout, document)
		if err != nil || m.quiet {
			return err
		}
		out = env.Stderr
	}
	return summary(out, env.style(out, m.verbose))
}

// perform runs the experiment, and shows how it goes.
func (m *measuring) perform(ctx context.Context, env Environment, cfg spec.Experiment) (*result.Result, error) {
	options := experiment.Options{Version: version(), Host: env.host(m.quiet), Original: m.originalRun}
	view := &progressView{out: env.Stderr}
	if !m.quiet {
		view.width = env.terminalWidth(env.Stderr)
		options.Progress = view.show
	}
	res, err := experiment.Run(ctx, cfg, options)
	view.clear()
	if !m.quiet && res != nil && (res.Status != journal.Failed || res.Requests.OK > 0) {
		fmt.Fprintln(env.Stderr)
	}
	if err != nil {
		return res, cfg.Explain(err)
	}
	return res, scoreLoneRun(ctx, env, cfg, res)
}
