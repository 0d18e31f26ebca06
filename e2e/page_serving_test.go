//go:build unix

package e2e

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A serving is a live run of eight cards.
type serving struct {
	length, readEvery, telemetryEvery time.Duration
	requests                          int
}

// peakAt is about when the sixth card reads dayPeak.
func (s serving) peakAt() time.Duration { return (s.length / 7).Truncate(s.readEvery) }

// store writes its result folder.
func (s serving) store(t testing.TB) string {
	const cards = 8
	day, requests := s.length, s.requests
	log := &runlog.Log{Sensed: journal.Sensed{Run: journal.Run{End: &journal.End{Status: journal.Complete}, LastReading: day}}}
	log.Header.Undated, log.Header.Setup.Name = true, "a day"
	for card := range cards {
		d := sensor.NVIDIACard("nvml", "Simulated H100", true)
		d.Index, d.Basis = string(rune('0'+card)), sensor.Simulated
		d.ID = "GPU-" + d.Index
		d.Traits.Period = s.readEvery
		log.Devices = append(log.Devices, d)
	}
	log.Readings = func(each func(journal.Reading) error) (err error) {
		random, joules := rand.New(rand.NewPCG(1, 2)), [cards]float64{}
		for n := 0; n < cards*int(day/s.readEvery) && err == nil; n++ {
			card, at, watts := n%cards, time.Duration(n/cards+1)*s.readEvery+time.Duration(random.IntN(1e6)), 300+float64(random.IntN(100_000))/1000
			if card == 5 && at.Truncate(s.readEvery) == s.peakAt() {
				watts = dayPeak
			}
			joules[card] += watts * s.readEvery.Seconds()
			err = each(journal.Reading{Device: card, Since: at - 20*time.Millisecond, At: at, Joules: new(joules[card]), Watts: &watts})
		}
		return err
	}
	log.States = func(each func(journal.State) error) (err error) {
		metrics := sensor.Units()
		for n := 0; n < cards*int(day/s.telemetryEvery) && err == nil; n++ {
			state := journal.State{Device: n % cards, At: time.Duration(n/cards) * s.telemetryEvery}
			state.Metrics = make(map[sensor.Metric]float64, len(metrics))
			for metric := range metrics {
				if metric != sensor.Power && metric != sensor.Energy {
					state.Metrics[metric] = float64(n * len(metric) % 97)
				}
			}
			err = each(state)
		}
		return err
	}
	random := rand.New(rand.NewPCG(3, 4))
	for id := range requests {
		at, tokens := time.Minute+time.Duration(id)*((day-2*time.Minute)/time.Duration(requests)), 2+random.IntN(500)
		first := at + time.Duration(20e6+random.IntN(2e8))
		end := first + time.Duration(tokens)*time.Duration(8e6+random.IntN(4e6))
		log.Requests.Add(journal.Request{
			Phase: journal.Measured, ID: id, Start: at, FirstToken: &first, LastToken: &end, End: &end,
			InputTokens: new(1 + random.IntN(4000)), OutputTokens: &tokens, TokenSource: "usage",
		})
	}
	folder, err := store.Create(t.TempDir(), "day", time.Now(), struct{}{})
	testbench.Must(t, err)
	defer folder.Release()
	run, err := tally.Compute(log, folder.Dir)
	testbench.Must(t, err)
	testbench.Must(t, folder.Finish(run))
	return folder.Dir
}
