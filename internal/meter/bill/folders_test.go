package bill

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAFolderThatIsGivenTwiceLinkedOrCopiedCountsOnce(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 100)), anHour("a", 1, work("m", "", 200)))
	testbench.Must(t, os.Symlink(root, filepath.Join(root, "a", "loop")))
	b := billOf(t, Query{}, root, root, filepath.Join(root, "a"))
	wantValue(t, b.TotalJ, 300)
	wantEqual(t, len(b.Warnings), 0)

	b = billOf(t, Query{}, root, stored(t, anHour("a", 1, work("m", "", 200))))
	wantValue(t, b.TotalJ, 300)
	wantEqual(t, b.OutputTokens, 2000)
	wantWarning(t, b, billcode.PeriodsCopied, "counted once")
}

func TestALinkToANodesFolderIsFollowed(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 100)))
	testbench.Must(t, os.Symlink(stored(t, anHour("b", 0, work("m", "", 200))), filepath.Join(root, "b")))
	wantValue(t, billOf(t, Query{}, root).TotalJ, 300)
}

func TestACopyOfAnOpenPeriodYieldsToTheWhole(t *testing.T) {
	early := anHour("a", 0, work("m", "", 40))
	early.Window.Seconds = new(1000.0)
	wantValue(t, billOf(t, Query{}, stored(t, early, anHour("a", 0, work("m", "", 100)))).TotalJ, 100)
}

func TestTwoMetersOnOneCardAreRefused(t *testing.T) {
	one, other := anHour("a", 0, work("big", "", 100)), anHour("a", 0, work("small", "", 100))
	other.Setup.URL = "http://localhost:8001"
	wantRefusal(t, Query{}, stored(t, one, other), "two meters counted the device gpu-a at once, for 3600 s")

	// Each has its own card, and both have the CPU.
	other.Energy.Devices[0].ID = "GPU-other"
	wantValue(t, billOf(t, Query{}, stored(t, one, other)).TotalJ, 200)
	cpu := figures.Device{ID: "a/cpu0", Kind: sensor.CPU, TotalJ: exactly(10)}
	one.Energy.Devices = append(one.Energy.Devices, cpu)
	other.Energy.Devices = append(other.Energy.Devices, cpu)
	wantRefusal(t, Query{}, stored(t, one, other), "a/cpu0")
}

func TestTheOverlapOfARollingUpdateCountsOnce(t *testing.T) {
	for command, tokens := range map[string]int{"proxy": 2000, "watch": 1990} {
		old, young := anHour("a", 0, work("m", "", 3600)), anHour("a", 0.99, work("m", "", 3600))
		old.Setup.Command = command
		young.Setup.Command = command
		b := billOf(t, Query{}, stored(t, old, young))
		wantValue(t, b.TotalJ, 7200-36)
		wantEqual(t, b.OutputTokens, tokens)
		wantEqual(t, b.Coverage, 1)
		wantWarning(t, b, billcode.MetersOverlap, "For 36 s")
	}
}

func TestDamagedPeriodsAreNamedAndNotMetered(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 100)), anHour("a", 1), anHour("a", 2), anHour("a", 3, work("m", "", 100)))
	results := filepath.Join(root, "a", "results")
	testbench.Must(t, os.Truncate(filepath.Join(results, "1", "result.json"), 50))
	testbench.Must(t, os.Rename(filepath.Join(results, "2", "result.json"), filepath.Join(results, "2", "timeseries.parquet")))
	b := billOf(t, Query{}, root)
	wantValue(t, b.TotalJ, 200)
	wantEqual(t, b.Coverage, 0.5)
	wantWarning(t, b, billcode.PeriodsUnreadable, "left out: 2. The first: "+filepath.Join(results, "1"))
	wantRefusal(t, Query{}, filepath.Join(results, "1"), "damaged")
}

func withoutEnergy(res *result.Result) *result.Result {
	res.Energy.TotalJ = figures.Null("the sensor was lost")
	for i := range res.Usage {
		res.Usage[i].TotalJ = res.Energy.TotalJ
	}
	return res
}

func TestAPeriodWithNoEnergyKeepsItsTokensAndIsNotMetered(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", kWh)), withoutEnergy(anHour("a", 1, work("m", "", 0), work("late", "", 0))))
	b := billOf(t, Query{Tariff: Tariff{Flat: journal.Rates{PricePerKWh: new(0.5)}}}, root)
	wantEqual(t, b.Coverage, 0.5)
	wantEqual(t, rowNamed(t, b, "m").OutputTokens, 2000)
	wantValue(t, rowNamed(t, b, "m").Footprint.CostPerMillionOutputTokens, 500)
	wantNull(t, rowNamed(t, b, "late").TotalJ, "the sensor was lost")
	wantRefusal(t, Query{From: hour(1)}, root, "no energy was metered from 2026-12-01 01:00:00 UTC to 2026-12-01 02:00:00 UTC: the sensor was lost")
}

func TestTokensMadeWhileTheMeterWasDownDoNotCheapenTheOthers(t *testing.T) {
	res := anHour("a", 0, work("m", "", kWh))
	res.Servers = []result.Server{{Model: "m", Counted: map[journal.Counter]int{journal.OutputCount: 1000}, OutputTokensInWindow: exactly(250)}}
	b := billOf(t, Query{Tariff: Tariff{Flat: journal.Rates{PricePerKWh: new(1.0)}}}, stored(t, res))
	wantEqual(t, b.OutputTokens, 1000)
	wantValue(t, b.Footprint.CostPerMillionOutputTokens, 4000)
}

func TestNothingToBillIsAnErrorAndNeverZero(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 100)))
	wantRefusal(t, Query{From: hour(5), To: hour(6)}, root, "those found run from 2026-12-01 00:00:00 UTC to 2026-12-01 01:00:00 UTC")
	wantRefusal(t, Query{From: hour(5)}, root, "no period lies in the time")
	wantRefusal(t, Query{Bases: []sensor.Basis{sensor.Simulated}}, root, "no period is of the kind")
	wantRefusal(t, Query{}, t.TempDir(), "there is no period in")
	wantRefusal(t, Query{}, filepath.Join(root, "typo"), "is not a folder")
}

func TestBasesAreAddedUpOnlyOnRequest(t *testing.T) {
	for _, weaker := range []sensor.Basis{sensor.Modelled, sensor.Simulated} {
		other := anHour("b", 0, work("m", "", 7))
		other.Energy.Basis = &weaker
		root := stored(t, anHour("a", 0, work("m", "", 100)), other)
		wantRefusal(t, Query{}, root, "--basis")
		b := billOf(t, Query{Bases: []sensor.Basis{sensor.Measured}}, root)
		wantValue(t, b.TotalJ, 100)
		wantEqual(t, b.Basis, sensor.Measured)
		b = billOf(t, Query{Bases: []sensor.Basis{sensor.Measured, weaker}}, root)
		wantValue(t, b.TotalJ, 107)
		wantEqual(t, b.Basis, weaker)
	}
}

func TestAWallFigureIsNeverAddedToCards(t *testing.T) {
	wall := anHour("plug", 0, work("m", "", 180))
	wall.Energy.Scope = []sensor.Kind{sensor.Wall}
	root := stored(t, anHour("a", 0, work("m", "", 100)), wall)
	wantRefusal(t, Query{}, root, "--scope")
	wantValue(t, billOf(t, Query{Scope: Devices}, root).TotalJ, 100)
	wantValue(t, billOf(t, Query{Scope: Walls}, root).TotalJ, 180)
}

func TestBenchmarksInTheSameTreeAreLeftOut(t *testing.T) {
	benchmark := anHour("a", 0, work("m", "", 55))
	benchmark.Setup.Command = "profile"
	b := billOf(t, Query{}, stored(t, anHour("a", 0, work("m", "", 100)), benchmark))
	wantValue(t, b.TotalJ, 100)
	wantWarning(t, b, billcode.NotPeriods, "left out: 1")
}

func TestAGapOnOneNodeOfManyIsInSight(t *testing.T) {
	var periods []*result.Result
	for _, host := range []string{"a", "b", "c", "d"} {
		periods = append(periods, anHour(host, 0, work("m", "", 100)), anHour(host, 1, work("m", "", 100)))
	}
	retired := anHour("e", -2, work("m", "", 100))
	b := billOf(t, Query{From: hour(0), To: hour(2)}, stored(t, append(periods[:7], retired)...))
	wantEqual(t, b.Coverage, 7.0/8)
	wantEqual(t, b.Nodes[0], Node{Host: "d", Devices: 1, Coverage: 0.5})
	wantWarning(t, b, billcode.PartlyMetered, "on d (50 %).")
	wantWarning(t, b, billcode.NodesSilent, "Devices of e ")
}

// The release's proxy wrote these, of six requests with 60 tokens each. One straddles two periods,
// and the last period has none.
func TestPeriodsOfTheReleaseAreBilled(t *testing.T) {
	root := filepath.Join("testdata", "released")
	b := billOf(t, Query{}, root)
	wantEqual(t, len(b.Rows), 1)
	wantValue(t, rowNamed(t, b, "sim").TotalJ, 1137.1070210+508.7060487+222.7112665)
	wantEqual(t, *b.Requests, 6)
	wantEqual(t, b.OutputTokens, 360)
	wantEqual(t, len(b.Warnings), 0)

	b = billOf(t, Query{By: []Key{Model, Tenant}}, root)
	wantEqual(t, rowNamed(t, b, "sim/search").OutputTokens, 120)
	wantEqual(t, rowNamed(t, b, "sim/chat").OutputTokens, 240)
	wantEqual(t, rowNamed(t, b, "sim/:idle").IdleJ.Estimate.Value > 222, true)
}

func TestAReleasedProxyBeforeAGatewayChargesNoModel(t *testing.T) {
	run := &result.Run{Result: *anHour("a", 0, ownerless(result.Idle, 100)), Log: &runlog.Log{}, Charges: []result.Charge{{TotalJ: 80}, {TotalJ: 10}}}
	for i, model := range []string{"big", "small"} {
		run.Log.Requests.Add(journal.Request{ID: i, Model: model, End: new(hour(0.5).Sub(hour(0))), OutputTokens: new(5)})
	}
	wantValue(t, usageOfRequests(run)[1].TotalJ, 10)

	run.Result.Energy.Devices = append(run.Result.Energy.Devices, figures.Device{ID: "GPU-2", Kind: sensor.GPU})
	usage := usageOfRequests(run)
	wantNull(t, usage[1].TotalJ, "--replica")
	wantEqual(t, usage[2].Kind, result.Shared)
	wantValue(t, usage[2].TotalJ, 100)
}
