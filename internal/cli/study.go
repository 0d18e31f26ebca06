package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

func studyCommand(env Environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "study",
		Short: "Write, plan and follow a study of many experiments",
		Long: `Write, plan and follow a study of many experiments. wattmark run FILE runs one, and
wattmark report DIR shows its ranking.`,
		Example: "  wattmark study init -m gpt2 -e transformers,vllm\n  wattmark study plan study.yaml\n  wattmark run study.yaml",
		Args:    takes(0, 0, "init, plan, status, collect or cancel, and wattmark run FILE runs one"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	collect := func(stopFirst bool) func(context.Context, string) (*aggregate.Study, error) {
		return func(ctx context.Context, dir string) (*aggregate.Study, error) {
			return study.Collect(ctx, dir, stopFirst, study.Options{Options: experiment.Options{Version: version()}})
		}
	}
	cmd.AddCommand(initCommand(env), planCommand(env),
		folderCommand(env, "status", "Show how a study's runs stand, here or on a cluster", study.Status),
		folderCommand(env, "collect", "Bring home the runs that a cluster has ended, and sum them up", collect(false)),
		folderCommand(env, "cancel", "Stop a study's runs on a cluster, and collect them; it can be resumed", collect(true)))
	return cmd
}

func initCommand(env Environment) *cobra.Command {
	var output string
	var defaults, bounds bool
	var models, engines []string
	cmd := &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a commented study to start from, as study.yaml or to - for stdout",
		Example: "  wattmark study init -m Qwen/Qwen2.5-0.5B -e transformers,vllm\n  wattmark study init -m gpt2 -m model.gguf -e vllm,llamacpp,ollama",
		Args:    takes(0, 1, "one file's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case bounds:
				return errors.New("LLenergyMeasure's --bounds is not supported, as wattmark lists no engine's arguments; put your own ranges under sweep, and let wattmark tune FILE search them")
			case len(engines) == 0:
				return errors.New("--engine is empty; name at least one")
			case output != "" && len(args) > 0:
				return errors.New("FILE and -o both name the file to write; give one")
			}
			for i, name := range engines {
				engines[i] = strings.ToLower(strings.TrimSpace(name))
				if !slices.Contains(engine.Names(), engines[i]) {
					return fmt.Errorf("--engine %q is unknown; give any of %s", name, strings.Join(engine.Names(), ", "))
				}
			}
			assigned, err := engine.AssignModels(models, engines)
			if err != nil {
				return fmt.Errorf("--model: %w", err)
			}
			text := llem.Starter(assigned, engines, !defaults)
			path := cmp.Or(cmp.Or(args...), output, "study.yaml")
			if path == "-" {
				_, err := io.WriteString(env.Stdout, text)
				return outputError(err)
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists, and is left as it is; give another name", path)
			}
			if err == nil {
				_, err = file.WriteString(text)
				err = errors.Join(err, file.Close())
			}
			if err == nil {
				_, err = fmt.Fprintf(env.Stdout, "Wrote %s. Edit it, and then see: wattmark study plan %[1]s\n", report.Printable(path))
			}
			return outputError(err)
		},
	}
	cmd.Flags().StringArrayVarP(&models, "model", "m", nil, "the `model`; repeat it with a GGUF or Ollama form for those engines, or write ENGINE=MODEL (default "+engine.SampleModel+")")
	cmd.Flags().StringSliceVarP(&engines, "engine", "e", engine.Names()[:1], "the `engines`")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write, in place of FILE")
	cmd.Flags().BoolVar(&defaults, "defaults", false, "sweep nothing: one experiment for each engine, at its defaults")
	cmd.Flags().BoolVar(&bounds, "bounds", false, "refused, with what to do instead")
	cmd.Flags().Lookup("bounds").Hidden = true
	return cmd
}

func planCommand(env Environment) *cobra.Command {
	var r running
	cmd := &cobra.Command{
		Use:     "plan FILE",
		Short:   "Check a file, and show what it expands to and how long it may take",
		Example: "  wattmark study plan study.yaml --cycles 5",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one study file; wattmark study init writes one")
			}
			r.dryRun = true
			f, complete, err := r.read(env, args[0])
			if err != nil {
				return err
			}
			return r.study(cmd.Context(), env, f, complete)
		},
	}
	r.registerDesign(cmd.Flags())
	cmd.Flags().Lookup("json").Usage, cmd.Flags().Lookup("verbose").Usage = "print the plan as JSON", "list every experiment of a long study"
	for _, idle := range []string{"quiet", "output"} { // taken so that a run's flags can be planned as they are
		cmd.Flags().Lookup(idle).Hidden = true
	}
	return cmd
}

func folderCommand(env Environment, name, short string, do func(context.Context, string) (*aggregate.Study, error)) *cobra.Command {
	var m measuring
	cmd := &cobra.Command{
		Use:     name + " DIR",
		Short:   short,
		Args:    takes(1, 1, "the folder of one study, which wattmark run printed"),
		Example: "  wattmark study " + name + " results/20270115-093000-study",
		RunE: func(cmd *cobra.Command, args []string) error {
			args[0] = store.Locate(args[0])
			if !store.IsStudy(args[0]) {
				such := slices.DeleteFunc(store.Inside(args[0]), func(dir string) bool { return !store.IsStudy(dir) })
				slices.Reverse(such)
				return fmt.Errorf("%s has no study.json; give the folder that wattmark run printed, such as %s", args[0], cmp.Or(cmp.Or(such...), "one in results/"))
			}
			s, err := do(cmd.Context(), args[0])
			if s == nil {
				return noResult(cmd.Context(), err)
			}
			m.quiet = m.json
			s.Dir, _ = filepath.Abs(args[0])
			if s.Status == aggregate.Pending && !m.json {
				s.Warnings = nil // they are for when it is over
			}
			return failed(errors.Join(err, m.showStudy(env, s)))
		},
	}
	cmd.Flags().BoolVar(&m.json, "json", false, "print study.json as it stands")
	cmd.Flags().BoolVarP(&m.verbose, "verbose", "v", false, "list every experiment of a long study")
	return cmd
}

func (m *measuring) showStudy(env Environment, s *aggregate.Study) error {
	return m.show(env, env.Stdout, s, func(w io.Writer, style report.Style) error { return report.Study(w, s, style) })
}

func failed(err error) error {
	if err != nil {
		return exit{exitFailed, err}
	}
	return nil
}

func (env Environment) studyOptions(quiet bool, complete func(*spec.Experiment)) study.Options {
	o := study.Options{Options: experiment.Options{Version: version(), Host: env.host(quiet)}, Complete: complete}
	if !quiet {
		// A run's stages are shown only where they can be drawn over.
		view := &progressView{out: env.Stderr, width: env.terminalWidth(env.Stderr), namedDir: true}
		if view.width > 0 {
			o.Progress = view.show
		}
		o.Say = func(line string) {
			view.clear()
			fmt.Fprintln(env.Stderr, report.Printable(line))
		}
	}
	return o
}

// study plans a study, and shows, prepares or runs it.
func (r *running) study(ctx context.Context, env Environment, f *llem.File, complete func(*spec.Experiment)) error {
	p, err := study.NewPlan(f, env.Getenv)
	if err != nil {
		return err
	}
	return r.follow(ctx, env, p, complete)
}

// options is what the flags say of how a study is to go.
func (r *running) options(env Environment, complete func(*spec.Experiment)) study.Options {
	o := env.studyOptions(r.quiet, complete)
	o.Resume = r.resume
	o.ResumeDir = r.resumeDir
	o.Detach = r.detach
	o.Trial = r.trial
	o.Repeats = r.original
	return o
}

// follow shows, prepares or runs a plan.
func (r *running) follow(ctx context.Context, env Environment, p *study.Plan, complete func(*spec.Experiment)) (err error) {
	o := r.options(env, complete)
	p.Pair(o)
	switch {
	case r.detach && p.Cluster == nil:
		return errors.New("--detach is for a study that names a cluster; to leave one running here, use nohup or tmux")
	case r.dryRun:
		v := p.Preview()
		notes, err := p.Check(ctx, o)
		if err != nil {
			return noResult(ctx, err)
		}
		v.Warnings.Merge(notes...)
		v.Job, err = p.Job(ctx, o)
		if err != nil {
			return err
		}
		r.quiet = r.json
		return outputError(r.show(env, env.Stdout, v, func(w io.Writer, style report.Style) error { return report.StudyPlan(w, v, style) }))
	case r.prepare:
		have, err := p.Prepare(ctx, o)
		if err != nil {
			return noResult(ctx, err)
		}
		return r.showPrepared(env, map[string]any{"format": have[0]["format"], "prepared": have}, have...)
	}
	s, err := p.Run(ctx, o)
	if s != nil && r.detach && err == nil {
		return outputError(r.showStudy(env, s))
	}
	return r.concludeStudy(ctx, env, s, err, "run the same command with --resume")
}

func (m *measuring) endProgress(env Environment) {
	if !m.quiet {
		if env.terminalWidth(env.Stderr) > 0 {
			fmt.Fprint(env.Stderr, clearLine)
		}
		fmt.Fprintln(env.Stderr)
	}
}

// concludeStudy shows a study that has stopped, and picks the exit status. again says how to go on.
func (m *measuring) concludeStudy(ctx context.Context, env Environment, s *aggregate.Study, err error, again string) error {
	if s == nil {
		return noResult(ctx, err)
	}
	m.endProgress(env)
	shown := m.showStudy(env, s)
	switch {
	case err != nil:
		return failed(fmt.Errorf("%w. To go on, %s", err, again))
	case shown != nil || s.Status == journal.Complete:
		return outputError(shown)
	case s.Status == journal.Failed:
		return failed(fmt.Errorf("%s; to try them again, %s", s.Error, again))
	case s.Status == aggregate.Pending:
		return exit{exitInterrupted, fmt.Errorf("detached; the cluster goes on with the runs. To stop them: wattmark study cancel %s", s.Dir)}
	case ctx.Err() == nil:
		return failed(fmt.Errorf("the study's runs were cancelled; to go on, %s", again))
	}
	return exit{exitInterrupted, fmt.Errorf("interrupted; to go on, %s", again)}
}
