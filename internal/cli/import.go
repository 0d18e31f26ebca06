package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/importer"
	"github.com/wattmark/wattmark/internal/job/requestlog"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/study"
)

const requestLogsUsage = "It is that of AIPerf, GuideLLM, vllm bench serve or inference-perf, or a table with start_s, end_s, input_tokens and output_tokens"

func requestColumnUsage() string {
	return "`TITLE=MEANING[UNIT]` for a column of the requests, by title or number: " + requestlog.Meanings() + "; repeatable"
}

func importCommand(env Environment) *cobra.Command {
	var m measuring
	var cfg spec.Import
	var from, to seconds
	var offset float64
	cmd := &cobra.Command{
		Use:   "import --power FILE [--requests FILE] [flags]",
		Short: "Make a result from an nvidia-smi log or a wall meter's CSV",
		Long: `Make a result from an nvidia-smi log, or any table of time with watts or joules.

The layout is worked out from the file. Where it could be read two ways, the error
names the flag that settles it. A request log adds energy per token and per request.`,
		Example: `  nvidia-smi --query-gpu=timestamp,index,name,power.draw.instant --format=csv -lms 50 > gpu.csv
  wattmark import --power gpu.csv --from 10 --to 70 --baseline 5s
  wattmark import --power meter.csv --column 'Total=power[kW]' --requests requests.jsonl`,
		Args: takes(0, 0, "only flags, with the log after --power"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("from") {
				cfg.From = new(time.Duration(from).Seconds())
			}
			if cmd.Flags().Changed("to") {
				cfg.To = new(time.Duration(to).Seconds())
			}
			if cmd.Flags().Changed("clock-offset") {
				cfg.ClockOffset = &offset
			}
			rates, err := m.rates.resolve(env, journal.Rates{})
			if err != nil {
				return err
			}
			cfg.Kind = strings.ToLower(cfg.Kind)
			cfg.Decimal = strings.ToLower(cfg.Decimal)
			cfg.DateOrder = strings.ToLower(cfg.DateOrder)
			cfg.ResultsDir = m.output
			cfg.Measurement = meter.Measurement{GPUs: trimmed(m.gpus), BaselineSeconds: time.Duration(m.baseline).Seconds(), Rates: rates, Names: flagNames(cmd.Flags())}
			res, err := importer.Run(cmd.Context(), cfg, version())
			if err != nil {
				return m.conclude(cmd.Context(), env, res, err)
			}
			s, err := study.OfBenchmarks(res)
			if s == nil {
				return m.conclude(cmd.Context(), env, res, err)
			}
			err = errors.Join(err, m.show(env, env.Stdout, s, outcome{study: s}.summary))
			if err != nil || s.Status != journal.Complete {
				return exit{exitFailed, err}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&cfg.Power, "power", "", "the `file` of readings: CSV or JSON lines, gzipped or not")
	flags.StringVar(&cfg.Requests, "requests", "", "a `file` of requests. "+requestLogsUsage)
	flags.StringArrayVar(&cfg.RequestColumns, "request-column", nil, requestColumnUsage())
	flags.Float64Var(&offset, "clock-offset", 0, "the `seconds` to add to the requests' times, to put them on the power log's clock")
	flags.Var(&from, "from", "where the window starts, in seconds from the first reading (default: there, or at the first request)")
	flags.Var(&to, "to", "where the window ends (default: at the last reading, or request)")
	flags.StringSliceVar(&m.gpus, "gpus", nil, "`list` of the log's devices to count, by index or UUID")
	flags.StringArrayVar(&cfg.Columns, "column", nil, "`TITLE=MEANING[UNIT]` for a column, by title or number: time, date, power, energy, energy-step, device or ignore; repeatable")
	flags.IntVar(&cfg.Devices, "device-count", 0, "how many GPUs take turns in a log with no index column")
	flags.StringVar(&cfg.Kind, "kind", "", "the `kind` of device that the readings are of: gpu, cpu, dram or wall")
	flags.StringVar(&cfg.Timezone, "timezone", "", "the `zone` of times that name none, such as Europe/Berlin or +02:00 (default: this machine's)")
	flags.StringVar(&cfg.DateOrder, "date-order", "", "the `order` of dates such as 01/02/2027: dmy or mdy")
	flags.StringVar(&cfg.Decimal, "decimal", "", decimalUsage)
	m.register(flags, 0)
	flags.Lookup("baseline").Usage = "take this much of the log's start as idle power"
	return cmd
}
