package loads

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file answers what estimate is asked of a trace, or of a task at a load that has no rows.

// MaxRequests bounds the memory that a trace with times takes.
const MaxRequests = 10_000_000

// Answer is an estimate. Only that of a trace with times has the keys from predicted on.
type Answer struct {
	estimate.Answer
	// Footprint is that of `energy_j`, and is given only with rates.
	Footprint *result.Footprint `json:"footprint,omitempty"`
	*Timed
}

// Energy is the estimate in a result's terms, to be priced as one is.
func (a *Answer) Energy() figures.Energy {
	return figures.Energy{Basis: &a.Basis, TotalJ: a.EnergyJ, JPerOutputToken: figures.Null("an estimate is of whole tasks")}
}

// Asking is how a trace is to be taken.
type Asking struct {
	// Sum adds its tasks up whatever their times, as when the user states their concurrency.
	Sum bool
	// Speed, if it is not 0, has the run predicted from the arrivals, at so many times their speed.
	Speed float64
	// AnySetup keeps the tasks of other models, and sums the rows of a profile that has no runs.
	AnySetup bool
}

// Trace estimates a trace: by its times if it has them, and otherwise as the sum of its tasks.
func Trace(ctx context.Context, e *estimate.Estimator, trace *source.Trace, asking Asking) (*Answer, error) {
	model, noModel := Learn(e.Profile())
	// Joules that were taken as given are of no known load.
	sum := asking.Sum || noModel != nil && (asking.AnySetup || e.Setup().Concurrency == 0 || !e.Profile().InTokens())
	var starts, ends bool
	var err error
	if !sum || asking.Speed != 0 {
		starts, ends, err = trace.ReadTimes()
		if err != nil {
			return nil, err
		}
	}
	if asking.Speed != 0 && !starts {
		return nil, NoArrivals(trace)
	}
	filter := modelFilter{model: e.Setup().Model, keepOthers: asking.AnySetup}
	var flights []estimate.Flight
	tasks := func(each func(estimate.Size) error) error {
		return trace.Each(ctx, func(task source.Task) (err error) {
			if !filter.keeps(task.Model) {
				return nil
			}
			if starts {
				flights, err = Collect(flights, task, trace)
			}
			if err != nil || starts && (model != nil || !ends) {
				return err
			}
			return each(task.Size)
		})
	}
	summed, err := e.Tasks(tasks)
	if err != nil {
		return nil, err
	}
	a := &Answer{Answer: *summed}
	Order(flights)
	predicted := !ends || asking.Speed != 0
	switch {
	case len(flights) == 0:
		a.warnOfSum(e.Profile(), asking)
	case model != nil && predicted:
		Hasten(flights, asking.Speed)
		a = newAnswer(e, model.Predict(flights, 1), len(flights))
	case model != nil:
		a = newAnswer(e, model.AsItRan(flights), len(flights))
	case predicted || !estimate.Alike(demandOf([][]estimate.Flight{flights}).concurrency(), float64(e.Setup().Concurrency)):
		why := fmt.Errorf("%w; to add the tasks up as if %d were in flight throughout, use wattmark estimate --concurrency %[2]d", noModel, e.Setup().Concurrency)
		a = newAnswer(e, Unknown(why, predicted), len(flights))
	}
	if err := filter.judge(&a.Answer); err != nil {
		return nil, fmt.Errorf("%s: %w", trace.Path(), err)
	}
	return a, nil
}

// NoArrivals is the error of a trace that should say when its requests came.
func NoArrivals(trace *source.Trace) error {
	return fmt.Errorf("%s does not say when its requests came; give it the columns start_s, input_tokens and output_tokens", trace.Path())
}

// Collect adds a task of a trace to the flights so far.
func Collect(flights []estimate.Flight, task source.Task, trace *source.Trace) ([]estimate.Flight, error) {
	if len(flights) == MaxRequests {
		return nil, fmt.Errorf("%s has over %d requests; split it", trace.Path(), MaxRequests)
	}
	return append(flights, task.Flight), nil
}

// Order sorts a trace's flights, and counts their starts from the earliest. The order of its rows leaves no mark.
func Order(flights []estimate.Flight) {
	if len(flights) == 0 {
		return
	}
	slices.SortFunc(flights, func(a, b estimate.Flight) int {
		if a.StartS != b.StartS {
			return cmp.Compare(a.StartS, b.StartS)
		}
		return cmp.Compare(turnOf(a), turnOf(b))
	})
	earliest := flights[0].StartS
	for i := range flights {
		flights[i].StartS -= earliest
	}
}

// turnOf places a request among those of the same start. It scrambles their sizes, as serving
// the short ones first would shorten the waits.
func turnOf(f estimate.Flight) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (uint64(f.Output)<<32 | uint64(f.Input)) * goldenRatio
}

// Hasten makes arrivals come so many times as fast. A speed of 0 leaves them.
func Hasten(arrivals []estimate.Flight, speed float64) {
	if speed == 0 {
		return
	}
	for i := range arrivals {
		arrivals[i].StartS /= speed
	}
}

func newAnswer(e *estimate.Estimator, f Forecast, tasks int) *Answer {
	a := &Answer{Answer: *e.NewAnswer(), Timed: &f.Timed}
	a.EnergyJ = f.AboveIdleJ
	a.Tasks = tasks
	a.Rows = len(e.Profile().Rows())
	a.Extrapolated = f.Extrapolated
	a.Warnings = append(a.Warnings, f.Warnings...)
	return a
}

// warnOfSum says at which load tasks were added up, if the user did not, and there is a doubt.
func (a *Answer) warnOfSum(p *estimate.Profile, asking Asking) {
	switch {
	case asking.Sum || a.Tasks < 2 || !p.InTokens():
	case a.Setup.Concurrency == 0:
		a.Warnings.Add(notice.ConcurrencyUnknown, "The profile does not say at what load it was recorded, so the tasks are added up whatever their times.")
	default:
		a.Warnings.Add(runcode.OtherLoad, "The tasks are added up as if %d were in flight throughout, and the interval covers no other load. "+
			"For that, give a trace with start_s to a profile that holds runs.", a.Setup.Concurrency)
	}
}

// PredictsTask reports whether a task at some concurrency is predicted from a profile's runs, as
// none of its rows are of that concurrency.
func PredictsTask(p *estimate.Profile, size estimate.Size, concurrency int) bool {
	const mostTogether = 1_000_000
	hasRun := func(r estimate.Recording) bool { return r.Run != nil }
	recorded := func(c int) bool { return estimate.Alike(c, concurrency) }
	if concurrency == 0 || concurrency > mostTogether || !size.InTokens() {
		return false
	}
	return slices.ContainsFunc(p.Recordings, hasRun) && !slices.ContainsFunc(p.Concurrencies(), recorded)
}

// Task estimates one task, among so many of its size if concurrency is not 0.
func Task(e *estimate.Estimator, size estimate.Size, concurrency int) (*Answer, error) {
	if !PredictsTask(e.Profile(), size, concurrency) {
		a, err := e.Task(size)
		if err != nil {
			return nil, err
		}
		return &Answer{Answer: *a}, nil
	}
	model, err := Learn(e.Profile())
	if err != nil {
		return nil, err
	}
	together := slices.Repeat([]estimate.Flight{{Input: int32(size.Input), Output: int32(size.Output)}}, concurrency)
	f := model.Predict(together, 1)
	f.AboveIdleJ = f.AboveIdleJ.Per(float64(concurrency))
	a := newAnswer(e, f, 1)
	a.Timed = nil
	a.Setup.Method = estimate.Attributed
	a.Setup.Concurrency = concurrency
	return a, nil
}

// A modelFilter leaves out the tasks that name another model than the profile's.
type modelFilter struct {
	model      string
	keepOthers bool

	others       []string
	all, foreign int
}

func (f *modelFilter) keeps(model string) bool {
	const listed = 8
	f.all++
	if model == "" || estimate.SameModel(model, f.model) {
		return true
	}
	f.foreign++
	same := func(other string) bool { return estimate.SameModel(other, model) }
	if len(f.others) < listed && !slices.ContainsFunc(f.others, same) {
		f.others = append(f.others, estimate.ModelName(model))
	}
	return f.model == "" || f.keepOthers
}

// judge warns of other models, or gives an estimate.ErrSetup if that left no task.
func (f *modelFilter) judge(a *estimate.Answer) error {
	switch {
	case f.foreign == 0:
	case f.model == "":
		if len(f.others) > 1 {
			a.Warnings.Add(runcode.OtherModels, "The trace names several models, such as %.80q, and the profile names none. All its tasks are estimated alike, which the interval does not cover.", f.others)
		}
	case f.keepOthers:
		a.Warnings.Add(runcode.OtherModels, "The sum includes tasks of other models than %q, such as %.80q, as if they were its own (%d of %d). The interval does not cover the difference.", f.model, f.others, f.foreign, f.all)
	case f.foreign == f.all:
		return fmt.Errorf("profile %q was recorded on %w (model: %q, not %.80q); use a profile of the trace's model, or give --any-setup", a.Profile, estimate.ErrSetup, f.model, f.others)
	default:
		a.Warnings.Add(runcode.OtherModels, "The sum leaves out the tasks of other models than %q, such as %.80q (%d of %d). Estimate those from their own profiles.", f.model, f.others, f.foreign, f.all)
	}
	return nil
}
