package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
)

func analyzeCommand(env Environment) *cobra.Command {
	var p profile
	cmd := &cobra.Command{
		Use:   "analyze -m MODEL --endpoint-type TYPE --sweep-type WHAT [flags]",
		Short: "Profile a running server at several loads, or find the highest that keeps an SLO",
		Long: `Profile a running server at each of several loads, and rank them.

It takes all of profile's flags. The result is a study, and GenAI-Perf's exports are
written too, with analyze_export_genai_perf.csv under --artifact-dir. With --cycles, those
exports hold each point's last complete run, and only the study has the means.

--highest-load chooses the loads itself, and closes in on the highest that keeps the SLO
or the goodput limits, to within 3 %. It varies the speed of a trace, from 0.05 to 1000,
or else a rate of Poisson arrivals, from 0.05 to 10000. It starts at --speed or
--request-rate, by default 1 and 4. Unless --request-count or -p is given, a rate is run
for a minute, 100 requests or 20 times a request's latency, whichever is the most.
It writes no exports. The exit status is 3 if no load keeps the SLO.`,
		Example: `  wattmark analyze -m my-model --endpoint-type chat --streaming --sweep-type concurrency --sweep-range 1:64 -p 5000
  wattmark analyze -m my-model --endpoint-type chat --streaming --highest-load --slo-ttft 500 --slo-tpot 40`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := p.take(genaiperf.NewCommand("analyze"), cmd.Name(), args); err != nil {
				return err
			}
			return p.analyze(cmd.Context(), env)
		},
	}
	registerSweep(cmd.Flags())
	p.attach(cmd)
	return cmd
}

func registerSweep(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringArray("sweep-type", []string{"concurrency"}, "`what` to sweep: concurrency, request_rate, input_sequence_length, num_dataset_entries or batch_size; several cross")
	flags.String("sweep-range", "", "`MIN:MAX` in powers of two, with both ends rounded down, or MIN:MAX:STEP")
	flags.StringArray("sweep-list", nil, "the `values` to sweep, with commas between; one list for each type")
	flags.Bool("highest-load", false, "in place of a sweep, search for the highest rate, or speed of a trace, that keeps the SLO; --sweep-range bounds it")
	flags.Int("cycles", 1, "run each load `N` times, for intervals that cover the spread")
	flags.Bool("enable-checkpointing", false, "go on with the newest sweep that has these settings")
	flags.String("checkpoint-dir", "", "the `folder` that sweeps go in and are resumed from, in place of -o")
}

// planSweep checks all that it can before a point is run.
func (p *profile) planSweep(env Environment, a *genaiperf.Analysis) (*study.Plan, error) {
	var points []study.Point
	for _, load := range a.Loads {
		point, err := p.pointOf(env, load)
		if err != nil {
			return nil, err
		}
		points = append(points, point)
	}
	if err := p.given.CheckArtifacts(); err != nil {
		return nil, err
	}
	return study.NewSweep(points[0].Experiment.Model, points, a.Cycles), nil
}

func (p *profile) pointOf(env Environment, load genaiperf.Load) (study.Point, error) {
	flagged, err := p.measurement(env)
	if err != nil {
		return study.Point{}, err
	}
	cfg := load.Experiment
	cfg.Complete(flagged)
	if err := experiment.Vet(cfg); err != nil {
		return study.Point{}, cfg.Explain(err)
	}
	return study.Point{Experiment: cfg, Config: load.Design}, nil
}

func (p *profile) analysisFile() string {
	return filepath.Join(p.given.Artifacts(), genaiperf.AnalysisFile)
}

func (p *profile) analyze(ctx context.Context, env Environment) error {
	if p.given.SearchesLoad() {
		return p.findHighestLoad(ctx, env)
	}
	a, err := p.given.Analysis(env.Getenv)
	if err != nil {
		return err
	}
	plan, err := p.planSweep(env, a)
	if err != nil {
		return err
	}
	if err := genaiperf.SetAside(p.analysisFile()); err != nil {
		return err
	}
	for _, load := range a.Loads {
		if err := p.setAside(load.Invocation); err != nil {
			return err
		}
	}
	if a.Rounded != "" { // even if quiet, as it is no progress
		fmt.Fprintln(env.Stderr, a.Rounded)
	}
	where := "GenAI-Perf's exports: " + p.given.Artifacts()
	if a.Cycles > 1 {
		where += " (of each point's last complete cycle only)"
	}
	return p.sweep(ctx, env, a, plan, sweepEnd{
		export: func(s *aggregate.Study) error { return p.exportAll(s, plan, a.Loads) },
		where:  where,
		again:  "run the same command with --enable-checkpointing",
	})
}

// A sweepEnd is how a sweep is exported, and what its user is told of that and of going on after a stop.
type sweepEnd struct {
	export       func(*aggregate.Study) error
	where, again string
}

func (p *profile) sweep(ctx context.Context, env Environment, a *genaiperf.Analysis, plan *study.Plan, end sweepEnd) error {
	o := env.studyOptions(p.quiet, nil)
	o.Resume = a.Resume
	first := a.Loads[0].Experiment
	if err := experiment.VetWorkload(ctx, first, o.Host); err != nil {
		return noResult(ctx, first.Explain(err))
	}
	s, err := plan.Run(ctx, o)
	anyComplete := s != nil && slices.ContainsFunc(s.Runs, func(run aggregate.StudyRun) bool { return run.Status == journal.Complete })
	if anyComplete {
		// Also if the server gave way at a high load, which is how many a sweep ends.
		exportErr := end.export(s)
		if err == nil {
			err = exportErr
		}
		if exportErr == nil {
			defer p.tell(env, end.where)
		}
	}
	ended := p.concludeStudy(ctx, env, s, err, end.again)
	if p.given.Plots() && s != nil && ctx.Err() == nil {
		writePageIn(env, s.Dir, p.quiet, studyArticle(s, nil))
	}
	if s != nil && !anyComplete {
		return p.suspectType(ended)
	}
	return ended
}

// exportAll writes GenAI-Perf's files from each point's last complete run.
func (p *profile) exportAll(s *aggregate.Study, plan *study.Plan, loads []genaiperf.Load) error {
	dirs := map[string]string{}
	for _, run := range s.Runs {
		if run.Status == journal.Complete {
			dirs[run.Experiment] = filepath.Join(s.Dir, *run.Dir)
		}
	}
	return genaiperf.ExportAnalysis(p.analysisFile(), func(yield func(genaiperf.Point, error) bool) {
		for i, c := range plan.Cells {
			point := genaiperf.Point{Invocation: loads[i].Invocation}
			var err error
			dir := dirs[c.ID]
			if dir != "" {
				point.Invocation.Flags["random-seed"], err = storedSeed(dir)
				if err == nil {
					point.Run, err = p.export(dir, point.Invocation)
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
