//go:build linux

package e2e

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func BenchmarkThePageOfADay(b *testing.B) {
	for name, record := range map[string]func(testing.TB) string{
		"imported": func(t testing.TB) string {
			return dayOfEightCards(t, testbench.Size(sensor.NVIDIAPeriod, 15*time.Second))
		},
		"served": dayOfServing,
	} {
		b.Run(name, func(b *testing.B) {
			dir := record(b)
			for b.Loop() {
				forgetPeak(b)
				began := time.Now()
				r := start(b, nil, "report", dir).wait(0)
				took, path := time.Since(began), pageIn(dir)
				text, err := os.ReadFile(path)
				testbench.Must(b, err)
				page := string(text)
				testbench.Under(b, took.Seconds(), 10, "s")
				b.ReportMetric((r.cmd.ProcessState.UserTime() + r.cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
				testbench.Under(b, float64(len(page))/1e6, 5, "page-MB")
				b.ReportMetric(peakMB(r), "MB")
				if !strings.Contains(page, "peak 987 W") {
					b.Error("the page has lost the peak")
				}
			}
		})
	}
}

// dayOfServing stores what a live run of eight cards would in 24 hours: every update, all
// of the telemetry, and a million requests.
func dayOfServing(t testing.TB) string {
	const cards = 8
	day, requests := testbench.Size(24*time.Hour, 10*time.Minute), testbench.Size(1_000_000, 5000)
	log := &runlog.Log{Sensed: journal.Sensed{Run: journal.Run{End: &journal.End{Status: journal.Complete}, LastReading: day}}}
	log.Header.Undated, log.Header.Setup.Name = true, "a day"
	for card := range cards {
		d := sensor.NVIDIACard("nvml", "Simulated H100", true)
		d.Index, d.Basis = string(rune('0'+card)), sensor.Simulated
		d.ID = "GPU-" + d.Index
		log.Devices = append(log.Devices, d)
	}
	log.Readings = func(each func(journal.Reading) error) (err error) {
		random, joules := rand.New(rand.NewPCG(1, 2)), [cards]float64{}
		for n := 0; n < cards*int(day/sensor.NVIDIAPeriod) && err == nil; n++ {
			card, at, watts := n%cards, time.Duration(n/cards+1)*sensor.NVIDIAPeriod+time.Duration(random.IntN(1e6)), 300+float64(random.IntN(100_000))/1000
			if n == testbench.Size(1_234_567, 12_345) {
				watts = dayPeak
			}
			joules[card] += watts * sensor.NVIDIAPeriod.Seconds()
			err = each(journal.Reading{Device: card, Since: at - 20*time.Millisecond, At: at, Joules: new(joules[card]), Watts: &watts})
		}
		return err
	}
	log.States = func(each func(journal.State) error) (err error) {
		metrics := sensor.Units()
		for n := 0; n < cards*int(day/meter.StateInterval) && err == nil; n++ {
			s := journal.State{Device: n % cards, At: time.Duration(n/cards) * meter.StateInterval}
			s.Metrics = make(map[sensor.Metric]float64, len(metrics))
			for metric := range metrics {
				if metric != sensor.Power && metric != sensor.Energy {
					s.Metrics[metric] = float64(n * len(metric) % 97)
				}
			}
			err = each(s)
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
