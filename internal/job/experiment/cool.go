package experiment

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file ends a rest once the cards have stopped cooling.

const (
	// coolingLooks are taken, a second apart, in each of the two stretches that are compared.
	coolingLooks = 15
	// ShortestCooling is the least that it takes to see that.
	ShortestCooling = 2 * coolingLooks * time.Second
	// likelyCooling is a guess, for a small model on a data-centre card.
	likelyCooling = 45 * time.Second
)

// ForeseeRest is the seconds that a rest of at most that many is sure to take, and likely to.
func ForeseeRest(most float64, untilSteady bool) (least, likely float64) {
	if !untilSteady {
		return most, most
	}
	return min(most, ShortestCooling.Seconds()), min(most, likelyCooling.Seconds())
}

// Cool waits until the cards that the experiment would run on are steady, or until ctx ends.
func Cool(ctx context.Context, cfg spec.Experiment, host launch.Host) {
	recorder := watchCards(ctx, cfg, host)
	if recorder == nil { // a run will say what is wrong
		<-ctx.Done()
		return
	}
	defer recorder.Stop()
	awaitCool(ctx, recorder)
}

func watchCards(ctx context.Context, cfg spec.Experiment, host launch.Host) *meter.Recorder {
	p, err := launch.NewPlan(ctx, cfg, host)
	if err != nil {
		return nil
	}
	sensors, _, err := p.Survey(ctx)
	if err != nil {
		return nil
	}
	recorder, _ := meter.Start(journal.Header{}, sensors, nil) // only a sink can fail it
	return recorder
}

// awaitCool returns once power and temperature have stopped changing, or ctx ends. Power alone is flat
// long before a card is cool, so without the temperature of every card it waits to the end.
func awaitCool(ctx context.Context, recorder *meter.Recorder) {
	var seen []moment
	for meter.Sleep(ctx, time.Second) == nil {
		m, ok := look(recorder)
		if !ok || !showsHeat(recorder) {
			seen = nil
			continue
		}
		seen = append(seen[max(0, len(seen)+1-2*coolingLooks):], m)
		if len(seen) == 2*coolingLooks && whyUnsteady(seen[:coolingLooks], seen[coolingLooks:]) == "" {
			return
		}
	}
}

func showsHeat(recorder *meter.Recorder) bool {
	cards := 0
	for _, d := range recorder.Devices() {
		if d.Kind == sensor.GPU {
			cards++
		}
	}
	shown := 0
	for _, state := range present.States(recorder) {
		if state.Metrics[sensor.Temperature] > 0 {
			shown++
		}
	}
	return cards > 0 && shown >= cards
}
