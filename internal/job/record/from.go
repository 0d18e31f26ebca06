package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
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

// From adds a source's rows to a profile. It reads no sensor.
func From(ctx context.Context, t Target, s Source) (*Outcome, error) {
	if err := estimate.CheckName(t.Name); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	o := newOutcome(t)
	p, err := s.read(o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if err := o.save(ctx, t, p, draft{}); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	return o, nil
}

func (s Source) read(o *Outcome) (p *estimate.Profile, err error) {
	if info, err := os.Stat(s.Path); filepath.Base(s.Path) != "result.json" && (err != nil || !info.IsDir()) {
		o.IdleW = result.Null("the joules were taken as given")
		p, o.Skipped, err = source.FromTable(s.Path, s.Model, s.Decimal)
		return p, err
	}
	if s.Decimal != 0 {
		return nil, errors.New("--decimal is for a table, and --from is a result; drop it")
	}
	run, err := folder.OpenRun(s.Path)
	if err != nil {
		return nil, err
	}
	var warnings notice.List
	p, o.Skipped, warnings, err = source.FromRun(run, s.Model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	o.IdleW = run.Result.Energy.IdleW
	o.Warnings = append(o.Warnings, warnings...)
	return p, nil
}
