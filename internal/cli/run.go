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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

type running struct {
	measuring
	dryRun, prepare, schema bool
	noLock, changeGPUs      bool
	library                 libraryCall
	// scoreFolder is where the scoring command runs, if the settings' file is not one that the user wrote.
	scoreFolder string

	// The rest is a study's.
	resumeDir      string
	resume, detach bool
	trial          bool
	original       *study.Original // that it repeats, if any

	again rerunning
}

func runCommand(env Environment) *cobra.Command {
	var r running
	cmd := &cobra.Command{
		Use:   "run [FILE | DIR] [flags]",
		Short: "Run an experiment or a study: start an engine, measure it, and stop it",
		Long: `Run an experiment or a study: start an engine, measure it, and stop it.

FILE is in LLenergyMeasure's format; flags override it. The engines are
` + strings.Join(engine.Names(), ", ") + `. One that is
installed runs as a process, and any other in a container. A sweep, a list of engines or
experiments, a cluster, or more than one cycle makes it a study.

DIR is the folder of a result, a study or a tuning. It is run again into a new folder,
whose warnings name what differs here.`,
		Example: `  wattmark run -e sim
  wattmark run -m gpt2 -e vllm -n 50
  wattmark run experiment.yaml --dry-run
  wattmark run study.yaml --trial --resume`,
		RunE: func(cmd *cobra.Command, args []string) error {
			given := givenFlags(cmd.Flags())
			namesWork := given["engine"] != nil || given["model"] != nil
			switch {
			case r.schema:
				return outputError(store.EncodeJSON(env.Stdout, llem.Schema()))
			case len(args) > 1:
				return errors.New("run takes one file; run each in turn, or list them under experiments in a study. A folder to resume goes after --resume-dir")
			case len(args) == 0 && r.resumeDir != "" && !namesWork:
				return fmt.Errorf("a study goes on from its file; give wattmark run FILE --resume-dir %s, or that folder as FILE too", r.resumeDir)
			case r.dryRun && r.prepare:
				return errors.New("--dry-run fetches nothing, and --prepare does; give one")
			case given["fail-fast"] == true && given["no-circuit-breaker"] == true:
				return errors.New("--fail-fast stops at the first failure, and --no-circuit-breaker at none; give one")
			}
			return r.run(cmd.Context(), env, cmp.Or(args...))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.dryRun, "dry-run", false, "show the settings, commands and memory, or a study's plan, and run nothing")
	flags.BoolVar(&r.prepare, "prepare", false, "fetch the images, models and datasets, and stop")
	flags.BoolVar(&r.schema, "schema", false, "print the JSON Schema of a file")
	flags.BoolVar(&r.resume, "resume", false, "go on with the newest study of this design under -o")
	flags.StringVar(&r.resumeDir, "resume-dir", "", "go on with the study in this `folder`")
	flags.BoolVar(&r.detach, "detach", false, "return once a cluster has the study's runs")
	flags.BoolVar(&r.trial, "trial", false, trialUsage)
	r.registerDesign(flags)
	r.again.register(flags)
	r.library.serve(cmd, env)
	cmd.Flags().StringVar(&r.scoreFolder, "score-folder", "", "the `folder` of the scoring command, for the Python package's temporary files")
	cmd.Flags().Lookup("score-folder").Hidden = true
	return cmd
}

const trialUsage = "first run each experiment briefly, and start only if all can run; trials enter no result"

// registerDesign adds the flags that shape what is run.
func (r *running) registerDesign(flags *pflag.FlagSet) {
	flags.SortFlags = false
	registerSettings(flags, spec.Run)
	r.sensing.register(flags)
	r.register(flags, 0)
	flags.Lookup("baseline").Usage += " (default 30s; for sim, 2s)"
	section(flags, "Sensors", func(flags *pflag.FlagSet) {
		flags.BoolVar(&r.noLock, "no-lock", false, "measure a GPU even if another run holds it")
		flags.BoolVar(&r.changeGPUs, "change-gpus", false, "allow the file's gpu.power_limit_w and gpu.clock_mhz, which change the engine's cards during each run; needs root")
	})
}

// guardCards starts the guard at once if cards may be changed, as some signals leave no time to call for one.
func (r *running) guardCards() (dismiss func()) {
	if !r.changeGPUs || r.dryRun {
		return func() {}
	}
	return Guard([]string{"run"})
}

func (r *running) run(ctx context.Context, env Environment, file string) error {
	defer r.guardCards()()
	if isFolder(file) {
		return r.rerun(ctx, env, file)
	}
	if strings.HasSuffix(file, ".zip") {
		return fmt.Errorf("%s is a pack; unzip it, and give the folder", file)
	}
	if err := refuseFlags(r.flags, rerunFlags, "without a folder to run again"); err != nil {
		return err
	}
	f, complete, err := r.read(env, file)
	if err != nil {
		return err
	}
	isStudy, err := r.library.takesStudy(f.IsStudy())
	if err != nil {
		return err
	}
	if isStudy {
		return r.study(ctx, env, f, complete)
	}
	return r.single(ctx, env, f, f.Experiment, complete)
}

// single shows, prepares or runs the one experiment that resolve makes of the file.
func (r *running) single(ctx context.Context, env Environment, f *llem.File, resolve func(func(string) string) (spec.Experiment, error), complete func(*spec.Experiment)) error {
	if r.resume || r.resumeDir != "" || r.detach || r.trial {
		return errors.New("--trial, --resume, --resume-dir and --detach are for a study, and this is a single run; give the study's file, or make this one with --cycles 3")
	}
	cfg, err := resolve(env.Getenv)
	complete(&cfg)
	switch {
	case err != nil:
		return err
	case r.dryRun:
		return r.preview(ctx, env, f, cfg)
	case r.prepare:
		have, err := experiment.Prepare(ctx, cfg, env.host(r.quiet))
		if err != nil {
			return noResult(ctx, cfg.Explain(err))
		}
		return r.showPrepared(env, have, have)
	}
	res, err := r.perform(ctx, env, cfg)
	return r.conclude(ctx, env, res, err)
}

// read lays the flags over the file, if there is one. complete adds to an experiment
// what no file can set.
func (r *running) read(env Environment, file string) (f *llem.File, complete func(*spec.Experiment), err error) {
	f = &llem.File{}
	if file != "" {
		f, err = llem.ReadFile(file)
		if err != nil {
			return nil, nil, err
		}
	}
	complete, err = r.layFlags(env, f)
	return f, complete, err
}

func (r *running) layFlags(env Environment, f *llem.File) (complete func(*spec.Experiment), err error) {
	flagged, err := r.measurement(env)
	if err != nil {
		return nil, err
	}
	given := givenFlags(r.flags)
	// These are stored, and are part of a cell's id, in their tidied forms.
	for name, tidied := range map[string][]string{"sensor": flagged.Sensors, "gpus": flagged.GPUs, "server-metrics-urls": flagged.MetricsURLs} {
		if _, isGiven := given[name]; isGiven {
			given[name] = tidied
		}
	}
	f.SetFlags(given)
	return func(cfg *spec.Experiment) {
		env.completer(flagged, r.noLock)(cfg)
		cfg.Launch.ChangeGPUs = r.changeGPUs
		if r.scoreFolder != "" && cfg.Quality.KeepReplies {
			cfg.Quality.Folder = r.scoreFolder
		}
	}, nil
}

func (env Environment) completer(flagged meter.Measurement, noLock bool) func(*spec.Experiment) {
	return func(cfg *spec.Experiment) {
		cfg.Complete(flagged)
		cfg.Measurement.Visible = env.visibility()
		cfg.Launch.NoLock = noLock
	}
}

func (r *running) preview(ctx context.Context, env Environment, f *llem.File, cfg spec.Experiment) error {
	v, err := experiment.DryRun(ctx, cfg, env.host(true))
	if err != nil {
		return noResult(ctx, cfg.Explain(err))
	}
	return outputError(r.show(env, env.Stdout, v, func(w io.Writer, style report.Style) error {
		return report.Plan(w, report.Preview{Settings: f.Given().InEffect(f.Path, env.Getenv, v.Config.Launch), Commands: v.Commands, GPUs: v.GPUs, MemoryGB: v.MemoryGB, Warnings: v.Warnings}, style)
	}))
}

func (r *running) showPrepared(env Environment, document any, all ...map[string]string) error {
	var lines []string
	for _, have := range all {
		for _, name := range slices.Sorted(maps.Keys(have)) {
			line := fmt.Sprintf("Ready: %s %s\n", name, report.Printable(have[name]))
			if name != "format" && have[name] != "" && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return outputError(r.show(env, env.Stdout, document, func(w io.Writer, _ report.Style) error {
		_, err := io.WriteString(w, strings.Join(lines, ""))
		return err
	}))
}
