package estimate

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
)

// A Trace gives each of its tasks' size, and its model if that is named.
type Trace func(each func(s Size, model string) error) error

// Trace estimates the sum of the tasks in the file at path, however many. Unless any setup is
// allowed, it leaves out those that name another model than the profile's, and gives an
// ErrSetup if that leaves none.
func (e *Estimator) Trace(path string, tasks Trace) (*Answer, error) {
	const listed = 8
	var others []string
	var all, foreign int
	a, err := e.Tasks(func(each func(Size) error) error {
		return tasks(func(s Size, model string) error {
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
