package bill

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func twoModels(t *testing.T) string {
	return stored(t, anHour("a", 0,
		work("big", "chat", 300), work("big", "search", 100), idle("big", 40, 1000),
		work("small", "chat", 10), idle("small", 50, 2700), ownerless(result.Unused, 60)))
}

func TestAModelPaysForItsCardsWhole(t *testing.T) {
	b := billOf(t, Query{}, twoModels(t))
	wantValue(t, rowNamed(t, b, "big").TotalJ, 440)
	wantValue(t, rowNamed(t, b, "big").IdleJ, 40)
	wantValue(t, rowNamed(t, b, ":unused").TotalJ, 60)
	wantValue(t, b.IdleJ, 150)
	wantValue(t, rowNamed(t, billOf(t, Query{By: []Key{Namespace}}, twoModels(t)), "prod").TotalJ, 500)
}

func TestIdleEnergyIsApartFromTenantsOrSharedByThem(t *testing.T) {
	q := Query{By: []Key{Tenant}}
	b := billOf(t, q, twoModels(t))
	wantValue(t, rowNamed(t, b, "chat").TotalJ, 310)
	wantValue(t, rowNamed(t, b, ":idle").TotalJ, 90)

	q.Idle = IdleShared
	b = billOf(t, q, twoModels(t))
	wantValue(t, rowNamed(t, b, "chat").TotalJ, 310+30+50)
	wantValue(t, rowNamed(t, b, "search").TotalJ, 110)
	wantValue(t, rowNamed(t, b, ":unused").TotalJ, 60)
}

func TestMostlyIdleReplicasAreListedWithTheirCost(t *testing.T) {
	b := billOf(t, Query{Tariff: Tariff{Flat: journal.Rates{PricePerKWh: new(0.3), PUE: new(1.5)}}}, twoModels(t))
	wantEqual(t, len(b.MostlyIdle), 1)
	wantEqual(t, b.MostlyIdle[0].Replica, "small-0")
	wantEqual(t, b.MostlyIdle[0].IdleShare, 0.75)
	wantValue(t, b.MostlyIdle[0].IdleCost, 50/kWh*1.5*0.3)
}

func TestOwnersOfSharedEnergyAreNullOrTheirIntervalsCoverIt(t *testing.T) {
	b := billOf(t, Query{}, stored(t,
		anHour("a", 0, work("big", "", 10000), work("small", "", 500)),
		anHour("a", 1, untold("big"), untold("small"), ownerless(result.Shared, 100))))
	wantEqual(t, *rowNamed(t, b, "big").TotalJ.Estimate, energy.Estimate{Value: 10000, Low: 10000, High: 10100})
	wantNull(t, rowNamed(t, b, "small:untold").TotalJ, "name its cards")
	wantEqual(t, rowNamed(t, b, "small:untold").OutputTokens, 2000)
	wantValue(t, rowNamed(t, b, ":shared").TotalJ, 600)
	wantWarning(t, b, billcode.EnergyShared, "name its cards")
}

func TestACardThatIsSharedWithAStrangerIsNotChargedToTheOneKnown(t *testing.T) {
	b := billOf(t, Query{}, stored(t, anHour("a", 0, untold("big"), ownerless(result.Shared, 100))))
	wantNull(t, rowNamed(t, b, "big:untold").TotalJ, "name its cards")
}

func TestBillsOnEitherSideOfAnEdgeAddUpAndHoldTheTruth(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 3600)))
	testbench.Property(t, func(r *rapid.T) {
		share := rapid.Float64Range(0.001, 0.999).Draw(r, "share")
		before := billOf(t, Query{To: hour(share)}, root).TotalJ.Estimate
		after := billOf(t, Query{From: hour(share)}, root).TotalJ.Estimate
		wantClose(t, before.Value+after.Value, 3600)
		// The card drew ten times as much before the edge as after it.
		truth := 3600 * 10 * share / (10*share + 1 - share)
		wantEqual(t, truth <= before.High, true)
		wantEqual(t, 3600-truth >= after.Low, true)
	})
}

func TestAMonthIsThatOfItsZone(t *testing.T) {
	now := hour(24 * 400)
	for _, c := range []struct {
		month, zone, from string
		hours             float64
	}{
		{"2026-12", "UTC", "2026-12-01T00:00:00Z", 744},
		{"2026-10", "Europe/Berlin", "2026-09-30T22:00:00Z", 745},
		{"2026-12", "+05:30", "2026-11-30T18:30:00Z", 744},
		{"2023-10", "America/Asuncion", "2023-10-01T04:00:00Z", 743}, // its first day had no 00:00
	} {
		zone, err := table.ParseZone(c.zone)
		testbench.Must(t, err)
		span, err := ParseSpan(c.month, "", "", zone, now)
		testbench.Must(t, err)
		wantEqual(t, span.From.UTC().Format(time.RFC3339), c.from)
		wantEqual(t, span.Seconds()/3600, c.hours)
		wantEqual(t, len(bucketsOf(span, zone)), 31)
	}
}

func TestAMonthThatIsNotOverEndsNow(t *testing.T) {
	span, err := ParseSpan("2026-12", "", "", time.UTC, hour(30))
	testbench.Must(t, err)
	wantEqual(t, span.To, hour(30))
}

func TestTimesThatMeanNothingAreRefused(t *testing.T) {
	for given, text := range map[[3]string]string{
		{"12/2026", "", ""}:              "like 2026-12",
		{"2027-06", "", ""}:              "still to come",
		{"2026-12", "2026-12-01", ""}:    "cannot go with",
		{"", "01/02/2026", ""}:           "--from is",
		{"", "2026-12-01", "2026-12-01"}: "the next day",
	} {
		_, err := ParseSpan(given[0], given[1], given[2], time.UTC, hour(30))
		wantError(t, err, text)
	}
}

func TestIdleEnergyDoesNotPassForWorkWithNoTenant(t *testing.T) {
	root := stored(t, anHour("a", 0, work("m", "", 100), work("m", "chat", 300), idle("m", 40, 1000), idle("spare", 7, 3600)))
	b := billOf(t, Query{By: []Key{Tenant}}, root)
	wantValue(t, rowNamed(t, b, "").TotalJ, 100)
	wantValue(t, rowNamed(t, b, ":idle").TotalJ, 47)

	b = billOf(t, Query{By: []Key{Model, Tenant}}, root)
	wantValue(t, rowNamed(t, b, "m/").TotalJ, 100)
	wantValue(t, rowNamed(t, b, "m/:idle").TotalJ, 40)

	b = billOf(t, Query{By: []Key{Tenant}, Idle: IdleShared}, root)
	wantValue(t, rowNamed(t, b, "").TotalJ, 110)
	wantValue(t, rowNamed(t, b, ":idle").TotalJ, 7)

	wantValue(t, rowNamed(t, billOf(t, Query{}, root), "m").TotalJ, 440)
}

func TestSharedEnergyIsExplainedThoughItsOwnerDidNoWork(t *testing.T) {
	shared := ownerless(result.Shared, 50)
	shared.Replica = "beta-0"
	res := anHour("a", 0, work("alpha", "", 100), shared)
	wantWarning(t, billOf(t, Query{}, stored(t, res)), billcode.EnergyShared, "nothing says who drew it")

	res.Servers = []result.Server{{Replica: "alpha-0", Model: "alpha"}, {Replica: "beta-0", Model: "beta"}}
	b := billOf(t, Query{}, stored(t, res))
	wantValue(t, rowNamed(t, b, "alpha").TotalJ, 100)
	wantNull(t, rowNamed(t, b, "beta:untold").TotalJ, "gpus=")
	wantWarning(t, b, billcode.EnergyShared, "beta-0")
}
