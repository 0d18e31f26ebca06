package estimate

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Answer is an estimate, as estimate --json prints it.
type Answer struct {
	Format  string `json:"format"`
	Profile string `json:"profile"`
	// EnergyJ is above idle and for all of the Tasks, with a 95 % prediction interval. It is nil with under 5
	// rows, or if they are no more than idle.
	EnergyJ figures.Figure `json:"energy_j"`
	// Basis is always modelled. That of the rows behind it is the setup's.
	Basis sensor.Basis `json:"basis"`
	// Extrapolated says that some task lies outside the recorded sizes.
	Extrapolated      bool        `json:"extrapolated"`
	Tasks             int         `json:"tasks"`
	ExtrapolatedTasks int         `json:"extrapolated_tasks"`
	Rows              int         `json:"rows"`
	Fit               *Fit        `json:"fit"`
	Setup             Setup       `json:"setup"`
	Warnings          notice.List `json:"warnings"`
}

// Estimator answers from one profile, as it was when the estimator was made. It fits
// once, and is safe for concurrent use.
type Estimator struct {
	name string
	// whole is the profile at all its loads. The rest is of its rows at one concurrency.
	whole    *Profile
	setup    Setup
	rows     int
	inTokens bool
	// byTotal is a fit of its own, so that its interval covers not knowing the split.
	bySize, byTotal func() (*model, error)
	doubts, caveats notice.List
	// commonError is the share by which the rows may all be off together, which no fit can see.
	commonError float64
}

// Estimator makes the estimator of the named profile, at the concurrency of its first recording.
func (b *Book) Estimator(name string) (*Estimator, error) {
	p, err := b.Profile(name)
	if err != nil {
		return nil, err
	}
	whole := &Profile{p.Setup, slices.Clone(p.Recordings)}
	return newEstimator(name, whole, p.at(p.concurrencyOf(p.Recordings[0]))), nil
}

func newEstimator(name string, whole, p *Profile) *Estimator {
	rows := p.Rows()
	e := &Estimator{name: name, whole: whole, doubts: p.Doubts(), setup: p.Setup, rows: len(rows), inTokens: p.InTokens(), commonError: p.commonError()}
	e.setup.Devices = append([]Device{}, p.Setup.Devices...)
	e.bySize = sync.OnceValues(func() (*model, error) { return fit(rows) })
	e.byTotal = sync.OnceValues(func() (*model, error) {
		totals := slices.Clone(rows)
		for i := range totals {
			totals[i].Size = totals[i].total()
		}
		return fit(totals)
	})
	switch p.Setup.Basis {
	case Unstated:
		e.caveats.Add(notice.AsGiven, "The profile's joules were taken as given. Their basis and hardware are not known, nor whether they leave idle power out.")
	case sensor.Simulated, sensor.Modelled:
		e.caveats.Add(notice.NotMeasured, "The profile's rows are themselves %s, not measured. The interval does not cover their error.", p.Setup.Basis)
	}
	return e
}

// Profile is all that was recorded, at every load. It must not be changed.
func (e *Estimator) Profile() *Profile { return e.whole }

// NewAnswer has no figure yet, and only the warnings that concern the setup.
func (e *Estimator) NewAnswer() *Answer {
	return &Answer{Format: "wattmark.estimate/1", Profile: e.name, Basis: sensor.Modelled, Rows: e.rows, Setup: e.setup, Warnings: append(notice.List{}, e.caveats...)}
}

// Setup is what the profile was recorded on.
func (e *Estimator) Setup() Setup { return e.setup }

// Use is where the estimated tasks are to run.
type Use struct {
	// Devices is nil where none can be read, which leaves the hardware unchecked.
	Devices []sensor.Device
	// Concurrency is 0 if it is not stated.
	Concurrency int
	// AnySetup makes a warning of what would be refused.
	AnySetup bool
}

// For returns an estimator for a use, or an ErrSetup if that is not the profile's setup.
func (e *Estimator) For(use Use) (*Estimator, error) {
	if use.Concurrency != 0 && !Alike(e.setup.Concurrency, use.Concurrency) {
		part := e.whole.at(use.Concurrency)
		if len(part.Recordings) > 0 {
			e = newEstimator(e.name, e.whole, part)
		}
	}
	checked := *e
	checked.caveats = slices.Clone(e.caveats)
	var diff differences
	known := len(e.setup.Devices) > 0
	if known && len(use.Devices) > 0 {
		diff = e.setup.hardwareDiff(SetupOf(use.Devices))
	} else if known {
		checked.caveats.Add(notice.SetupUnchecked, "The setup was not compared with any device here. The estimate holds only for %s.", e.setup.Hardware())
	}
	recorded := e.setup.Concurrency
	switch {
	case use.Concurrency != 0 && recorded == 0:
		checked.caveats.Add(notice.ConcurrencyUnknown, "The profile does not say at what concurrency it was recorded.")
	case use.Concurrency != 0 && !Alike(recorded, use.Concurrency):
		diff.note("concurrency", recorded, use.Concurrency)
	}
	if len(diff) > 0 {
		mismatch := diff.of(e.name)
		if !use.AnySetup {
			return nil, mismatch
		}
		checked.caveats.Add(notice.OtherSetup, "The %v. The interval does not cover the difference.", mismatch)
	}
	return &checked, nil
}

// Task estimates a single task.
func (e *Estimator) Task(s Size) (*Answer, error) {
	return e.Tasks(func(each func(Size) error) error { return each(s) })
}

// Tasks estimates the sum of tasks that are all sized alike. The interval is the sum of
// theirs, since the fit's error is the same each time that a size comes round.
func (e *Estimator) Tasks(tasks func(each func(Size) error) error) (*Answer, error) {
	a := e.NewAnswer()
	a.Warnings = slices.Insert(a.Warnings, 0, e.doubts...)
	var m *model
	var unfit error
	var sum energy.Estimate
	var scatter float64
	var unsplit bool
	err := tasks(func(s Size) error {
		if err := s.Check(); err != nil {
			return err
		}
		switch {
		case s.InTokens() && !e.inTokens:
			return fmt.Errorf("profile %q was recorded by magnitude, not by tokens; give a magnitude", e.name)
		case s.InTokens() == e.inTokens:
			m, unfit = e.bySize()
		default:
			m, unfit = e.byTotal()
			unsplit = true
		}
		a.Tasks++
		if m != nil {
			joules, extrapolated := m.predict(s)
			sum = sum.Plus(joules)
			scatter += m.scatter(joules.Value)
			if extrapolated {
				a.Extrapolated = true
				a.ExtrapolatedTasks++
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case unfit != nil:
		a.EnergyJ = figures.Null(unfit.Error())
	case m == nil:
		a.EnergyJ = figures.Null("no task was given")
	case sum.Value <= 0:
		a.EnergyJ = figures.Null("the recorded tasks drew no more than idle power; record idle again on a quiet machine, and check that the devices counted do the work")
	default:
		common := e.commonError * sum.Value
		sum.Low = max(0, sum.Value-math.Hypot(sum.Value-sum.Low, common))
		sum.High = sum.Value + math.Hypot(sum.High-sum.Value, common)
		a.EnergyJ = figures.Known(sum)
		a.Fit = m.describe()
		a.warnOfFit(unsplit)
		if scatter >= sum.Value && !unsplit {
			a.Warnings.Add(notice.NoisyFit, "The recorded rows scatter about the fit by more than this estimate, so it may be mostly noise. Record more and longer tasks, on a quiet machine.")
		}
	}
	return a, nil
}

func (a *Answer) warnOfFit(unsplit bool) {
	const outside = "outside the sizes that were recorded. The interval is widened for that, but nothing there has tested it; record such sizes too."
	if a.Extrapolated && a.Tasks == 1 {
		a.Warnings.Add(notice.Extrapolated, "This task lies %s", outside)
	} else if a.Extrapolated {
		a.Warnings.Add(notice.Extrapolated, "%d of the %d tasks fell %s", a.ExtrapolatedTasks, a.Tasks, outside)
	}
	if unsplit {
		a.Warnings.Add(notice.SplitUnknown, "A magnitude does not say how many of its tokens are output, which cost far more than input. Give input and output tokens apart for a much closer estimate.")
	}
	if a.Fit.Sizes < minSizes {
		a.Warnings.Add(notice.FewSizes, "It takes %d different sizes to show how energy grows, and the profile has %d. At any other size, the interval allows for growth from none to quadratic.", minSizes, a.Fit.Sizes)
	}
}
