package testbench

import "testing"

// Under -short a benchmark is only rehearsed: it runs at a small size and checks its results,
// but is not held to its targets, which need the full size and a quiet machine.

// Size is a benchmark's full size, or the brief one under -short.
func Size[T any](full, brief T) T {
	if testing.Short() {
		return brief
	}
	return full
}

// Under reports a benchmark's figure, and wants it under its target.
func Under(b *testing.B, figure, target float64, unit string) {
	b.Helper()
	b.ReportMetric(figure, unit)
	if !testing.Short() && !(figure < target) {
		b.Errorf("got %.4g %s, want under %.4g", figure, unit, target)
	}
}
