package wattmark

import (
	"context"
	"fmt"
	"sync"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
)

// Estimator predicts from a profile file with no meter running, so it needs no GPU. It fits a
// profile once for each change of the file, so it is cheap to call often. It is safe for
// concurrent use.
type Estimator struct {
	choice   meter.Choice
	profiles *estimate.Reader
	checked  sync.Map // of checkedFit, by the profile's name
}

// A checkedFit is a profile's fit, and the same once it was held against the devices here. To find
// those takes far longer than to estimate.
type checkedFit struct{ of, passed *estimate.Estimator }

// NewEstimator fails only for options that [Open] would refuse on any machine. It reads nothing yet.
func NewEstimator(o Options) (*Estimator, error) {
	choice, err := o.choice()
	if err != nil {
		return nil, err
	}
	return &Estimator{choice: choice, profiles: o.profiles()}, nil
}

// Estimate predicts a task's energy. It refuses, with [ErrSetup], a profile that was recorded on
// other devices than those that the options name or, if they name none, than this machine's of the
// same kinds. A machine that has none of a kind takes any profile.
func (e *Estimator) Estimate(ctx context.Context, name string, size Size) (Estimate, error) {
	fit, err := e.profiles.Estimator(name)
	if err != nil {
		return Estimate{}, err
	}
	fit, err = e.checkHere(ctx, name, fit)
	if err != nil {
		return Estimate{}, err
	}
	return predict(fit, size)
}

func (e *Estimator) checkHere(ctx context.Context, name string, fit *estimate.Estimator) (*estimate.Estimator, error) {
	found, _ := e.checked.Load(name)
	if earlier, ok := found.(checkedFit); ok && earlier.of == fit {
		return earlier.passed, nil
	}
	devices, err := record.DevicesHere(ctx, e.choice, fit.Setup())
	if err != nil {
		return nil, e.choice.Names.Spell(err)
	}
	passed, err := fit.For(estimate.Use{Devices: devices})
	if err == nil && ctx.Err() == nil { // a search that was cut short may have missed a device
		e.checked.Store(name, checkedFit{fit, passed})
	}
	return passed, err
}

// EstimateOn predicts a task's energy on hardware that is named as [Meter.Hardware] names it, and
// looks at no device. It refuses, with [ErrSetup], a profile that was recorded on other hardware.
func (e *Estimator) EstimateOn(hardware, name string, size Size) (Estimate, error) {
	fit, err := e.profiles.Estimator(name)
	if err != nil {
		return Estimate{}, err
	}
	recorded := fit.Setup().Hardware()
	if recorded != hardware {
		return Estimate{}, fmt.Errorf("profile %q was recorded on %w (hardware: %q, not %.200q)", name, ErrSetup, recorded, hardware)
	}
	return predictFor(fit, size, estimate.Use{})
}
