package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/view/report"
)

// estimating is the flags of estimate.
type estimating struct {
	profiling
	size    estimate.Size
	use     estimate.Use
	trace   string
	speed   float64
	decimal decimalMark
	unit    timeUnit
	rates   rates
}

func estimateCommand(env Environment) *cobra.Command {
	var e estimating
	cmd := &cobra.Command{
		Use:   "estimate NAME (MAGNITUDE | --input-tokens N --output-tokens M | --trace FILE) [flags]",
		Short: "Predict a task's energy from a recorded profile",
		Long: `Predict a task's energy above idle from a recorded profile, with a 95 % prediction interval.

A trace with start and end times is priced as it ran. From arrivals alone, the run is predicted
too. One with no times is the sum of its tasks.

On a profile of tokens, a magnitude is input plus output. It needs no GPU; but where the
devices can be read and are not those of the profile, it refuses.`,
		Example: `  wattmark estimate chat --input-tokens 500 --output-tokens 200
  wattmark estimate resize 1200 --json
  wattmark estimate chat --trace yesterday.csv --price 0.30`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := e.check(cmd, args); err != nil {
				return err
			}
			rates, err := e.rates.resolve(env, journal.Rates{})
			if err != nil {
				return err
			}
			estimator, err := e.estimator(cmd, env, args[0])
			if err != nil {
				return err
			}
			answer, err := e.answer(cmd.Context(), estimator)
			if cmd.Context().Err() != nil {
				return exit{status: exitInterrupted}
			}
			if err != nil {
				return err
			}
			if rates != (journal.Rates{}) {
				answer.Footprint = new(tally.Footprint(answer.Energy(), rates))
			}
			return e.show(env, answer, func(w io.Writer, style report.Style) error {
				return report.Estimate(w, answer, cmp.Or(e.trace, e.size.String()), style)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&e.size.Input, "input-tokens", 0, "the tokens of the request's prompt")
	flags.IntVar(&e.size.Output, "output-tokens", 0, "the tokens of its reply")
	flags.StringVar(&e.trace, "trace", "", "a `file` with each task's input_tokens and output_tokens, or magnitude; and any start_s and end_s")
	flags.Float64Var(&e.speed, "speed", 0, "predict the run from the trace's arrivals alone, at this `multiple` of their speed")
	flags.Var(&e.decimal, "decimal", decimalUsage)
	e.unit.register(flags)
	flags.IntVar(&e.use.Concurrency, "concurrency", 0, "requests in flight in use; a trace is then added up whatever its times")
	flags.BoolVar(&e.use.AnySetup, "any-setup", false, "answer even if this setup is not the profile's")
	e.register(flags)
	e.registerFile(flags)
	e.rates.register(flags)
	return cmd
}

func (e *estimating) check(cmd *cobra.Command, args []string) (err error) {
	flags := cmd.Flags()
	input := flags.Changed("input-tokens")
	output := flags.Changed("output-tokens")
	magnitude := len(args) == 2
	traced := e.trace != ""
	switch {
	case len(args) == 0 || len(args) > 2 || (input || output) == (magnitude || traced) || magnitude && traced:
		return errors.New("estimate takes a profile's name and one size; give NAME MAGNITUDE, NAME --input-tokens N --output-tokens M, or NAME --trace FILE")
	case input != output:
		return errors.New("--input-tokens and --output-tokens go together; give both, or their sum as the magnitude")
	case flags.Changed("concurrency") && e.use.Concurrency < 1:
		return errors.New("--concurrency is under 1; give the requests in flight at once")
	case traced && flags.Changed("speed"):
		if err := refuseFlags(flags, "concurrency", "with --speed"); err != nil {
			return err
		}
		return checkSpeed(e.speed)
	case traced:
		return nil
	case magnitude:
		e.size.Magnitude, err = strconv.ParseFloat(args[1], 64)
		if err != nil {
			return fmt.Errorf("%s is not a magnitude; write a number like 1200 or 1.5, with no separator or unit, or give --input-tokens and --output-tokens", notice.Quote(args[1]))
		}
	}
	if err := e.size.Check(); err != nil {
		return err
	}
	return refuseFlags(flags, "decimal speed trace-time-unit", "without --trace")
}

func (e *estimating) answer(ctx context.Context, estimator *estimate.Estimator) (*loads.Answer, error) {
	if e.trace == "" {
		return loads.Task(estimator, e.size, e.use.Concurrency)
	}
	trace, err := source.OpenTrace(e.trace, table.Mark(e.decimal))
	if err != nil {
		return nil, err
	}
	defer trace.Close()
	trace.TimeUnit = string(e.unit)
	return loads.Trace(ctx, estimator, trace, loads.Asking{Sum: e.use.Concurrency != 0, Speed: e.speed, AnySetup: e.use.AnySetup})
}

func (e *estimating) estimator(cmd *cobra.Command, env Environment, name string) (*estimate.Estimator, error) {
	choice, err := e.choice(env)
	if err != nil {
		return nil, err
	}
	book, err := estimate.Load(e.file)
	if err != nil {
		return nil, err
	}
	estimator, err := book.Estimator(name)
	if err != nil {
		return nil, err
	}
	if len(estimator.Setup().Devices) == 0 && len(choice.Sensors)+len(choice.GPUs)+len(choice.MetricsURLs) > 0 && !slices.Equal(choice.Sensors, []string{"none"}) {
		fmt.Fprintln(env.Stderr, "The profile does not say what hardware it is of, so the devices that were named are not compared with it.")
	}
	e.use.Devices, err = record.DevicesHere(cmd.Context(), choice, estimator.Setup())
	if err != nil && (!e.use.AnySetup || choice.Check() != nil) {
		return nil, err
	}
	use := e.use
	if e.trace == "" && loads.PredictsTask(estimator.Profile(), e.size, use.Concurrency) {
		use.Concurrency = 0
	}
	estimator, err = estimator.For(use)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; record it here, name its devices with --gpus or --server-metrics-urls, or give --any-setup", e.file, err)
	}
	return estimator, nil
}
