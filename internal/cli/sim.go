package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/sim"
)

func simCommand(env Environment) *cobra.Command {
	options := sim.DefaultOptions()
	var address, keyVariable string
	var faults []string
	var card sim.Settings
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated LLM server and GPU, to try wattmark or test against",
		Long:  simHelp(),
		Example: `  wattmark sim --listen 127.0.0.1:8000 --fault broken-stream=5 --fault counter-restart@10s
  wattmark profile -m sim --endpoint-type chat --streaming --server-metrics-urls localhost:8000/metrics`,
		Args: takes(0, 0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Faults, err = sim.ParseFaults(faults)
			if err != nil {
				return err
			}
			if options.Sensor.Period < time.Millisecond || options.Sensor.Lag < 0 {
				return errors.New("the sensor cannot be that fast; give a --sensor-period of 1ms or more, and a --sensor-lag of 0 or more")
			}
			if keyVariable != "" {
				options.APIKey = env.Getenv(keyVariable)
				if options.APIKey == "" {
					return errNoKey
				}
			}
			if !cmd.Flags().Changed("random-seed") {
				options.Seed = rand.Uint64()
			}
			return serveSim(cmd.Context(), env, address, options, card)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8000", "`address` to serve on; port 0 takes a free one")
	flags.StringVarP(&options.Model, "model", "m", options.Model, "the model `name` to list")
	flags.StringSliceVar(&faults, "fault", nil, "a `fault` to switch on; repeatable")
	flags.StringVar(&keyVariable, "api-key-env", "", "require the API key that is in this environment `variable`")
	flags.Uint64Var(&options.Seed, "random-seed", 0, "seed for the card's UUID, phase and noise (default: a new one)")
	flags.UintVar(&options.Index, "gpu-index", 0, "the card's `number`, where several simulators stand for one node")
	flags.StringVar(&options.Pod, "pod", "", "label the card with the pod of this `name`")
	flags.StringVar(&options.Namespace, "namespace", "default", "the `name` of that pod's namespace")
	flags.Float64Var(&card.PowerLimitW, "power-limit", 0, "the card's power limit, from 200 to 700 `watts` (default 700)")
	flags.IntVar(&card.ClockMHz, "clock", 0, "lock the card's clock, at 345 to 1980 `MHz` (default: unlocked)")
	addHabitFlags(flags, &options)
	return cmd
}

func addHabitFlags(flags *pflag.FlagSet, options *sim.Options) {
	habits := &options.Habits
	flags.DurationVar(&options.Refresh, "exporter-refresh", options.Refresh, "the `time` between the exporter's reads of the card")
	flags.DurationVar(&options.Sensor.Period, "sensor-period", options.Sensor.Period, "the `time` between the sensor's updates; at 100ms, 10 requests a second keep step with it")
	flags.DurationVar(&options.Sensor.Lag, "sensor-lag", options.Sensor.Lag, "the `age` of a value when it appears")
	flags.DurationVar(&habits.Fall, "power-fall", 0, "the `time` constant with which power falls after work")
	flags.Float64Var(&habits.IdleRiseW, "idle-rise", 0, "the `watts` by which idle power rises at the first request")
	flags.Float64Var(&habits.CounterStepJ, "counter-step", 0, "the `joules` in one step of the counter")
	flags.Float64Var(&habits.CounterLoss, "counter-loss", 0, "the `share` of the energy that the counter misses; if negative, it runs high")
	flags.DurationVar(&habits.ReadLoss, "counter-read-loss", 0, "the `time` whose energy the counter loses at each of the exporter's reads")
	flags.Float64Var(&habits.StepBackJ, "counter-step-back", 0, fmt.Sprintf("the `joules` by which the counter falls back every %s", sim.StepBackEvery))
	flags.IntVar(&habits.GlitchEvery, "power-glitch", 0, fmt.Sprintf("show %d W at one update in this `number`", sim.GlitchW))
}

func simHelp() string {
	var help strings.Builder
	help.WriteString(`Serve a simulated LLM server, and its GPU as a DCGM exporter, until interrupted.

It speaks OpenAI's chat, completions and Responses APIs, Anthropic's Messages, and
Ollama's. /metrics is the exporter, and has the server's own counts under vLLM's names.
/sim/truth?start=TIME&seconds=S gives the true energy of a window.

A fault is written NAME[=N][@DELAY]: it strikes every Nth request or scrape, from DELAY
on. A PUT of such a list to /sim/faults replaces them all.

`)
	for _, fault := range sim.FaultHelp() {
		fmt.Fprintf(&help, "  %-18s %s\n", fault[0], fault[1])
	}
	return help.String()
}

func serveSim(ctx context.Context, env Environment, address string, options sim.Options, card sim.Settings) error {
	simulator := sim.Start(options)
	defer simulator.Close()
	if err := simulator.Batcher.Govern(card); err != nil {
		return err
	}
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: simulator.Handler(), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(env.Stdout, "Simulated server at http://%s\nSimulated GPU at http://%[1]s/metrics\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return exit{exitFailed, err}
	}
	return nil
}
