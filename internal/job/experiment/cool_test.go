package experiment

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// withHeat adds to the bench's exporter a temperature in whole degrees, as a driver gives it.
func (b *bench) withHeat(celsius func(seconds float64) float64) {
	began := time.Now()
	simulator := b.Handler()
	labels := regexp.MustCompile(`DCGM_FI_DEV_POWER_USAGE(\{.*\})`)
	b.front = func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/metrics" {
			return false
		}
		page := httptest.NewRecorder()
		simulator.ServeHTTP(page, r)
		text := page.Body.String()
		fmt.Fprintf(w, "%sDCGM_FI_DEV_GPU_TEMP%s %.0f\n", text, labels.FindStringSubmatch(text)[1], celsius(time.Since(began).Seconds()))
		return true
	}
}

func cooling(degrees, timeConstant float64) func(float64) float64 {
	return func(seconds float64) float64 { return 35 + degrees*math.Exp(-seconds/timeConstant) }
}

func TestAGapEndsOnceTheCardHasCooled(t *testing.T) {
	const most = 100 * time.Second
	for name, c := range map[string]struct {
		celsius  func(float64) float64
		from, to float64
	}{
		"a cool card":    {cooling(0, 1), 30, 33},
		"a hot card":     {cooling(40, 20), 75, 99}, // it is then within a degree of its rest
		"no thermometer": {nil, 100, 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := startBench(t, 1)
			if c.celsius != nil {
				b.withHeat(c.celsius)
			}
			ctx, stop := context.WithTimeout(t.Context(), most)
			defer stop()
			began := time.Now()
			Cool(ctx, b.aim(profileSettings()), b.host)
			if lasted := math.Round(time.Since(began).Seconds()); lasted < c.from || lasted > c.to {
				t.Errorf("%s: it lasted %v s", name, lasted)
			}
		})
	}
}

func TestARestThatTheUserWroteIsKept(t *testing.T) {
	for untilSteady, want := range map[bool]float64{true: 30, false: 60} {
		synctest.Test(t, func(t *testing.T) {
			b := startBench(t, 1)
			b.withHeat(cooling(0, 1))
			cfg := profileSettings()
			cfg.Traffic.Requests = 4
			cfg.Warmup = spec.Warmup{RestSeconds: 60, RestUntilSteady: untilSteady}
			began := time.Now()
			res := b.run(t.Context(), cfg)
			if waited := res.Window.Start.Sub(began).Seconds(); waited < want || waited > want+5 {
				t.Errorf("until steady %v: the window began after %v s", untilSteady, waited)
			}
		})
	}
}
