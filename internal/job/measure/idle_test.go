package measure

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A resting is a card's power around 4 s of work at 300 W.
type resting struct {
	before float64
	// after is the power at a time since the work.
	after func(seconds float64) float64
	// use is the utilization that the exporter shows throughout, if it is not 0.
	use         float64
	interrupted bool
}

func level(watts float64) func(float64) float64 { return func(float64) float64 { return watts } }

// measureAround returns the result, and how long the run went on after the work.
func measureAround(t *testing.T, c resting) (res *result.Result, waited time.Duration) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		card := sim.NewCard(sim.DefaultSensor(), 1)
		card.Draw(c.before)
		time.Sleep(2 * time.Second)
		exporter := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			r := card.Read(time.Now())
			const labels = `{gpu="0",UUID="GPU-1",modelName="NVIDIA L40S"}`
			fmt.Fprintf(w, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION%s %.0f\nDCGM_FI_DEV_POWER_USAGE_INSTANT%s %g\n", labels, 1000*r.CounterJ, labels, r.InstantW)
			if c.use > 0 {
				fmt.Fprintf(w, "DCGM_FI_DEV_GPU_UTIL%s %g\nDCGM_FI_DEV_POWER_MGMT_LIMIT%s 350\n", labels, c.use, labels)
			}
		})
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var ended time.Time
		fallen := make(chan struct{})
		work := func() (runner.Exit, error) {
			card.Draw(300)
			time.Sleep(4 * time.Second)
			ended = time.Now()
			go func() {
				defer close(fallen)
				for time.Since(ended) < 10*time.Second {
					card.Draw(c.after(time.Since(ended).Seconds()))
					time.Sleep(20 * time.Millisecond)
				}
			}()
			if c.interrupted {
				interrupt()
			}
			return runner.Exit{}, nil
		}
		measurement := meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}, BaselineSeconds: 3}
		var err error
		res, err = Run(ctx, spec.Measure{Args: []string{"work"}, ResultsDir: dir, Measurement: measurement},
			Options{Transport: testbench.InProcess{Handler: exporter}, Execute: work})
		testbench.Must(t, err)
		waited = time.Since(ended)
		<-fallen
	})
	return res, waited
}

func TestIdlePowerIsThatOfTheWarmedCard(t *testing.T) {
	t.Parallel()
	tail := func(seconds float64) float64 {
		if seconds < 1.8 {
			return 80
		}
		return 60
	}
	falling := func(to, constant float64) func(float64) float64 {
		return func(seconds float64) float64 { return to + (300-to)*math.Exp(-seconds/constant) }
	}
	for name, c := range map[string]struct {
		resting
		// The interval must hold idleW, and be no wider than widestW.
		idleW, widestW float64
		longestWait    float64
		warning        notice.Code
	}{
		"straight back":                {resting{before: 60, after: level(60)}, 60, 2.5, 1.1, ""},
		"a tail":                       {resting{before: 60, after: tail}, 60, 2.5, 3, ""},
		"a gradual fall":               {resting{before: 60, after: falling(60, 1)}, 60, 2.5, 6, ""},
		"a fall that outlasts it":      {resting{before: 60, after: falling(60, 4)}, 60, 40, 8.5, notice.BaselineUnsteady},
		"stays up":                     {resting{before: 60, after: level(100)}, 100, 4, 6, notice.IdleChanged},
		"stays up a little":            {resting{before: 60, after: level(64)}, 64, 2.5, 6, ""},
		"falls gradually, and not far": {resting{before: 60, after: falling(100, 0.8)}, 100, 10, 8.5, notice.IdleChanged},
		"stays up, and is interrupted": {resting{before: 60, after: level(100), interrupted: true}, 100, 45, 1, notice.BaselineUnsteady},
		"other work in the baseline":   {resting{before: 180, after: level(60)}, 60, 2.5, 6, notice.IdleChanged},
		"lower afterwards":             {resting{before: 64, after: level(60)}, 64, 7, 6, ""},
		"other work afterwards":        {resting{before: 60, after: level(340)}, 60, 2.5, 6, ""},
		"an engine that spins":         {resting{before: 110, after: level(110), use: 100}, 110, 4, 1.1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			res, waited := measureAround(t, c.resting)
			idle := res.Energy.IdleW.Estimate
			if idle == nil {
				t.Fatal(res.Energy.IdleW.Reason)
			}
			if c.idleW < idle.Low || c.idleW > idle.High {
				t.Errorf("%+v does not hold %g W", *idle, c.idleW)
			}
			if idle.High-idle.Low > c.widestW {
				t.Errorf("%+v is over %g W wide", *idle, c.widestW)
			}
			if waited.Seconds() > c.longestWait {
				t.Errorf("it went on for %v after the work, want at most %g s", waited, c.longestWait)
			}
			for _, code := range []notice.Code{notice.IdleChanged, notice.BaselineUnsteady, notice.BaselineBusy} {
				if res.Warnings.Has(code) != (code == c.warning) {
					t.Errorf("got %v, want only %q", res.Warnings, c.warning)
				}
			}
		})
	}
}

func TestACardThatIsAlwaysAtWorkHasNoIdlePower(t *testing.T) {
	t.Parallel()
	res, _ := measureAround(t, resting{before: 240, after: level(240), use: 95})
	if res.Energy.AboveIdleJ.Estimate != nil {
		t.Errorf("got %+v above an idle of %+v", *res.Energy.AboveIdleJ.Estimate, *res.Energy.IdleW.Estimate)
	}
	if !res.Warnings.Has(notice.BaselineBusy) {
		t.Errorf("got %v, want a warning of the busy baseline", res.Warnings)
	}
}
