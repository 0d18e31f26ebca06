// Package stored fills a profile from rows that were measured before: a result folder, or a table.
// It reads no sensor.
package stored

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// Source is rows that were measured before.
type Source struct {
	// Path is a result folder, or a table.
	Path string
	// Model picks among a result's several, or says which a table is of.
	Model   string
	Decimal table.Mark
}

// Add adds a source's rows to a profile.
func Add(ctx context.Context, t record.Target, s Source) (*record.Outcome, error) {
	if err := estimate.CheckName(t.Name); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	read := s.readTable
	if s.isResult() {
		read = s.readResult
	}
	o := record.NewOutcome(t)
	p, err := read(o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if err := o.Save(ctx, t, p); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	return o, nil
}

func (s Source) isResult() bool {
	info, err := os.Stat(s.Path)
	return filepath.Base(s.Path) == "result.json" || err == nil && info.IsDir()
}

func (s Source) readTable(o *record.Outcome) (p *estimate.Profile, err error) {
	o.IdleW = figures.Null("the joules were taken as given")
	p, o.Skipped, err = source.FromTable(s.Path, s.Model, s.Decimal)
	return p, err
}

func (s Source) readResult(o *record.Outcome) (*estimate.Profile, error) {
	if s.Decimal != 0 {
		return nil, errors.New("--decimal is for a table, and --from is a result; drop it")
	}
	run, err := folder.OpenRun(s.Path)
	if err != nil {
		return nil, err
	}
	p, skipped, warnings, err := source.FromRun(run, s.Model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	o.Skipped = skipped
	o.IdleW = run.Result.Energy.IdleW
	o.Warnings = append(o.Warnings, warnings...)
	return p, nil
}
