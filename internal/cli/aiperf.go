package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/compat/aiperf"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file is what profile has from AIPerf: its flags, its repeats and its exports.

func registerAIPerf(flags *pflag.FlagSet) {
	for _, o := range aiperf.Options() {
		section(flags, o.Section, func(flags *pflag.FlagSet) { define(flags, o.Flag) })
		flags.Lookup(o.Name).Hidden = o.Help == ""
	}
}

// exportForAIPerf leaves alone a file of the user's that has an export's name, and says so.
func exportForAIPerf(env Environment, e aiperf.Exports, run *result.Run) (figures aiperf.Figures, written bool, err error) {
	taken := e.InTheWay()
	if taken != "" {
		fmt.Fprintf(env.Stderr, "AIPerf's exports are not written, as %s is some other file; choose another --artifact-dir or --profile-export-file.\n", report.Printable(taken))
		return figures, false, nil
	}
	figures, err = e.Write(run)
	return figures, err == nil, err
}

// repeat runs a profile several times, or at several values, as a study.
func (p *profile) repeat(ctx context.Context, env Environment) error {
	a, err := p.line.Analysis(p.given, env.Getenv)
	if err != nil {
		return err
	}
	plan, err := p.planSweep(env, a)
	if err != nil {
		return err
	}
	x := &plan.Execution
	x.GapSeconds = max(x.GapSeconds, p.line.PointRest)
	x.CycleGapSeconds = max(x.CycleGapSeconds, p.line.RoundRest)
	first := a.Loads[0]
	for _, load := range a.Loads {
		if err := genaiperf.SetAside(p.line.AggregateFile(first, load)); err != nil {
			return err
		}
		for round := range a.Cycles {
			if err := p.line.ExportsOf(first, load, round+1).SetAside(); err != nil {
				return err
			}
		}
	}
	return p.sweep(ctx, env, a, plan, sweepEnd{
		export: func(s *aggregate.Study) error { return p.exportRepeats(env, s, plan, a) },
		where:  "AIPerf's exports: " + p.line.Root(first),
		again:  "run the same command, which starts anew",
	})
}

func (p *profile) exportRepeats(env Environment, s *aggregate.Study, plan *study.Plan, a *genaiperf.Analysis) error {
	first := a.Loads[0]
	for i, cell := range plan.Cells {
		var all []aiperf.Figures
		for _, r := range s.Runs {
			if r.Experiment != cell.ID || r.Status != journal.Complete {
				continue
			}
			run, err := folder.OpenRun(filepath.Join(s.Dir, *r.Dir))
			if err != nil {
				return err
			}
			figures, written, err := exportForAIPerf(env, p.line.ExportsOf(first, a.Loads[i], r.Cycle), run)
			if err != nil {
				return err
			}
			if written {
				all = append(all, figures)
			}
		}
		if err := aiperf.WriteAggregate(p.line.AggregateFile(first, a.Loads[i]), all, a.Cycles, s.Dir); err != nil {
			return err
		}
	}
	return nil
}
