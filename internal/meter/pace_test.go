package meter_test

import (
	"context"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A page is an exporter of one card, which shows what it is told to.
type page struct {
	opened  time.Time
	shows   func(since time.Duration) sensor.Reading
	scrapes atomic.Int64
}

func (p *page) Devices() []sensor.Device {
	return []sensor.Device{{ID: "card", Index: "0", Kind: sensor.GPU, Basis: sensor.Measured}}
}
func (p *page) Interval() time.Duration { return 29 * time.Millisecond }
func (p *page) Close() error            { return nil }

func (p *page) Read(context.Context, []int) []sensor.Reading {
	p.scrapes.Add(1)
	return []sensor.Reading{p.shows(time.Since(p.opened))}
}

func (p *page) Observe(context.Context, []int) []sensor.State {
	p.scrapes.Add(1)
	return []sensor.State{{Metrics: map[sensor.Metric]float64{sensor.Temperature: 50}}}
}

// recordPage must be called on a virtual clock.
func recordPage(t *testing.T, shows func(time.Duration) sensor.Reading) (*meter.Recorder, *page) {
	p := &page{opened: time.Now(), shows: shows}
	definition := sensor.Definition{Name: "page", Reads: sensor.GPU}
	definition.Open = func(context.Context, sensor.Machine) (sensor.Source, error) { return p, nil }
	sensors, err := meter.RequireSensors(t.Context(), meter.Choice{
		Measurement: meter.Measurement{Sensors: []string{definition.Name}},
		Catalog:     []sensor.Definition{definition},
	})
	testbench.Must(t, err)
	r, err := meter.Start(journal.Header{}, sensors, nil)
	testbench.Must(t, err)
	t.Cleanup(r.Stop)
	r.Mark()
	return r, p
}

// changeBrackets is how closely each change of the readings was placed.
func changeBrackets(r *meter.Recorder) (brackets []time.Duration) {
	var last *journal.Reading
	_ = r.Log(0).Readings.Each(func(reading journal.Reading) error {
		if last != nil && (!reflect.DeepEqual(last.Joules, reading.Joules) || !reflect.DeepEqual(last.Watts, reading.Watts)) {
			brackets = append(brackets, reading.At-reading.Since)
		}
		last = &reading
		return nil
	})
	return brackets
}

func counterEvery(period time.Duration) func(time.Duration) sensor.Reading {
	return func(since time.Duration) sensor.Reading {
		return sensor.Reading{Joules: new(300 * (since + period/3).Truncate(period).Seconds())}
	}
}

func TestASlowExporterIsPolledSeldomAndItsUpdatesArePlacedWell(t *testing.T) {
	const period, updates = 30 * time.Second, 20
	for name, c := range map[string]struct {
		shows     func(time.Duration) sensor.Reading
		perSecond float64
	}{
		"a counter": {counterEvery(period), 1.7},
		"power alone": {func(since time.Duration) sensor.Reading {
			return sensor.Reading{Watts: new(float64(300 + (since+period/3)/period%3))}
		}, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, p := recordPage(t, c.shows)
			time.Sleep(updates * period)
			if got := float64(p.scrapes.Load()) / r.Now().Seconds(); got > c.perSecond {
				t.Errorf("%s: it is scraped %.1f times a second", name, got)
			}
			brackets := changeBrackets(r)
			if len(brackets) != updates {
				t.Fatalf("%s: %d updates were seen", name, len(brackets))
			}
			for i, bracket := range brackets {
				if bracket > meter.LongestWait || i >= 4 && bracket > period/100 {
					t.Errorf("%s: update %d is placed only within %s", name, i, bracket)
				}
			}
			if got := present.Refresh(r); (got - period).Abs() > period/100 {
				t.Errorf("%s: its period is taken for %s", name, got)
			}
		})
	}
}

func TestASourceThatOnlySitsStillIsNotTakenForSlow(t *testing.T) {
	const burst = 150 * time.Millisecond
	starts := []time.Duration{70 * time.Second, 83 * time.Second, 140 * time.Second}
	synctest.Test(t, func(t *testing.T) {
		r, _ := recordPage(t, func(since time.Duration) sensor.Reading {
			for _, start := range starts {
				if since >= start && since < start+burst {
					return sensor.Reading{Watts: new(300.0)}
				}
			}
			return sensor.Reading{Watts: new(60.0)}
		})
		time.Sleep(3 * time.Minute)
		brackets := changeBrackets(r)
		if len(brackets) != 2*len(starts) {
			t.Errorf("the edges that were seen are placed within %v", brackets)
		}
		if got := present.Refresh(r); got != 0 {
			t.Errorf("it is taken to refresh every %s", got)
		}
	})
}

func TestAnExporterThatIsSpedUpIsFollowed(t *testing.T) {
	const quick = 100 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		r, _ := recordPage(t, func(since time.Duration) sensor.Reading {
			if since < 10*time.Minute {
				return counterEvery(30 * time.Second)(since)
			}
			return counterEvery(quick)(since)
		})
		time.Sleep(10*time.Minute + 2*meter.LongestWait + 10*quick)
		brackets := changeBrackets(r)
		if last := brackets[len(brackets)-1]; last > quick/3 {
			t.Errorf("its updates are placed only within %s", last)
		}
	})
}

func TestARunWaitsForASlowUpdateOnlyIfThatHelps(t *testing.T) {
	const period = 30 * time.Second // its updates come at 20 s, 50 s, and so on
	frozen := func(since time.Duration) sensor.Reading { return counterEvery(period)(min(since, time.Minute)) }
	for name, c := range map[string]struct {
		shows        func(time.Duration) sensor.Reading
		window, wait time.Duration
	}{
		"after a long window":  {counterEvery(period), 2 * time.Minute, 20 * time.Second},
		"after a short one":    {counterEvery(period), 5 * time.Second, 0},
		"a quick sensor":       {counterEvery(time.Second / 10), 2 * time.Minute, 0},
		"one that has stopped": {frozen, 2 * time.Minute, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := recordPage(t, c.shows)
			time.Sleep(c.window)
			testbench.Must(t, present.AwaitUpdates(t.Context(), r, 0, r.Now()))
			if waited := r.Now() - c.window; (waited - c.wait).Abs() > time.Second {
				t.Errorf("%s: it waited for %s, want %s", name, waited, c.wait)
			}
		})
	}
}

func TestASlowWallDoesNotMakeTheCardsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder, err := meter.Open(t.Context(), meter.BehindASlowWall(t))
		testbench.Must(t, err)
		defer recorder.Stop()
		time.Sleep(20 * time.Second)
		if refresh := present.Refresh(recorder); refresh != 0 {
			t.Errorf("the cards are taken to refresh every %s", refresh)
		}
	})
}
