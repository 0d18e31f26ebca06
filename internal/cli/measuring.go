package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/config"
	"github.com/wattmark/wattmark/internal/experiment"
	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/result"
)

const (
	defaultMetricsURL     = "http://localhost:9400/metrics" // GenAI-Perf's
	defaultBaseline       = 3 * time.Second
	defaultRequestTimeout = 10 * time.Minute
	defaultStallTimeout   = time.Minute
)

// measuring is the flags that every measuring command has, and how each ends.
type measuring struct {
	flags                *pflag.FlagSet
	json, quiet, verbose bool
	output               string
	sensors, gpus, urls  []string
	baseline             seconds
	cpuWatts             float64
	seed                 int64
}

func (m *measuring) register(flags *pflag.FlagSet, baseline time.Duration) {
	m.flags, m.baseline = flags, seconds(baseline)
	flags.Int64Var(&m.seed, "random-seed", 0, "seed for prompts and lengths (default: a new one, kept in config.json)")
	flags.StringSliceVar(&m.sensors, "sensor", nil, "`sensor` to read: auto, nvml, dcgm, cpu-model or none; repeatable (default auto)")
	flags.StringArrayVar(&m.urls, "server-metrics-urls", nil, "`URLs` of DCGM exporters, separated by spaces; implies --sensor dcgm")
	flags.StringSliceVar(&m.gpus, "gpus", nil, "`list` of the GPU indices or UUIDs to count (default all)")
	flags.Float64Var(&m.cpuWatts, "cpu-watts", 0, "the CPUs' power rating in `watts`, for --sensor cpu-model")
	flags.Var(&m.baseline, "baseline", "how long to measure idle power first; 0 skips it")
	flags.StringVarP(&m.output, "output", "o", "results", "`folder` in which each run makes its own")
	flags.BoolVar(&m.json, "json", false, "print result.json on stdout, and all else on stderr")
	flags.BoolVarP(&m.quiet, "quiet", "q", false, "show no progress")
	flags.BoolVarP(&m.verbose, "verbose", "v", false, "list each device, and how it was read")
}

// apply adds these flags' settings to cfg.
func (m *measuring) apply(env Environment, cfg *config.Experiment) (err error) {
	cfg.ResultsDir, cfg.Workload.Seed = m.output, m.seed
	if !m.flags.Changed("random-seed") {
		// A fixed default would let a second run hit the server's cache of the first.
		cfg.Workload.Seed = rand.Int64N(1 << 31)
	}
	cfg.Measurement = config.Measurement{CPUWatts: m.cpuWatts, BaselineSeconds: time.Duration(m.baseline).Seconds()}
	into := &cfg.Measurement
	for _, name := range m.sensors {
		into.Sensors = append(into.Sensors, strings.ToLower(strings.TrimSpace(name)))
	}
	for _, gpu := range m.gpus {
		into.GPUs = append(into.GPUs, strings.TrimSpace(gpu))
	}
	for i, raw := range m.urls {
		url, err := config.ParseURL(fmt.Sprintf("--server-metrics-urls number %d", i+1), raw, "/metrics")
		if err != nil {
			return err
		}
		into.MetricsURLs = append(into.MetricsURLs, url)
	}
	into.DefaultMetricsURL, err = config.ParseURL("WATTMARK_DCGM_URL", cmp.Or(env.Getenv("WATTMARK_DCGM_URL"), defaultMetricsURL), "/metrics")
	return err
}

// conduct runs the experiment, shows its result and picks the exit status.
func (m *measuring) conduct(ctx context.Context, env Environment, cfg config.Experiment) error {
	if err := m.apply(env, &cfg); err != nil {
		return err
	}
	options, view := experiment.Options{Version: version()}, &progressView{out: env.Stderr}
	if !m.quiet {
		view.width, options.Progress = env.terminalWidth(env.Stderr), view.show
	}
	res, err := experiment.Run(ctx, cfg, options)
	view.clear()
	if res == nil {
		switch _, bad := errors.AsType[experiment.BadInput](err); {
		case !bad:
			return exit{exitFailed, err}
		case ctx.Err() != nil: // the interrupt is why a sensor did not open
			return exit{status: exitInterrupted}
		}
		return err
	}
	err = cmp.Or(err, m.show(env, res))
	switch {
	case err != nil:
		return exit{exitFailed, err}
	case res.Status == journal.Failed:
		return exit{exitFailed, errors.New(res.Error)}
	case res.Status == journal.Interrupted:
		return exit{status: exitInterrupted}
	}
	return nil
}

func (m *measuring) show(env Environment, res *result.Result) error {
	out := env.Stdout
	if m.json {
		if err := result.EncodeJSON(env.Stdout, res); err != nil || m.quiet {
			return err
		}
		out = env.Stderr
	}
	if res.Status == journal.Failed && res.Requests.OK == 0 {
		return nil // the error is all there is to say
	}
	if !m.quiet {
		fmt.Fprintln(env.Stderr)
	}
	return env.printSummary(out, res, m.verbose)
}

// seconds is a duration flag that also takes a bare number of seconds.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("write a time like 500ms, 2s or 5m")
	}
	*s = seconds(d)
	return nil
}

func (s *seconds) String() string {
	if *s == 0 {
		return "0"
	}
	return time.Duration(*s).String()
}

func (*seconds) Type() string { return "duration" }
