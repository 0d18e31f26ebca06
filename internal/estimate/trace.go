package estimate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// Trace estimates the sum of a table's tasks, however many. It skips those of size 0 and
// those that failed. Unless any setup is allowed, it leaves out those that name another model
// than the profile's, and gives an ErrSetup if that leaves none.
func (e *Estimator) Trace(ctx context.Context, path string, decimal table.Mark) (*Answer, error) {
	const listed = 8
	var others []string
	var all, foreign int
	a, err := e.Tasks(func(each func(Size) error) error {
		return readTrace(ctx, path, decimal, func(s Size, model string) error {
			all++
			if model != "" && !SameModel(model, e.setup.Model) {
				foreign++
				if len(others) < listed && !slices.Contains(others, ModelName(model)) {
					others = append(others, ModelName(model))
				}
				if e.setup.Model != "" && !e.anySetup {
					return nil
				}
			}
			return each(s)
		})
	})
	switch {
	case err != nil || foreign == 0:
	case e.setup.Model == "":
		if len(others) > 1 {
			a.Warnings.Add(notice.OtherModels, "The trace names several models, such as %.80q, and the profile names none. All its tasks are estimated alike, which the interval does not cover.", others)
		}
	case e.anySetup:
		a.Warnings.Add(notice.OtherModels, "The sum includes tasks of other models than %q, such as %.80q, as if they were its own (%d of %d). The interval does not cover the difference.", e.setup.Model, others, foreign, all)
	case foreign == all:
		return nil, fmt.Errorf("%s: %w; use a profile of the trace's model, or give --any-setup", path, differences{fmt.Sprintf("model: %q, not %.80q", e.setup.Model, others)}.of(e.name))
	default:
		a.Warnings.Add(notice.OtherModels, "The sum leaves out the tasks of other models than %q, such as %.80q (%d of %d). Estimate those from their own profiles.", e.setup.Model, others, foreign, all)
	}
	return a, err
}

// readTrace gives each task's size, and its model if the table names one.
func readTrace(ctx context.Context, path string, decimal table.Mark, each func(s Size, model string) error) error {
	t, err := openTable(path, decimal, "")
	if err != nil {
		return err
	}
	defer t.Close()
	model, err := t.Find(modelTitles)
	if err != nil {
		return err
	}
	return t.EachRecord(func(row table.Row) error {
		size, err := t.size(row)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil || size == (Size{}) {
			return err
		}
		return each(size, row.Cell(model.At))
	})
}
