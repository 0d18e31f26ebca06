// Package wattmark measures the energy of GPUs and CPUs from inside a Go program, and
// predicts that of tasks which it has seen before.
//
// [Open] a [Meter]. It gives a running [Meter.Total], and the energy of any number of
// windows from [Meter.Start]. To predict, take three steps: [Meter.RecordIdle] once,
// [Meter.Record] for each kind of task, and [Meter.Estimate] as often as needed. Profiles
// are kept in the same file that the wattmark command uses. An [Estimator] predicts from
// that file with no meter.
//
// A sensor sees a whole device, so a figure holds all that the device did meanwhile, for
// any goroutine or process. Every [Figure] has a 95 % interval and says what it rests on.
// Where the readings support none, the error wraps [ErrNoFigure]: 0 never stands for unknown.
package wattmark
