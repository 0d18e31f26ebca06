package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/view/report"
)

type running struct {
	loading
	engine, model, dataset  string
	prompts                 int
	hours                   float64
	dryRun, prepare, schema bool
	skipPreflight, noLock   bool

	// The rest is a study's.
	cycles                               int
	order, resumeDir                     string
	resume, detach                       bool
	noGaps, noDedup, failFast, noBreaker bool
}

func runCommand(env Environment) *cobra.Command {
	var r running
	cmd := &cobra.Command{
		Use:   "run [FILE] [flags]",
		Short: "Run an experiment or a study: start an engine, measure it, and stop it",
		Long: `Run an experiment or a study: start an engine, measure it, and stop it.

FILE is in LLenergyMeasure's format; flags override it. The engines are
` + strings.Join(engine.Names(), ", ") + `. One that is
installed runs as a process, and any other in a container. A sweep, a list of engines or
experiments, a cluster, or more than one cycle makes it a study.`,
		Example: `  wattmark run -e sim
  wattmark run -m gpt2 -e vllm -n 50
  wattmark run experiment.yaml --dry-run
  wattmark run study.yaml --resume`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case r.schema:
				return outputError(store.EncodeJSON(env.Stdout, spec.Schema()))
			case len(args) > 1:
				return errors.New("run takes one file; run each in turn, or list them under experiments in a study. A folder to resume goes after --resume-dir")
			case len(args) == 1 && store.IsStudy(args[0]), len(args) == 0 && r.resumeDir != "" && r.engine+r.model == "":
				return fmt.Errorf("a study goes on from its file; give wattmark run FILE --resume-dir %s", cmp.Or(cmp.Or(args...), r.resumeDir))
			case r.dryRun && r.prepare:
				return errors.New("--dry-run fetches nothing, and --prepare does; give one")
			case r.failFast && r.noBreaker:
				return errors.New("--fail-fast stops at the first failure, and --no-circuit-breaker at none; give one")
			}
			return r.run(cmd.Context(), env, cmp.Or(args...))
		},
	}
	flags := cmd.Flags()
	r.registerDesign(flags)
	flags.BoolVar(&r.dryRun, "dry-run", false, "show the settings, commands and memory, or a study's plan, and run nothing")
	flags.BoolVar(&r.prepare, "prepare", false, "fetch the images, models and datasets, and stop")
	flags.BoolVar(&r.schema, "schema", false, "print the JSON Schema of a file")
	r.registerSafeguards(flags)
	flags.BoolVar(&r.resume, "resume", false, "go on with the newest study of this design under -o")
	flags.StringVar(&r.resumeDir, "resume-dir", "", "go on with the study in this `folder`")
	flags.BoolVar(&r.failFast, "fail-fast", false, "stop a study at its first failure")
	flags.BoolVar(&r.noBreaker, "no-circuit-breaker", false, "go on however many runs fail in a row")
	flags.BoolVar(&r.detach, "detach", false, "return once a cluster has the study's runs")
	return cmd
}

func (r *running) registerSafeguards(flags *pflag.FlagSet) {
	flags.BoolVar(&r.skipPreflight, "skip-preflight", false, "do not check the runner and the engine first")
	flags.BoolVar(&r.noLock, "no-lock", false, "measure a GPU even if another run holds it")
}

// registerDesign adds the flags that shape what is run.
func (r *running) registerDesign(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVarP(&r.model, "model", "m", "", "the `model`: a hub id, or a path")
	flags.StringVarP(&r.engine, "engine", "e", "", "the `engine`, or for a study several with commas between (default transformers)")
	flags.StringVarP(&r.dataset, "dataset", "d", "", "the `prompts`: a hub dataset, a file, or synthetic (default aienergyscore)")
	flags.IntVarP(&r.prompts, "n-prompts", "n", 100, "how many prompts to send")
	flags.IntVar(&r.cycles, "cycles", 0, "run each experiment `N` times (default 3 for a study)")
	flags.StringVar(&r.order, "order", "", "the `order` of a study's runs: shuffle, interleave, reverse, latin_square or sequential")
	flags.BoolVar(&r.noGaps, "no-gaps", false, "do not rest between a study's runs")
	flags.BoolVar(&r.noDedup, "no-dedup", false, "run a study's equivalent experiments too")
	flags.Var(timeIn{&r.hours, time.Hour}, "timeout", "stop after this long in all, such as 30m; a bare number is hours")
	r.registerSeed(flags)
	r.sensing.register(flags)
	r.register(flags, 0)
	flags.Lookup("baseline").Usage += " (default 30s; for sim, 2s)"
	flags.Lookup("random-seed").Usage = "seed for sampling, the order of prompts and arrivals (default 42)"
}

func (r *running) run(ctx context.Context, env Environment, file string) error {
	f, complete, err := r.read(env, file)
	switch {
	case err != nil:
		return err
	case f.IsStudy():
		return r.study(ctx, env, f, complete)
	case r.resume || r.resumeDir != "" || r.detach:
		return errors.New("--resume, --resume-dir and --detach are for a study, and this is a single run; give the study's file, or make this one with --cycles 3")
	}
	cfg, err := f.Experiment(env.Getenv)
	complete(&cfg)
	switch {
	case err != nil:
		return err
	case r.dryRun:
		return r.preview(ctx, env, f, cfg)
	case r.prepare:
		have, err := experiment.Prepare(ctx, cfg, env.host(r.quiet))
		if err != nil {
			return noResult(ctx, err)
		}
		return r.showPrepared(env, have, have)
	}
	res, err := r.perform(ctx, env, cfg)
	return r.conclude(ctx, env, res, err)
}

// read lays the flags over the file, if there is one. complete adds to an experiment
// what no file can set.
func (r *running) read(env Environment, file string) (f *spec.File, complete func(*spec.Experiment), err error) {
	f = &spec.File{}
	if file != "" {
		f, err = spec.ReadFile(file)
		if err != nil {
			return nil, nil, err
		}
	}
	flagged, err := r.measurement(env)
	list := func(words []string) (items []any) {
		for _, w := range words {
			items = append(items, w)
		}
		return items
	}
	const execution = "study_execution."
	f.Flags = spec.Settings{}
	for _, o := range []struct {
		flag, key string
		value     any
	}{
		{"model", "task.model", r.model}, {"engine", "engine", r.engine}, {"dataset", "task.dataset.source", r.dataset},
		{"n-prompts", "task.dataset.n_prompts", r.prompts}, {"random-seed", "task.random_seed", r.seed}, {"output", "output.results_dir", r.output},
		{"prompt-salt", "task.dataset.prompt_salt", r.salt}, {"repeat-prompts", "task.dataset.repeat_prompts", r.repeatPrompts},
		{"timeout", execution + "wall_clock_timeout_hours", r.hours}, {"skip-preflight", execution + "skip_preflight", r.skipPreflight},
		{"cycles", execution + "n_cycles", r.cycles}, {"order", execution + "experiment_order", r.order},
		{"no-gaps", execution + "experiment_gap_seconds", 0}, {"no-gaps", execution + "cycle_gap_seconds", 0}, {"no-dedup", execution + "deduplicate_equivalent", false},
		{"fail-fast", execution + "max_consecutive_failures", 1}, {"no-circuit-breaker", execution + "max_consecutive_failures", 0},
		{"gpus", "measurement.gpus", list(flagged.GPUs)},
		{"sensor", "measurement.sensors", list(flagged.Sensors)}, {"sensor", "measurement.energy_sampler", "auto"},
		{"server-metrics-urls", "measurement.server_metrics_urls", list(flagged.MetricsURLs)},
		{"baseline", "measurement.baseline.enabled", r.baseline != 0}, {"baseline", "measurement.baseline.duration_seconds", flagged.BaselineSeconds},
	} {
		if given := r.flags.Lookup(o.flag); given != nil && given.Changed && (given.Value.Type() != "bool" || given.Value.String() == "true") {
			f.Flags[o.key] = spec.Setting{Value: o.value, Place: "--" + o.flag}
		}
	}
	engines := trimmed(strings.Split(r.engine, ","))
	if len(engines) > 1 { // they stand for the file's own list, from which each cell takes one
		delete(f.Flags, "engine")
		f.Settings = f.Settings.With(spec.Settings{"engine": {Value: list(engines), Place: "--engine"}})
	}
	return f, env.completer(flagged, r.noLock), err
}

func (env Environment) completer(flagged meter.Measurement, noLock bool) func(*spec.Experiment) {
	return func(cfg *spec.Experiment) {
		m := &cfg.Measurement
		m.DefaultMetricsURL = flagged.DefaultMetricsURL
		m.SysRoot = flagged.SysRoot
		m.CPUWatts = flagged.CPUWatts
		m.Rates = flagged.Rates
		m.Visible = env.visibility()
		cfg.Launch.NoLock = noLock
	}
}

func (r *running) preview(ctx context.Context, env Environment, f *spec.File, cfg spec.Experiment) error {
	v, err := experiment.DryRun(ctx, cfg, env.host(true))
	if err != nil {
		return noResult(ctx, err)
	}
	return outputError(r.show(env, env.Stdout, v, func(w io.Writer, style report.Style) error {
		return report.Plan(w, report.Preview{Settings: f.InEffect(env.Getenv, v.Config.Launch), Commands: v.Commands, GPUs: v.GPUs, MemoryGB: v.MemoryGB, Warnings: v.Warnings}, style)
	}))
}

func (r *running) showPrepared(env Environment, document any, all ...map[string]string) error {
	var lines []string
	for _, have := range all {
		for _, name := range slices.Sorted(maps.Keys(have)) {
			if line := fmt.Sprintf("Ready: %s %s\n", name, report.Printable(have[name])); name != "format" && have[name] != "" && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return outputError(r.show(env, env.Stdout, document, func(w io.Writer, _ report.Style) error {
		_, err := io.WriteString(w, strings.Join(lines, ""))
		return err
	}))
}
