package periods

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// recordPeriods keeps a window open on a simulated card while work runs, and returns the periods in
// order. The window opens so late after an even second.
func recordPeriods(t *testing.T, o Options, late time.Duration, work func(*meter.Recorder)) (periods []*result.Result) {
	synctest.Test(t, func(t *testing.T) {
		simulator := sim.Start(sim.DefaultOptions())
		defer simulator.Close()
		sensors, err := meter.RequireSensors(t.Context(), meter.Choice{
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}},
			Transport:   testbench.InProcess{Handler: simulator.Handler()},
		})
		testbench.Must(t, err)
		archive := Open(o)
		defer archive.Close()
		r, err := archive.Start(sensors)
		testbench.Must(t, err)
		defer r.Stop()
		testbench.Must(t, r.Settle(t.Context(), 0))
		const clockTick = 2 * time.Second
		time.Sleep(time.Until(time.Now().Truncate(clockTick).Add(clockTick + late)))
		from := r.Now()
		r.Record(journal.Record{Window: &journal.Window{From: from}})
		work(r)
		r.Record(journal.Record{Window: &journal.Window{From: from, To: new(r.Now())}})
		testbench.Must(t, r.Settle(t.Context(), r.Now()))
		r.Record(journal.Record{End: &journal.End{Status: journal.Complete}})
	})
	dirs, err := filepath.Glob(filepath.Join(o.Parent, "*"))
	testbench.Must(t, err)
	for _, dir := range dirs {
		res, err := store.Read(dir)
		testbench.Must(t, err)
		periods = append(periods, res)
	}
	slices.SortFunc(periods, func(a, b *result.Result) int { return a.Window.Start.Compare(*b.Window.Start) })
	return periods
}

func TestPeriodsNeedNoRequestsAndNoneIsASliver(t *testing.T) {
	for lasts, want := range map[time.Duration][]float64{
		4001 * time.Millisecond: {2, 2.001},
		4501 * time.Millisecond: {2, 2, 0.501},
	} {
		o := testOptions(t.TempDir())
		o.Roll = 2 * time.Second
		var lengths []float64
		for _, res := range recordPeriods(t, o, 0, func(*meter.Recorder) { time.Sleep(lasts) }) {
			lengths = append(lengths, *res.Window.Seconds)
			truth := 75 * *res.Window.Seconds
			if e := res.Energy.TotalJ.Estimate; e == nil || truth < e.Low || truth > e.High {
				t.Errorf("got %+v, and the truth is %g J", res.Energy.TotalJ, truth)
			}
		}
		if !slices.Equal(lengths, want) {
			t.Errorf("%s were cut into %v, want %v", lasts, lengths, want)
		}
	}
}

func TestPeriodsBeginAtMultiplesOfTheirLengthOnTheClock(t *testing.T) {
	for late, want := range map[time.Duration][]float64{
		700 * time.Millisecond:  {1.3, 2, 1.7},
		1900 * time.Millisecond: {2.1, 2, 0.9},
	} {
		o := testOptions(t.TempDir())
		o.Roll = 2 * time.Second
		var lengths []float64
		for _, res := range recordPeriods(t, o, late, func(*meter.Recorder) { time.Sleep(5 * time.Second) }) {
			lengths = append(lengths, *res.Window.Seconds)
		}
		if !slices.Equal(lengths, want) {
			t.Errorf("from %s on, got %v, want %v", late, lengths, want)
		}
	}
}

func TestARequestCountsInThePeriodWhereItEnds(t *testing.T) {
	o := testOptions(t.TempDir())
	o.Roll = 2 * time.Second
	var counted []int
	for _, res := range recordPeriods(t, o, 0, func(r *meter.Recorder) {
		time.Sleep(time.Second)
		request := journal.Request{Phase: journal.Measured, Start: r.Now()}
		r.Request(request)
		time.Sleep(4 * time.Second)
		request.End = new(r.Now())
		r.Request(request)
		time.Sleep(700 * time.Millisecond)
	}) {
		counted = append(counted, res.Requests.OK)
	}
	if want := []int{0, 0, 1}; !slices.Equal(counted, want) {
		t.Errorf("got %v, want %v", counted, want)
	}
}

func TestAFolderThatIsRemovedLeavesAGapThatIsToldOf(t *testing.T) {
	o := testOptions(filepath.Join(t.TempDir(), "results"))
	var unrecorded time.Duration
	o.OnUnrecorded = func(d time.Duration) { unrecorded += d }
	periods := recordPeriods(t, o, 0, func(*meter.Recorder) {
		time.Sleep(1100 * time.Millisecond)
		testbench.Must(t, os.RemoveAll(o.Parent))
		time.Sleep(5 * time.Second)
	})
	if len(periods) != 1 {
		t.Fatalf("got %d periods", len(periods))
	}
	if !periods[0].Warnings.Has(runcode.RecordingGap) {
		t.Errorf("it warns of %v", periods[0].Warnings)
	}
	if unrecorded != retryAfter {
		t.Errorf("%s were told of as unrecorded", unrecorded)
	}
}
