// Package record conducts what fills a profile file: the measuring of idle power, and of a
// task that is run again and again. The command line and the library share it, so it knows
// of a task only that it returns its size.
package record

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	// DefaultRuns is enough for an interval that assumes nothing of the noise.
	DefaultRuns = estimate.AmpleRows
	// jitter is added at random before each run, so that they meet the sensor's updates at every phase.
	jitter = 100 * time.Millisecond
)

// Target is where rows go.
type Target struct {
	File, Name string
	// Reset drops the profile's earlier rows, once there are new ones.
	Reset bool
}

// A Task does its work once. The zero Size skips that run.
type Task func(ctx context.Context, run int) (estimate.Size, error)

// Plan is a task, and how to record it.
type Plan struct {
	Target
	Task Task
	Runs int
	// Model is the one that does the task, if that is known.
	Model string
	// Identify, if set, gives the weights and the engine's version, as far as they are known.
	Identify func(context.Context) (weights, engineVersion string)
	// Prepare, if set, readies the task once the file is known to take its rows.
	Prepare func(context.Context) error
	// OnCPU, if set, says in a clause that the CPU runs some of the prepared model, or else "".
	OnCPU func(context.Context) string
	// Baseline, if it is not 0, is how long to measure idle power in place of the recorded one.
	Baseline time.Duration
	// Whole keeps none of the runs if ctx is cancelled before the last is measured. If ctx ends with
	// a cause of its own, as when the caller has been killed, they stay in a profile apart.
	Whole bool
	// Progress, if set, is told of each step in a line of text.
	Progress func(string)
}

// Outcome is what a recording did, as record --json prints it.
type Outcome struct {
	Format  string `json:"format"`
	File    string `json:"file"`
	Added   int    `json:"added"`
	Skipped int    `json:"skipped"`
	// IdleW is what was taken out of the new rows.
	IdleW figures.Figure `json:"idle_w"`
	// Profile is what `profiles show --json` prints.
	Profile  estimate.Summary `json:"profile"`
	Warnings notice.List      `json:"warnings"`
}

// NewOutcome is that of a recording which has done nothing yet.
func NewOutcome(t Target) *Outcome {
	return &Outcome{Format: "wattmark.recording/1", File: t.File, Warnings: notice.List{}}
}

// Save adds p to the target, with the warnings so far, and completes the outcome.
func (o *Outcome) Save(ctx context.Context, t Target, p *estimate.Profile) error {
	return o.replaceDraft(ctx, t, p, draft{})
}

func (o *Outcome) replaceDraft(ctx context.Context, t Target, p *estimate.Profile, d draft) error {
	p.Doubt(o.Warnings)
	book, err := estimate.Update(ctx, t.File, func(b *estimate.Book) error {
		b.Withdraw(d.name, d.id)
		return b.Add(t.Name, p, t.Reset)
	})
	if err != nil {
		return err
	}
	if book.Profiles[t.Name].Repeats() {
		o.Warnings.AddOnce(notice.RepeatedRows, "The profile already had these very rows. They now count twice; --reset starts anew.")
	}
	o.Added = len(p.Rows())
	o.Profile, err = book.Summarize(t.Name)
	return err
}

type recording struct {
	Plan
	*Outcome
	live  *meter.Recorder
	setup estimate.Setup
	rows  []estimate.Row
	draft draft
	// keptIdle is the file's idle power for these devices, or nil.
	keptIdle *estimate.Idle
	// like is a row that the profile has or will have, if there is one yet.
	like *estimate.Row
	// unresolved is why the last run that has no energy has none.
	unresolved string
	// seconds and joules are the sums over the rows.
	seconds, joules float64
}

// Run records a task. If that fails, nothing is recorded. If ctx ends, the runs that were
// finished are, unless they would replace a profile or the plan is Whole; both an outcome and an
// error then come back.
func Run(ctx context.Context, live *meter.Recorder, p Plan) (*Outcome, error) {
	if p.Runs < 1 || p.Runs > estimate.MaxRows {
		return nil, notice.BadInput{Err: fmt.Errorf("%d runs cannot be recorded; ask for 1 to %d", p.Runs, estimate.MaxRows)}
	}
	setup := estimate.SetupOf(live.Devices())
	setup.Model = p.Model
	if p.Identify != nil {
		setup.Weights, setup.EngineVersion = p.Identify(ctx)
	}
	book, err := p.check(ctx, setup)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if p.Progress == nil {
		p.Progress = func(string) {}
	}
	r := &recording{Plan: p, Outcome: NewOutcome(p.Target), live: live, setup: setup, draft: newDraft(p, book)}
	earlier := book.Profiles[p.Name]
	if earlier != nil && !p.Reset {
		r.like = &earlier.Recordings[0].Rows[0]
	}
	r.keptIdle = book.IdleOf(live.Devices())
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	for run := 0; run < p.Runs && err == nil; run++ {
		r.keep(ctx)
		err = r.once(ctx, run)
	}
	return r.conclude(ctx, err)
}

// conclude stores the recording, or withdraws it. err is what cut it short, if anything did.
func (r *recording) conclude(ctx context.Context, err error) (*Outcome, error) {
	// What was measured is worth a wait for the lock, but Ctrl-C must not hang on one that is stuck.
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, cancel) })()
	callerGone := r.Whole && ctx.Err() != nil && !errors.Is(context.Cause(ctx), context.Canceled)
	switch {
	case err != nil && callerGone: // the draft stays, as after a kill
		return nil, err
	case err != nil && (ctx.Err() == nil || r.Reset || r.Whole || len(r.rows) == 0):
		return nil, r.withdraw(saving, err)
	case len(r.rows) == 0 && r.unresolved != "":
		return nil, fmt.Errorf("nothing was recorded, as no run has an energy: %s", r.unresolved)
	case len(r.rows) == 0:
		return nil, errors.New("nothing was recorded, as every run gave a size of 0")
	}
	r.Warnings.Merge(r.doubts()...)
	if saveErr := r.replaceDraft(saving, r.Target, r.profile(), r.draft); saveErr != nil {
		return nil, &Unsaved{saveErr, r.draft, r.rows}
	}
	return r.Outcome, err
}

// doubts is the warnings about the rows so far, taken together.
func (r *recording) doubts() (warnings notice.List) {
	if r.unresolved != "" {
		warnings.Add(notice.RunsUnresolved, "Some runs have no energy and are left out, which may tilt the fit: %s.", r.unresolved)
	}
	idleW := *r.IdleW.Estimate
	return slices.Concat(warnings, estimate.IdleDoubt(idleW, r.seconds, r.joules), estimate.BusyDoubt(r.live.Devices(), idleW))
}

func (p Plan) check(ctx context.Context, setup estimate.Setup) (*estimate.Book, error) {
	if err := estimate.CheckName(p.Name); err != nil {
		return nil, err
	}
	book, err := estimate.Writable(ctx, p.File)
	if err == nil && !p.Reset {
		err = book.Admits(p.Name, setup)
	}
	return book, err
}

// prepare finds idle power if the task has a warm-up. Any other's first run serves as one.
func (r *recording) prepare(ctx context.Context) error {
	if r.Prepare != nil {
		r.Progress("Warming up")
		if err := r.Prepare(ctx); err != nil {
			return err
		}
	}
	if r.OnCPU != nil && meter.OnlyGPUs(r.live.Devices()) {
		evidence := r.OnCPU(ctx)
		if evidence != "" {
			return meter.CPUMissed(evidence)
		}
	}
	if err := r.live.Settle(ctx, r.live.Now()); err != nil {
		return err
	}
	if r.Prepare == nil {
		return nil
	}
	return r.establishIdle(ctx)
}

// once leaves the devices quiet beside the run, which is what resolves a short one's edges.
func (r *recording) once(ctx context.Context, run int) error {
	if err := r.live.Sleep(ctx, rand.N(jitter)); err != nil {
		return err
	}
	from := r.live.Mark()
	defer from.Release()
	size, err := r.Task(ctx, run)
	to := r.live.Now()
	if err != nil {
		return err
	}
	tell := func(what string) { r.Progress(fmt.Sprintf("Run %d of %d: %s", run+1, r.Runs, what)) }
	if size == (estimate.Size{}) {
		r.Skipped++
		tell("skipped")
		return r.live.Settle(ctx, to)
	}
	err = size.Check()
	if err == nil && r.like != nil && size.InTokens() != r.like.InTokens() {
		err = fmt.Errorf("its size (%v) is not of the profile's kind (%v); keep to tokens or to a magnitude, or use another name", size, r.like.Size)
	}
	if err != nil {
		return fmt.Errorf("run %d: %w", run+1, err)
	}
	res, err := r.live.Window(ctx, journal.Window{From: from.At, To: &to})
	if err != nil {
		return err
	}
	total := res.Energy.TotalJ
	if total.Estimate == nil {
		r.Skipped++
		r.unresolved = total.Reason
		tell("no energy figure")
		return nil
	}
	r.Warnings.Merge(res.Warnings...)
	if r.IdleW.Estimate == nil {
		if err := r.establishIdle(ctx); err != nil {
			return err
		}
	}
	// Not held above 0: to drop or raise the runs that noise took below idle would bias the fit.
	seconds := energy.Window{From: from.At, To: to}.Seconds()
	above := total.Estimate.Minus(r.IdleW.Estimate.Times(seconds))
	r.seconds += seconds
	r.joules += above.Value
	r.rows = append(r.rows, estimate.NewRow(size, above.Value))
	r.like = &r.rows[0]
	tell(fmt.Sprintf("%v, %.4g J above idle (%s)", size, above.Value, *res.Energy.Basis))
	return nil
}
