package cli

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/view/report"
)

// sizing is the flags of capacity.
type sizing struct {
	profiling
	trace            string
	decimal          decimalMark
	unit             timeUnit
	rate, ttft, tpot optional
	size             estimate.Size
	speed            float64
	question         capacity.Question
	rates            rates
}

func capacityCommand(env Environment) *cobra.Command {
	var s sizing
	cmd := &cobra.Command{
		Use:   "capacity NAME... (--trace FILE | --request-rate R --input-tokens N --output-tokens M) [flags]",
		Short: "Find the replicas that traffic needs, and what a day costs",
		Long: `Find the least replicas of a profile's server that keep an SLO under some traffic, and the
energy, cost and CO2 of a day of it. Several profiles are compared on the same traffic.

Requests go to the replicas in turn. With no limit on the first token, the replicas must also
keep up with the arrivals. It needs no GPU, and looks at none.`,
		Example: `  wattmark capacity chat --request-rate 40 --input-tokens 500 --output-tokens 100 --slo-tpot 20
  wattmark capacity chat --trace arrivals.csv --speed 3 --slo-ttft 500 --price 0.30`,
		RunE: func(cmd *cobra.Command, names []string) error { return s.run(cmd, env, names) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.trace, "trace", "", "a `file` with each request's start_s, input_tokens and output_tokens")
	flags.Var(&s.decimal, "decimal", decimalUsage)
	s.unit.register(flags)
	flags.Var(&s.rate, "request-rate", "requests a second, arriving at random")
	flags.IntVar(&s.size.Input, "input-tokens", 0, "the tokens of each one's prompt")
	flags.IntVar(&s.size.Output, "output-tokens", 0, "the tokens of its reply")
	flags.Float64Var(&s.speed, "speed", 1, "this `multiple` of the traffic: its requests come so many times as fast")
	flags.Var(&s.ttft, "slo-ttft", "the SLO's limit on the time to the first token, in `ms`")
	flags.Var(&s.tpot, "slo-tpot", "the SLO's limit on a request's mean time between tokens, in `ms`")
	flags.Float64Var(&s.question.SLO.Percentile, "slo-percentile", 0.99, "the `share` of requests that must keep to each of the SLO's limits")
	flags.IntVar(&s.question.Replicas, "replicas", 0, "predict this many, in place of the least that keep the SLO")
	s.registerFile(flags)
	s.rates.register(flags)
	return cmd
}

func (s *sizing) run(cmd *cobra.Command, env Environment, names []string) (err error) {
	if len(names) == 0 {
		return errors.New("capacity takes the names of profiles; wattmark profiles lists them")
	}
	if err := s.checkTraffic(cmd.Flags()); err != nil {
		return err
	}
	if err := s.checkSLO(cmd.Flags()); err != nil {
		return err
	}
	q := s.question
	q.SLO.TTFTMS = s.ttft.value
	q.SLO.TPOTMS = s.tpot.value
	q.Rates, err = s.rates.resolve(env, journal.Rates{})
	if err != nil {
		return err
	}
	book, err := estimate.Load(s.file)
	if err != nil {
		return err
	}
	var plan *capacity.Plan
	q.Traffic, err = s.traffic(cmd.Context())
	if err == nil {
		plan, err = capacity.Size(cmd.Context(), book, names, q)
	}
	if cmd.Context().Err() != nil {
		return exit{status: exitInterrupted}
	}
	if err != nil {
		return err
	}
	return s.show(env, plan, func(w io.Writer, style report.Style) error { return report.Capacity(w, plan, style) })
}

func (s *sizing) checkTraffic(flags *pflag.FlagSet) error {
	const slowest, fastest = 1e-3, 1e6
	if err := checkSpeed(s.speed); err != nil {
		return err
	}
	switch {
	case (s.trace == "") == (s.rate.value == nil):
		return errors.New("capacity takes one kind of traffic; give --trace FILE, or --request-rate R --input-tokens N --output-tokens M")
	case s.trace != "":
		return refuseFlags(flags, "input-tokens output-tokens", "with --trace")
	case !(*s.rate.value >= slowest && *s.rate.value <= fastest):
		return errors.New("--request-rate is out of range; give from 0.001 to a million requests a second")
	case !flags.Changed("input-tokens") || !flags.Changed("output-tokens"):
		return errors.New("--request-rate needs the requests' size; give --input-tokens and --output-tokens")
	}
	if err := s.size.Check(); err != nil {
		return err
	}
	return refuseFlags(flags, "decimal trace-time-unit", "without --trace")
}

func (s *sizing) checkSLO(flags *pflag.FlagSet) error {
	for _, limit := range []*float64{s.ttft.value, s.tpot.value} {
		if limit != nil && !(*limit > 0 && *limit < math.Inf(1)) {
			return errors.New("a limit of the SLO is not above 0; give --slo-ttft and --slo-tpot in milliseconds")
		}
	}
	share := s.question.SLO.Percentile
	switch {
	case !(share >= 0.01 && share <= 1):
		return errors.New("--slo-percentile is out of range; give a share from 0.01 to 1, such as 0.99")
	case flags.Changed("replicas") && s.question.Replicas < 1:
		return errors.New("--replicas is under 1; drop it to find the least that keep the SLO")
	case s.ttft.value == nil && s.tpot.value == nil:
		return refuseFlags(flags, "slo-percentile", "without --slo-ttft or --slo-tpot")
	}
	return nil
}

func checkSpeed(speed float64) error {
	if !(speed >= 1e-3 && speed <= 1e6) {
		return errors.New("--speed is out of range; give a multiple from 0.001 to a million, such as 2")
	}
	return nil
}

func (s *sizing) traffic(ctx context.Context) (capacity.Traffic, error) {
	if s.trace == "" {
		return capacity.AtRate(s.speed**s.rate.value, s.size), nil
	}
	trace, err := source.OpenTrace(s.trace, table.Mark(s.decimal))
	if err != nil {
		return capacity.Traffic{}, err
	}
	defer trace.Close()
	trace.TimeUnit = string(s.unit)
	return capacity.FromTrace(ctx, trace, s.speed)
}
