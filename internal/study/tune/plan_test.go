package tune

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheForecastIsOfTheRunsThatASweepHasUseFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	testbench.Must(t, os.WriteFile(path, []byte("serving_mode: server\nengine: sim\nsweep: {server.traffic.concurrency: [1, 4, 16]}"), 0o600))
	for maxRuns, want := range map[int]int{0: 8, 100: 8, 7: 7} {
		f, err := llem.ReadFile(path)
		testbench.Must(t, err)
		o := Options{MaxRuns: maxRuns}
		o.Host.Getenv, o.Complete = func(string) string { return "" }, func(*spec.Experiment) {}
		p, err := NewPlan(t.Context(), f, o)
		testbench.Must(t, err)
		if v := p.Preview(); v.ForecastRuns != want || v.ForecastS != p.study.Forecast(want) {
			t.Errorf("with at most %d, got %d runs in %g s", maxRuns, v.ForecastRuns, v.ForecastS)
		}
	}
}
