package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/measure"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

func measureCommand(env Environment) *cobra.Command {
	var m measuring
	var cfg spec.Measure
	var repeat int
	cmd := &cobra.Command{
		Use:   "measure [flags] -- COMMAND [ARG...]",
		Short: "Measure the energy of any command",
		Long: `Measure the energy of any command.

The command keeps its input, output and signals, and wattmark exits as it did. The
summary goes to stderr. It counts the GPUs that CUDA_VISIBLE_DEVICES lets the command
see, or the CPU where there is no GPU. The command's arguments are never stored.

With --requests, the command is a benchmark that logs each request. The window is then
that of its measured requests, and the result has energy per token and latency. A log
of several loads, such as a sweep's, makes a study.`,
		Example: `  wattmark measure -- python generate.py
  wattmark measure --repeat 20 --price 0.30 -- ./short-job`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			cfg.Args = args
			cfg.ResultsDir = m.output
			if cmd.Flags().Changed("repeat") {
				cfg.Repeat = &repeat
			}
			cfg.Measurement, err = m.measurement(env)
			if err != nil {
				return err
			}
			cfg.Measurement.Visible = env.visibility()
			if err = measure.Check(cfg); err == nil {
				err = runner.Find(args[0])
			}
			if err == nil {
				err = measureRuns(cmd.Context(), env, &m, cfg)
			}
			if cannot, ok := errors.AsType[runner.CannotRun](err); ok {
				return exit{cannot.Status, cannot}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the program's name is its own
	flags.IntVar(&repeat, "repeat", 0, "run it `N` times with random gaps, and give the mean; for short commands")
	flags.StringVar(&cfg.Name, "name", "", "what to call it in the result (default: the program's `name`)")
	flags.StringVar(&cfg.Requests, "requests", "", "the `file` in which the command logs its requests; in quotes, * stands for any name. "+requestLogsUsage)
	flags.StringArrayVar(&cfg.RequestColumns, "request-column", nil, requestColumnUsage())
	m.sensing.register(flags)
	m.register(flags, defaultBaseline)
	return cmd
}

func measureRuns(ctx context.Context, env Environment, m *measuring, cfg spec.Measure) error {
	streams := runner.Streams{Out: env.Stdout, Err: env.Stderr}
	progress := env.Stderr
	if m.json {
		streams.Out = env.Stderr
	}
	if m.quiet {
		progress = io.Discard
	}
	status := exitInterrupted
	give := func(run func(io.Reader) error) error { return run(env.Stdin) }
	if cfg.Repeat != nil && *cfg.Repeat > 1 {
		input, err := runner.NewInput(env.Stdin)
		if err != nil {
			return err
		}
		defer input.Close()
		give = input.Give
	}
	var unread error
	options := measure.Options{
		Unread:  func(err error) { unread = err },
		Version: version(),
		Execute: func() (e runner.Exit, err error) {
			err = give(func(in io.Reader) error {
				streams.In = in
				e, err = runner.Attend(cfg.Args, streams)
				return err
			})
			status = e.Status
			return e, err
		},
		Started: func(dir string, baseline time.Duration) {
			fmt.Fprintln(progress, "Recording to", report.Printable(dir))
			if baseline > 0 {
				fmt.Fprintln(progress, "Measuring idle power for", baseline)
			}
		},
		Advise: func(advice string) { fmt.Fprintln(progress, report.Printable(advice)) },
		AwaitingDisk: func(patience time.Duration) {
			fmt.Fprintf(env.Stderr, "The result cannot be written; make room within %s\n", patience.Round(time.Second))
		},
	}
	var made outcome
	var err error
	if cfg.Repeat == nil {
		var res *result.Result
		res, err = measure.Run(ctx, cfg, options)
		if res == nil {
			return noResult(ctx, err)
		}
		made.run = res
		if err == nil {
			made.study, err = study.OfBenchmarks(res)
		}
	} else {
		var s *aggregate.Study
		s, err = study.Repeat(ctx, cfg, options, func(cycle int, r *result.Result) {
			fmt.Fprintf(progress, "Run %d of %d: %s\n", cycle, *cfg.Repeat, report.Brief(r))
		})
		if s == nil {
			return noResult(ctx, err)
		}
		made.study = s
	}
	fmt.Fprintln(progress)
	err = errors.Join(err, unread, m.show(env, env.Stderr, made.document(), made.summary))
	switch {
	case err != nil, made.status() == journal.Failed:
		status = cmp.Or(status, exitFailed)
	case made.status() == journal.Interrupted:
		status = cmp.Or(status, exitInterrupted)
	}
	return exit{status, err}
}

// An outcome is a lone run, or the study that stands for one or several.
type outcome struct {
	run   *result.Result
	study *aggregate.Study
}

func (o outcome) document() any {
	if o.study != nil {
		return o.study
	}
	return o.run
}

func (o outcome) summary(w io.Writer, style report.Style) error {
	if o.study != nil {
		return report.Study(w, o.study, style)
	}
	return report.Summary(w, o.run, style)
}

func (o outcome) status() journal.Status {
	if o.study != nil {
		return o.study.Status
	}
	return o.run.Status
}
