package study

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file runs each cell briefly before a study's first run. Trials are stored apart from the
// study, and only those that fail are kept.

// try gives every cell its trial, so that one attempt shows all that must be mended.
func (p *Plan) try(ctx context.Context, cells []int, o Options) error {
	if p.Cluster != nil {
		return notice.BadInput{Err: errors.New("a trial runs on this machine, and the study goes to a cluster; go without one, or try it inside one job without its cluster")}
	}
	dir, err := os.MkdirTemp("", "wattmark-trial-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	defer os.Remove(dir) // unless a failure is left in it
	var standby experiment.Standby
	defer standby.Stop()
	if p.Execution.ReuseEngine {
		o.Standby = &standby
	}
	var failures []string
	for i, cell := range p.byLoad(cells) {
		name := p.experiments[cell].Name
		o.say("Trial %d of %d: %s", i+1, len(cells), name)
		failure, err := p.tryCell(ctx, cell, filepath.Join(dir, p.Cells[cell].ID), o)
		if err != nil {
			return err
		}
		if failure != "" {
			o.say("  Failed: %s", failure)
			failures = append(failures, name+": "+failure)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	const shown = 3
	return fmt.Errorf("%d of %d experiments failed their trial, so the study has not started; mend or remove them. Their logs are in %s. %s",
		len(failures), len(cells), dir, strings.Join(failures[:min(shown, len(failures))], ". "))
}

// tryCell says why a cell cannot run, or is "". An error ends the trials.
func (p *Plan) tryCell(ctx context.Context, cell int, dir string, o Options) (failure string, err error) {
	cfg, invalid := p.Resolve(cell, o)
	last, err := attempt(ctx, experiment.Brief(cfg), invalid, dir, o.Options)
	switch {
	case ctx.Err() != nil:
		err = notice.BadInput{Err: errors.Join(context.Cause(ctx), err)} // the study could not start
	case err != nil:
	case last.Status != journal.Complete:
		return last.Error, nil
	case last.Requests.Failed > 0:
		return fmt.Sprintf("%d of %d requests failed: %s", last.Requests.Failed, last.Requests.Sent, last.Requests.Errors[0].Message), nil
	case cfg.Quality.Command != "":
		failure, err = tryScoring(ctx, cfg.Quality, last.Result, o)
		if failure != "" {
			return failure, nil
		}
	}
	_ = os.RemoveAll(dir) // it is only scratch
	return "", err
}
