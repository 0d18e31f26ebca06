package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// CheckSurvey refuses one that cannot be followed.
func CheckSurvey(p idle.Survey) error {
	if p.Interval <= 0 || p.Interval > time.Hour {
		return fmt.Errorf("an interval of %s cannot be measured; give one above 0, and up to an hour", p.Interval)
	}
	return CheckBatches(p.Batches, p.Repetitions)
}

// CheckBatches bounds the two, and so their product.
func CheckBatches(batches, repetitions int) error {
	if min(batches, repetitions) < 1 || float64(batches)*float64(repetitions) > estimate.MaxRows {
		return fmt.Errorf("batches times repetitions is %d × %d, which cannot be run; give 1 or more of each, and up to %d in all", batches, repetitions, estimate.MaxRows)
	}
	return nil
}

// IdleOutcome is idle power, as idle --json prints it.
type IdleOutcome struct {
	Format   string            `json:"format"`
	File     string            `json:"file"`
	IdleW    figures.Figure    `json:"idle_w"`
	Basis    sensor.Basis      `json:"basis"`
	Devices  []estimate.Device `json:"devices"`
	Warnings notice.List       `json:"warnings"`
}

// Idle surveys idle power and keeps it in the file. progress is told of each batch in a line of text.
func Idle(ctx context.Context, live *meter.Recorder, file string, p idle.Survey, progress func(string)) (*IdleOutcome, error) {
	if err := CheckSurvey(p); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	if _, err := estimate.Writable(ctx, file); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	setup := estimate.SetupOf(live.Devices())
	watts, err := p.Run(ctx, live, func(batch int, watts float64) {
		progress(fmt.Sprintf("Batch %d of %d: %.4g W (%s)", batch, p.Batches, watts, setup.Basis))
	})
	if err != nil {
		return nil, err
	}
	_, err = estimate.Update(ctx, file, func(b *estimate.Book) error {
		b.SetIdle(estimate.NewIdle(live.Devices(), watts))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &IdleOutcome{
		Format:   "wattmark.idle/1",
		File:     file,
		IdleW:    figures.Known(watts),
		Basis:    setup.Basis,
		Devices:  setup.Devices,
		Warnings: IdleWarnings(live, watts),
	}, nil
}

// IdleWarnings is what to know before trusting an idle power of the recorder's devices.
func IdleWarnings(live *meter.Recorder, watts energy.Estimate) notice.List {
	const unsteady = 0.1
	warnings := append(notice.List{}, live.Notes()...)
	warnings = append(warnings, estimate.BusyDoubt(live.Devices(), watts)...)
	if watts.High-watts.Value > unsteady*watts.Value {
		warnings.Add(notice.BaselineUnsteady, "Idle power is known only loosely. Stop other work on these devices, or lengthen the interval.")
	}
	return warnings
}

// establishIdle finds the power that is taken out of the rows, once the devices have worked. The
// recorded one is checked first, as an error in it shifts every row alike, which the fit cannot see.
func (r *recording) establishIdle(ctx context.Context) error {
	const (
		// glance is long enough to tell whether the recorded power has moved by more than slack.
		glance = time.Second
		slack  = 0.1
		// stale is the age past which the room, or what is loaded, has probably changed.
		stale = 24 * time.Hour
	)
	kept := r.keptIdle
	policy := idle.Policy{Length: cmp.Or(r.Baseline, idle.UsualLength)}
	policy.Measuring = func() { r.Progress(fmt.Sprint("Measuring idle power for ", policy.Length)) }
	if kept != nil && r.Baseline == 0 {
		policy.Known = idle.Power{{Watts: kept.Power()}}
		policy.Check = idle.Check{Length: glance, Drift: slack}
	} else {
		policy.Rest = meter.RestAfterLoad
	}
	look, source, err := idle.Establish(ctx, r.live, policy)
	if err != nil {
		return err
	}
	if look.Power == nil {
		return errors.New(look.Reason)
	}
	r.IdleW = figures.Known(look.Power.Sum())
	switch {
	case source == idle.Checked && time.Since(kept.Taken) > stale:
		r.Warnings.AddOnce(notice.IdleOld, "Idle power was recorded on %s. If the room or the loaded models have changed since, record it again.", kept.Taken.Format(time.DateOnly))
	case source == idle.Measured && policy.Known != nil:
		r.Warnings.AddOnce(notice.IdleRemeasured, "Idle power was recorded as %.3g W, which the devices no longer draw, so it was measured again for these rows. "+
			"To replace the recorded one, run wattmark idle with the model loaded and nothing else at work.", kept.Power().Value)
	}
	return nil
}
