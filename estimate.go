package wattmark

import (
	"github.com/wattmark/wattmark/internal/estimate"
)

// The errors of profiles, to look for with [errors.Is].
var (
	// ErrNoProfile says that nothing is recorded under a name.
	ErrNoProfile = estimate.ErrNoProfile
	// ErrSetup says that a profile was recorded on another setup. The error names the difference.
	ErrSetup = estimate.ErrSetup
)

// Estimate is what a task is expected to cost.
type Estimate struct {
	// EnergyJ leaves idle power out. Its interval is for one run of the task, and its
	// basis is always [Modelled].
	EnergyJ Figure
	// RecordedBasis is that of the profile's rows.
	RecordedBasis Basis
	// Hardware is what they were recorded on, as [Meter.Hardware] names it.
	Hardware string
	// Concurrency is the requests that were in flight when they were recorded, or 0 if unknown.
	Concurrency int
	// Extrapolated says that the size lies outside those recorded.
	Extrapolated bool
	Warnings     []Warning
}

// Estimate predicts a task's energy on the meter's devices. It refuses, with [ErrSetup], a
// profile that was recorded on others. With too few rows the error wraps [ErrNoFigure].
// It fits a profile once for each change of the file, so it is cheap to call often.
func (m *Meter) Estimate(name string, size Size) (Estimate, error) {
	fit, err := m.profiles.Estimator(name)
	if err != nil {
		return Estimate{}, err
	}
	return predictFor(fit, size, estimate.Use{Devices: m.recorder.Devices()})
}

// EstimateFrom predicts a task's energy on whatever setup the profile was recorded on. It
// needs no meter and no GPU. It reads the file, for which "" is wattmark-profiles.toml, each time.
func EstimateFrom(file, name string, size Size) (Estimate, error) {
	fit, err := Options{Profiles: file}.profiles().Estimator(name)
	if err != nil {
		return Estimate{}, err
	}
	return predictFor(fit, size, estimate.Use{})
}

func predictFor(fit *estimate.Estimator, size Size, use estimate.Use) (Estimate, error) {
	fit, err := fit.For(use)
	if err != nil {
		return Estimate{}, err
	}
	return predict(fit, size)
}

func predict(fit *estimate.Estimator, size Size) (Estimate, error) {
	a, err := fit.Task(size.size)
	if err != nil {
		return Estimate{}, err
	}
	joules, err := figure(a.EnergyJ, a.Basis)
	return Estimate{
		EnergyJ:       joules,
		RecordedBasis: Basis(a.Setup.Basis),
		Hardware:      fit.Setup().Hardware(),
		Concurrency:   a.Setup.Concurrency,
		Extrapolated:  a.Extrapolated,
		Warnings:      warnings(a.Warnings),
	}, err
}
