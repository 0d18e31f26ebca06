package sim

import (
	"math"
	"testing"
	"testing/synctest"
	"time"
)

// Each card draws 500 W for 10 s, and is read 10 times a second.
func TestHabitsOfTheCounter(t *testing.T) {
	for name, c := range map[string]struct {
		habits  Habits
		refresh time.Duration
		wantJ   float64
	}{
		"none":                      {wantJ: 5000},
		"low":                       {habits: Habits{CounterLoss: 0.08}, wantJ: 4600},
		"coarse":                    {habits: Habits{CounterStepJ: 2500}, wantJ: 5000},
		"stepping back":             {habits: Habits{StepBackJ: 80}, wantJ: 4920},
		"losing at each read":       {habits: Habits{ReadLoss: 10 * time.Millisecond}, wantJ: 4500},
		"losing behind an exporter": {habits: Habits{ReadLoss: 10 * time.Millisecond}, refresh: 20 * time.Millisecond, wantJ: 2500},
	} {
		synctest.Test(t, func(t *testing.T) {
			card := NewCard(Sensor{Period: 100 * time.Millisecond, Aperture: time.Millisecond}, 1)
			card.SetHabits(c.habits)
			card.Draw(500)
			time.Sleep(time.Second)
			before := card.Exported(time.Now(), c.refresh).CounterJ
			for range 100 {
				if c.refresh == 0 {
					card.Disturb()
				}
				time.Sleep(100 * time.Millisecond)
			}
			got := card.Exported(time.Now(), c.refresh).CounterJ - before
			if math.Abs(got-c.wantJ) > 0.01 {
				t.Errorf("%s: the counter gained %g J, want %g", name, got, c.wantJ)
			}
		})
	}
}

func TestPowerFallsGraduallyToARaisedIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		card := NewCard(DefaultSensor(), 1)
		card.SetHabits(Habits{Fall: 150 * time.Millisecond, IdleRiseW: 40})
		card.Draw(300)
		time.Sleep(time.Second)
		card.Draw(60)
		ended := time.Now()
		time.Sleep(5 * time.Second)
		got := card.Energy(ended, time.Now())
		if want := 60*5 + 240*0.15; math.Abs(got-want) > 1e-6 {
			t.Errorf("it drew %g J after the work, want %g", got, want)
		}
		card.Rest()
		time.Sleep(10 * time.Second)
		got = card.Energy(time.Now().Add(-time.Second), time.Now())
		if math.Abs(got-(idleW+40)) > 1e-6 {
			t.Errorf("it idles at %g W", got)
		}
	})
}
