package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/study"
)

type analysis struct {
	*profile
	types, lists        []string
	span, checkpointDir string
	checkpointing       bool
	cycles              int
	rounded             string // what the span became, if not what it says
}

func analyzeCommand(env Environment) *cobra.Command {
	a := &analysis{profile: newProfile("analyze")}
	cmd := &cobra.Command{
		Use:   "analyze -m MODEL --endpoint-type TYPE --sweep-type WHAT [flags]",
		Short: "Profile a running server at each of several loads, and rank them",
		Long: `Profile a running server at each of several loads, and rank them.

It takes all of profile's flags. The result is a study, and GenAI-Perf's exports are
written too, with analyze_export_genai_perf.csv under --artifact-dir. With --cycles, those
exports hold each point's last complete run, and only the study has the means.`,
		Example: "  wattmark analyze -m my-model --endpoint-type chat --streaming --sweep-type concurrency --sweep-range 1:64 -p 5000",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), env) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&a.types, "sweep-type", []string{"concurrency"}, "`what` to sweep: concurrency, request_rate, input_sequence_length, num_dataset_entries or batch_size; several cross")
	flags.StringVar(&a.span, "sweep-range", "", "`MIN:MAX` in powers of two, with both ends rounded down, or MIN:MAX:STEP")
	flags.StringArrayVar(&a.lists, "sweep-list", nil, "the `values` to sweep, with commas between; one list for each type")
	flags.IntVar(&a.cycles, "cycles", 1, "run each load `N` times, for intervals that cover the spread")
	flags.BoolVar(&a.checkpointing, "enable-checkpointing", false, "go on with the newest sweep that has these settings")
	flags.StringVar(&a.checkpointDir, "checkpoint-dir", "", "the `folder` that sweeps go in and are resumed from, in place of -o")
	a.attach(cmd)
	return cmd
}

// points resolves the flags at each point of the sweep.
func (a *analysis) points(env Environment) (points []study.Point, invocations []genaiperf.Invocation, err error) {
	const maxPoints, maxCycles = 10_000, 1000
	switch {
	case len(a.lists) > 0 && (a.span != "" || len(a.lists) != len(a.types)), a.span != "" && len(a.types) > 1:
		return nil, nil, errors.New("give one --sweep-type with a --sweep-range, or a --sweep-list for each --sweep-type")
	case a.checkpointDir != "" && a.flags.Changed("output"):
		return nil, nil, errors.New("--checkpoint-dir and -o both say where the sweep's results go; give one")
	case a.cycles < 1 || a.cycles > maxCycles:
		return nil, nil, fmt.Errorf("--cycles is %d; give from 1 to %d", a.cycles, maxCycles)
	}
	flags := make([]string, len(a.types))
	values := make([][]string, len(a.types))
	total := 1
	for i, name := range a.types {
		flags[i], values[i], err = genaiperf.Sweep(name, a.span, append(a.lists, make([]string, len(a.types))...)[i])
		if err != nil {
			return nil, nil, err
		}
		if a.set(flags[i]) != "" || slices.Contains(flags[:i], flags[i]) {
			return nil, nil, fmt.Errorf("--%s is swept, and given too; drop it, or sweep something else with --sweep-type", flags[i])
		}
		if rival := a.rival(flags[i]); rival != "" {
			return nil, nil, fmt.Errorf("--%s is swept, which %s rules out; drop that, or sweep something else with --sweep-type", flags[i], rival)
		}
		a.rounded = genaiperf.Rounded(a.span, values[i])
		total *= len(values[i])
		if total > maxPoints {
			return nil, nil, fmt.Errorf("the sweep has over %d points; take a larger step", maxPoints)
		}
	}
	// GenAI-Perf's template has a concurrency of 1, whatever is swept.
	if concurrency := a.flags.Lookup("concurrency"); slices.Contains(flags, "request-rate") && a.set("concurrency") == "" {
		concurrency.Changed = false
	}
	if a.checkpointDir != "" {
		a.output = a.checkpointDir
	}
	for n := range total {
		for i, rest := len(flags)-1, n; i >= 0 && err == nil; i, rest = i-1, rest/len(values[i]) {
			err = a.flags.Set(flags[i], values[i][rest%len(values[i])])
		}
		var cfg spec.Experiment
		if err == nil {
			cfg, err = a.resolve(env)
		}
		if err = cmp.Or(err, experiment.Vet(cfg)); err != nil {
			return nil, nil, err
		}
		in := a.invocation(cfg)
		points = append(points, study.Point{Experiment: cfg, Config: a.design(in, cfg)})
		invocations = append(invocations, in)
	}
	return points, invocations, nil
}

// rival is a flag that was given, and beside which sweeping another would change nothing.
func (a *analysis) rival(swept string) string {
	switch file := a.workload.InputFile; {
	case swept == "concurrency":
		return a.set("request-rate fixed-schedule session-concurrency")
	case swept == "request-rate":
		return a.set("concurrency fixed-schedule session-concurrency num-sessions")
	case swept == "synthetic-input-tokens-mean" && !strings.HasPrefix(file, "synthetic:"):
		return a.set("input-file")
	}
	return ""
}

// design is the flags that were given, and that bear on what a point measures.
func (a *analysis) design(in genaiperf.Invocation, cfg spec.Experiment) spec.Document {
	aside := []string{"sweep-type", "sweep-range", "sweep-list", "cycles", "enable-checkpointing", "checkpoint-dir", "output", "artifact-dir", "profile-export-file", "generate-plots", "json", "quiet", "verbose"}
	d := spec.Document{}
	for name, value := range in.Flags {
		if a.flags.Changed(name) && !slices.Contains(aside, name) {
			d[name] = value
		}
	}
	if a.flags.Changed("extra-inputs") { // with its prompts, which a point's id follows from
		d["extra-inputs"] = secret.Fields(cfg.Endpoint.ExtraInputs)
	}
	return d
}

func (a *analysis) run(ctx context.Context, env Environment) error {
	points, invocations, err := a.points(env)
	if err = cmp.Or(err, genaiperf.CheckFolder(a.artifacts)); err != nil {
		return err
	}
	err = genaiperf.SetAside(filepath.Join(a.artifacts, genaiperf.AnalysisFile))
	for _, in := range invocations {
		err = cmp.Or(err, a.setAside(in))
	}
	if err != nil {
		return err
	}
	if a.rounded != "" { // even if quiet, as it is no progress
		fmt.Fprintln(env.Stderr, a.rounded)
	}
	plan := study.NewSweep(points[0].Experiment.Model, points, a.cycles)
	o := env.studyOptions(a.quiet, nil)
	if err := experiment.VetWorkload(ctx, points[0].Experiment, o.Host); err != nil {
		return noResult(ctx, err)
	}
	o.Resume = a.checkpointing
	s, err := plan.Run(ctx, o)
	if s != nil && slices.ContainsFunc(s.Runs, func(run aggregate.StudyRun) bool { return run.Status == journal.Complete }) {
		// Also if the server gave way at a high load, which is how many a sweep ends.
		exportErr := a.exportAll(s, plan, invocations)
		if err = cmp.Or(err, exportErr); exportErr == nil {
			where := a.artifacts
			if a.cycles > 1 {
				where += " (of each point's last complete cycle only)"
			}
			defer a.tellOfExports(env, where)
		}
	}
	ended := a.concludeStudy(ctx, env, s, err, "run the same command with --enable-checkpointing")
	if a.plots && s != nil && ctx.Err() == nil {
		writePageIn(env, s.Dir, a.quiet, studyArticle(s, nil))
	}
	return ended
}

// exportAll writes GenAI-Perf's files from each point's last complete run.
func (a *analysis) exportAll(s *aggregate.Study, plan *study.Plan, invocations []genaiperf.Invocation) error {
	dirs := map[string]string{}
	for _, run := range s.Runs {
		if run.Status == journal.Complete {
			dirs[run.Experiment] = filepath.Join(s.Dir, *run.Dir)
		}
	}
	return genaiperf.ExportAnalysis(filepath.Join(a.artifacts, genaiperf.AnalysisFile), func(yield func(genaiperf.Point, error) bool) {
		for i, c := range plan.Cells {
			point := genaiperf.Point{Invocation: invocations[i]}
			err := error(nil)
			if dir := dirs[c.ID]; dir != "" {
				point.Invocation.Flags["random-seed"], err = storedSeed(dir)
				if err == nil {
					point.Run, err = a.export(dir, point.Invocation)
				}
			}
			if !yield(point, err) {
				return
			}
		}
	})
}

// storedSeed is the one that a run drew for itself.
func storedSeed(dir string) (int64, error) {
	var stored struct{ Workload spec.Workload }
	err := store.ReadConfig(dir, &stored)
	return stored.Workload.Seed, err
}
