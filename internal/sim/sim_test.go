package sim

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestCurvesFollowTheRealServingPoints(t *testing.T) {
	file, err := os.Open(testbench.Data(t, "serving-points.csv"))
	testbench.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testbench.Must(t, err)
	points := 0
	for _, row := range rows {
		number := func(i int) float64 { v, _ := strconv.ParseFloat(row[i], 64); return v }
		if row[0] != "meta-llama/Llama-3.1-8B-Instruct" || row[2] != "H100" || row[3] != "1" || number(4) > maxBatch {
			continue
		}
		points++
		batch := int(number(4))
		if watts, ms := decodeW(batch), decodeStep(batch).Seconds()*1000; math.Abs(watts/number(7)-1) > 0.02 || math.Abs(ms/number(10)-1) > 0.05 {
			t.Errorf("at a batch of %d: %.0f W and %.1f ms, where %s W and %s ms were measured", batch, watts, ms, row[7], row[10])
		}
	}
	if points != 10 {
		t.Errorf("found %d points", points)
	}
}

func TestBatchingIsContinuousAndEnergyIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Start(DefaultOptions())
		defer s.Close()
		start := time.Now()
		var long sync.WaitGroup
		long.Go(func() { s.Batcher.Generate(t.Context(), 1000, 101, func(int) bool { return true }) })
		time.Sleep(300 * time.Millisecond)
		s.Batcher.Generate(t.Context(), 100, 10, func(int) bool { return true })
		if joined := time.Since(start) - 300*time.Millisecond; joined > 12*decodeStep(2) {
			t.Errorf("ten tokens took %s beside a long request", joined)
		}
		long.Wait()

		prefill, alone, together := 1100*prefillPerToken, 91*decodeStep(1), 10*decodeStep(2)
		want := saturatedW*prefill.Seconds() + decodeW(1)*alone.Seconds() + decodeW(2)*together.Seconds()
		end := time.Now()
		if got := s.Card.Energy(start, end); end.Sub(start) != prefill+alone+together || math.Abs(got-want) > 1e-6 {
			t.Errorf("got %g J in %s, want %g J", got, end.Sub(start), want)
		}
		time.Sleep(5 * time.Second)
		soon, later := s.Card.Energy(end, end.Add(time.Second)), s.Card.Energy(end.Add(4*time.Second), time.Now())
		if soon < idleW+20 || soon > idleW+30 || math.Abs(later-idleW) > 1e-6 {
			t.Errorf("the card drew %g W in the second after, and %g W later", soon, later)
		}
	})
}

func TestTheSensorHoldsLagsAndAverages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		card := NewCard(DefaultSensor(), 1)
		time.Sleep(time.Second)
		before := card.Read(time.Now())
		card.Draw(475)
		updates, last := 0, before
		for ms := 1; ms <= 505; ms++ {
			time.Sleep(time.Millisecond)
			r := card.Read(time.Now())
			if ms < 20 && r.InstantW > idleW+2 {
				t.Fatalf("the step showed after %d ms", ms)
			}
			if r != last {
				updates, last = updates+1, r
			}
		}
		if updates != 5 || last.InstantW == 475 || math.Abs(last.InstantW-475) > 6 || last.AverageW < 220 || last.AverageW > 275 {
			t.Errorf("after %d updates it shows %+v", updates, last)
		}
		if again := card.Read(time.Now().Add(-505 * time.Millisecond)); again != before {
			t.Errorf("the past changed from %+v to %+v", before, again)
		}
	})
}

func TestFaultsStrikeWhenTheySay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faults, err := ParseFaults([]string{"stall=3@2s"})
		testbench.Must(t, err)
		s := schedule{faults: faults, set: time.Now()}
		early := s.striking(3)(stall)
		time.Sleep(2 * time.Second)
		if early || s.striking(4)(stall) || !s.striking(6)(stall) || s.striking(6)(noUsage) {
			t.Error("want only every third request stalled, from 2 s on")
		}
	})
	for _, spec := range []string{"stal", "stall=0", "stall@soon", "stall="} {
		if _, err := ParseFaults([]string{spec}); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}

func TestTheChargesAddUpToTheCard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Start(DefaultOptions())
		defer s.Close()
		began, charges := time.Now(), make(chan Charge)
		for i := range 12 {
			go func() {
				time.Sleep(time.Duration(i) * 30 * time.Millisecond)
				_, c := s.Batcher.Generate(t.Context(), 100+400*i, 60-4*i, func(int) bool { return true })
				charges <- c
			}()
		}
		var byRule, byWork float64
		for range 12 {
			c := <-charges
			byRule, byWork = byRule+c.AboveIdleJ, byWork+c.ByWorkJ
		}
		if want := s.Card.Energy(began, time.Now()) - idleW*time.Since(began).Seconds(); math.Abs(byRule-want) > 1e-6 || math.Abs(byWork-want) > 1e-6 {
			t.Errorf("got %g and %g J of %g", byRule, byWork, want)
		}
	})
}
