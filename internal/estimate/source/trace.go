package source

import (
	"context"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/table"
)

// Trace reads a table's tasks, each time that it is called. It skips those of size 0 and those
// that failed. decimal, if it is not 0, is the decimal mark.
func Trace(ctx context.Context, path string, decimal table.Mark) estimate.Trace {
	return func(each func(s estimate.Size, model string) error) error {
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
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			size, err := t.size(row)
			if err != nil || size == (estimate.Size{}) {
				return err
			}
			return each(size, row.Cell(model.At))
		})
	}
}
