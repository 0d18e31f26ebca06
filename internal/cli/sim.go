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

	"github.com/wattmark/wattmark/internal/sim"
)

func simCommand(env Environment) *cobra.Command {
	options := sim.DefaultOptions()
	var address, keyVariable string
	var faults []string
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
			if keyVariable != "" {
				options.APIKey = env.Getenv(keyVariable)
				if options.APIKey == "" {
					return errors.New("--api-key-env names a variable that is not set; put the key in one, and give its name")
				}
			}
			if !cmd.Flags().Changed("random-seed") {
				options.Seed = rand.Uint64()
			}
			return serveSim(cmd.Context(), env, address, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8000", "`address` to serve on; port 0 takes a free one")
	flags.StringVarP(&options.Model, "model", "m", options.Model, "the model `name` to list")
	flags.StringSliceVar(&faults, "fault", nil, "a `fault` to switch on; repeatable")
	flags.StringVar(&keyVariable, "api-key-env", "", "require the API key that is in this environment `variable`")
	flags.Uint64Var(&options.Seed, "random-seed", 0, "seed for the card's UUID, phase and noise (default: a new one)")
	return cmd
}

func simHelp() string {
	var help strings.Builder
	help.WriteString(`Serve a simulated LLM server, and its GPU as a DCGM exporter, until interrupted.

It speaks OpenAI's chat and completions APIs and Ollama's. /metrics is the exporter,
and /sim/truth?start=TIME&seconds=S gives the true energy of a window.

A fault is written NAME[=N][@DELAY]: it strikes every Nth request or scrape, from DELAY
on. A PUT of such a list to /sim/faults replaces them all.

`)
	for _, fault := range sim.FaultHelp() {
		fmt.Fprintf(&help, "  %-18s %s\n", fault[0], fault[1])
	}
	return help.String()
}

func serveSim(ctx context.Context, env Environment, address string, options sim.Options) error {
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	simulator := sim.Start(options)
	defer simulator.Close()
	server := &http.Server{Handler: simulator.Handler(), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(env.Stdout, "Simulated server at http://%s\nSimulated GPU at http://%[1]s/metrics\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return exit{exitFailed, err}
	}
	return nil
}
