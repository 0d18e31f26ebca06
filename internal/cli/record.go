package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/job/record/command"
	"github.com/wattmark/wattmark/internal/job/record/served"
	"github.com/wattmark/wattmark/internal/job/record/stored"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/view/report"
)

// recording is the flags of record.
type recording struct {
	profiling
	cmd                  *cobra.Command
	target               record.Target
	batches, repetitions int
	baseline             seconds
	server               protocol.Target
	spread               served.Spread
	maxConcurrency       int
	headers, extra       []string
	from                 string
	decimal              decimalMark
}

const serverFlags = "endpoint-type header extra-inputs input-file repeat-prompts max-input-tokens max-output-tokens max-concurrency"

func recordCommand(env Environment) *cobra.Command {
	var r recording
	r.cmd = &cobra.Command{
		Use:   "record NAME (-- COMMAND [ARG...] | -u URL -m MODEL | --from PATH) [flags]",
		Short: "Record what a task costs at several sizes, for estimate",
		Long: `Record what a task costs above idle at several sizes. Recordings under one name add up.

A command's last line of output is its magnitude, and 0 skips that run. A server is warmed,
sent one request at a time over a spread of lengths, and then loaded with 1, 4, 16 and more at
once, until it gains little by that; if it needs a key, put that in WATTMARK_API_KEY. --from
takes a result folder at any load, or a CSV of input_tokens,output_tokens,energy_j or of
magnitude,energy_j.`,
		Example: `  wattmark record chat -u localhost:11434 -m llama3.2
  wattmark record resize --batches 5 -- python resize.py
  wattmark record served --from results/my-run`,
		RunE: func(_ *cobra.Command, args []string) error { return r.run(env, args) },
	}
	flags := r.cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&r.batches, "batches", record.DefaultRuns/2, "batches of runs; for a server, each has lengths of its own")
	flags.IntVar(&r.repetitions, "repetitions", 2, "runs in a batch")
	flags.BoolVar(&r.target.Reset, "reset", false, "replace the profile's rows, in place of adding to them")
	flags.Var(&r.baseline, "baseline", "measure idle power first for this long (default: use that of wattmark idle, or else 3s)")
	flags.StringVarP(&r.server.URL, "url", "u", "", "the `address` of a server to record")
	flags.StringVarP(&r.server.Model, "model", "m", "", "the model's `name`: on the server, among a result's, or to note in the profile")
	flags.StringVar(&r.server.Type, "endpoint-type", "", "the server's API: any `type` of profile's that generates text (default ollama for Ollama, else chat)")
	flags.StringArrayVarP(&r.headers, "header", "H", nil, "a `'Name: value'` header for every request; repeatable")
	flags.StringArrayVar(&r.extra, "extra-inputs", nil, "a `name:value` field, or a JSON object, for every request; repeatable")
	flags.StringVar(&r.spread.File, "input-file", "", "a `file` of prompts to send, in place of made-up ones")
	flags.BoolVar(&r.spread.Verbatim, "repeat-prompts", false, "send the file's prompts exactly as they are, even if a cache may answer them")
	flags.IntVar(&r.spread.MaxInput, "max-input-tokens", served.DefaultMaxInput, "the longest made-up prompt")
	flags.IntVar(&r.spread.MaxOutput, "max-output-tokens", served.DefaultMaxOutput, "the longest reply to ask for")
	flags.IntVar(&r.maxConcurrency, "max-concurrency", served.DefaultMaxConcurrency, "the most requests to have in flight in the sweep of loads; 0 for no sweep")
	flags.StringVar(&r.from, "from", "", "a result folder or a CSV file, whose joules are taken as given, at this `path`")
	flags.Var(&r.decimal, "decimal", decimalUsage)
	r.registerMeasuring(flags)
	return r.cmd
}

func (r *recording) run(env Environment, args []string) error {
	flags := r.cmd.Flags()
	names := args
	var commandLine []string
	dash := r.cmd.ArgsLenAtDash()
	if dash >= 0 {
		names = args[:dash]
		commandLine = args[dash:]
	}
	sources := 0
	for _, given := range []bool{len(commandLine) > 0, r.server.URL != "", r.from != ""} {
		if given {
			sources++
		}
	}
	switch {
	case len(names) != 1:
		return errors.New("record takes one name for the profile, and any command after --; write it like wattmark record NAME -- COMMAND")
	case sources != 1:
		return errors.New("record takes its rows from one source; give -- COMMAND, -u URL -m MODEL or --from PATH")
	case flags.Changed("baseline") && r.baseline <= 0:
		return errors.New("--baseline must be above 0, as a profile leaves idle power out; drop it to use that of wattmark idle")
	}
	r.target.File = r.file
	r.target.Name = names[0]
	if err := estimate.CheckName(r.target.Name); err != nil {
		return err
	}
	if err := record.CheckBatches(r.batches, r.repetitions); err != nil {
		return err
	}
	var o *record.Outcome
	var err error
	switch {
	case r.from != "":
		o, err = r.fromPath()
	case r.server.URL != "":
		o, err = r.fromServer(env)
	default:
		o, err = r.fromCommand(env, commandLine)
	}
	if cannot, ok := errors.AsType[runner.CannotRun](err); ok {
		return cannot
	}
	if unsaved, ok := errors.AsType[*record.Unsaved](err); ok {
		fmt.Fprintln(env.Stderr, "Save these lines in a file, and record --from takes them:")
		unsaved.WriteTable(env.Stderr)
		return exit{exitFailed, err}
	}
	if o == nil {
		return stopped(r.cmd, err)
	}
	shown := r.show(env, o, func(w io.Writer, style report.Style) error {
		return report.Profile(w, report.Recorded(r.target.Name, o.File, o.Added, o.Skipped, o.IdleW), o.Profile, o.Warnings, style)
	})
	if err != nil { // only an interrupt leaves both
		return exit{status: exitInterrupted}
	}
	return shown
}

func (r *recording) fromPath() (*record.Outcome, error) {
	if err := refuseFlags(r.cmd.Flags(), "batches repetitions baseline "+serverFlags+" "+sensorFlags, "with --from"); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	return stored.Add(r.cmd.Context(), r.target, stored.Source{Path: store.Locate(r.from), Model: r.server.Model, Decimal: table.Mark(r.decimal)})
}

func (r *recording) fromCommand(env Environment, args []string) (*record.Outcome, error) {
	if err := refuseFlags(r.cmd.Flags(), "decimal "+serverFlags, "for a command"); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if err := runner.Find(args[0]); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	streams := runner.Streams{Out: env.Stdout, Err: env.Stderr}
	if r.json {
		streams.Out = env.Stderr
	}
	input, err := runner.NewInput(env.Stdin)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	defer input.Close()
	return r.measure(env, "", record.Plan{Task: func(ctx context.Context, run int) (size estimate.Size, err error) {
		err = input.Give(func(in io.Reader) error {
			streams.In = in
			size, err = command.Task(args, streams)(ctx, run)
			return err
		})
		return size, err
	}}, nil)
}

func (r *recording) fromServer(env Environment) (*record.Outcome, error) {
	requests, err := r.requests(env)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	defer requests.Close()
	o, err := r.measure(env, meter.RemoteHost(r.cmd.Context(), r.server.URL), requests.Plan(), requests)
	if o != nil {
		o.Warnings.Merge(requests.Warnings()...)
	}
	return o, err
}

func (r *recording) requests(env Environment) (_ *served.Requests, err error) {
	const mostConcurrency = 4096
	flags := r.cmd.Flags()
	s := &r.server
	if s.Model == "" {
		return nil, errors.New("-u needs the model's name on that server; give it with -m")
	}
	if err := refuseFlags(flags, "decimal", "for a server"); err != nil {
		return nil, err
	}
	if r.maxConcurrency < 0 || r.maxConcurrency > mostConcurrency {
		return nil, fmt.Errorf("--max-concurrency is out of range; give from 1 to %d, or 0 for no sweep of loads", mostConcurrency)
	}
	if r.spread.File != "" {
		err = refuseFlags(flags, "max-input-tokens", "with --input-file, whose prompts are sent whole")
	} else {
		err = refuseFlags(flags, "repeat-prompts", "without --input-file")
	}
	if err != nil {
		return nil, err
	}
	s.Type = strings.ToLower(s.Type)
	s.Names = flagNames(flags)
	s.URL, err = httpurl.Complete("--url", s.URL, "")
	if err != nil {
		return nil, err
	}
	s.Header, err = spec.ParseHeaders("--header", r.headers)
	if err != nil {
		return nil, err
	}
	if err := spec.Authorize(s.Header, env.Getenv("WATTMARK_API_KEY")); err != nil {
		return nil, err
	}
	s.Extra, err = spec.ParseExtraInputs("--extra-inputs", r.extra)
	if err != nil {
		return nil, err
	}
	r.spread.Runs = r.batches * r.repetitions
	r.spread.Repetitions = r.repetitions
	// A fixed seed would let a second recording hit the server's cache of the first.
	r.spread.Seed = rand.Int64N(1 << 31)
	return served.New(*s, r.spread)
}

// measure follows the plan, and then sweeps the loads of the server, if there is one.
func (r *recording) measure(env Environment, remoteHost string, plan record.Plan, server *served.Requests) (*record.Outcome, error) {
	choice, err := r.choice(env)
	choice.RemoteHost = remoteHost
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	live, err := meter.Open(r.cmd.Context(), choice)
	if err != nil {
		return nil, err
	}
	defer live.Stop()
	plan.Target = r.target
	plan.Runs = r.batches * r.repetitions
	plan.Model = r.server.Model
	plan.Baseline = time.Duration(r.baseline)
	plan.Progress = r.progress(env)
	o, err := record.Run(r.cmd.Context(), live, plan)
	if err == nil && server != nil && r.maxConcurrency > 0 {
		err = server.Sweep(r.cmd.Context(), live, served.Sweep{Target: r.target, MaxConcurrency: r.maxConcurrency, Progress: plan.Progress}, o)
	}
	if o != nil {
		plan.Progress("")
	}
	return o, err
}
