package tune

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/sensor/control"
)

// This file crosses a sweep with the power limits and the clocks that flags give.

// crossWithCards only reads the cards. The starting point leaves them as they are.
func (p *Plan) crossWithCards(ctx context.Context, first spec.Experiment) error {
	const mostSettings = 100_000
	limits := distinct(p.o.PowerLimits)
	clocks := distinct(p.o.Clocks)
	if len(p.study.Cells)*(1+len(limits))*(1+len(clocks)) > mostSettings {
		return fmt.Errorf("with the sweep, the limits and clocks make over %d settings; give fewer", mostSettings)
	}
	var settings []spec.GPU
	for _, watts := range limits {
		settings = append(settings, spec.GPU{PowerLimitW: watts})
	}
	for _, mhz := range clocks {
		settings = append(settings, spec.GPU{ClockMHz: int(mhz)})
	}
	if len(settings) == 0 {
		return nil
	}
	cards, err := experiment.CardsToChange(ctx, first, p.o.Host, settings)
	if err != nil {
		return first.Explain(err)
	}
	var ownWatts float64
	if len(limits) > 0 && len(cards) > 0 {
		ownWatts, err = control.New(p.o.Host.CacheDir).LimitOf(cards[0])
		if err != nil {
			return err
		}
	}
	if err := p.study.Vary(spec.PowerLimitKey, "", ownWatts, limits); err != nil {
		return fmt.Errorf("--power-limits: %w", err)
	}
	if err := p.study.Vary(spec.ClockKey, "mhz", 0, clocks); err != nil {
		return fmt.Errorf("--clocks: %w", err)
	}
	return nil
}

func distinct(numbers []int) (values []float64) {
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		values = append(values, float64(n))
	}
	return values
}

// inOrder places a card that is left alone above every limit and clock, where the model would
// else take it for unlike them all.
func inOrder(varies map[string]any) map[string]any {
	ordered := maps.Clone(varies)
	for _, key := range []string{spec.PowerLimitKey, spec.ClockKey, "power_limit_w", "clock_mhz"} {
		if ordered[key] == nil {
			ordered[key] = math.MaxInt32
		}
	}
	return ordered
}
