package bill

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/table"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func ratesIn(t testing.TB, text, zone string) (tariff Tariff, err error) {
	path := filepath.Join(t.TempDir(), "rates.csv")
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o666))
	location, err := time.LoadLocation(zone)
	testbench.Must(t, err)
	err = tariff.ReadRates(path, table.Locale{Zone: location})
	return tariff, err
}

func threeHours(t *testing.T) string {
	return stored(t, anHour("a", 0, work("day", "", kWh)), anHour("a", 1, work("day", "", 2*kWh)), anHour("a", 2, work("night", "", 4*kWh)))
}

func TestEachHourHasItsOwnRateHoweverTheFileSpellsIt(t *testing.T) {
	root := threeHours(t)
	for name, text := range map[string]string{
		"plain":      "time,price,carbon_intensity\n2026-12-01 01:00,0.1,400\n2026-12-01 02:00,0.2,300\n2026-12-01 03:00,-0.05,100\n",
		"newest":     "time,price,carbon_intensity\n2026-12-01T02:00Z,-0.05,100\n2026-12-01T01:00Z,0.2,300\n2026-12-01T00:00Z,0.1,400\n",
		"by the MWh": "Datetime (UTC),Day-ahead Price [EUR/MWh],Carbon Intensity gCO₂eq/kWh (direct)\n2026-12-01 00:00:00,100,400\n2026-12-01 01:00:00,200,300\n2026-12-01 02:00:00,-50,100\n",
		"in cents":   "Date;Time;Price (ct/kWh);CO2 (kg/kWh)\n01.12.2026;01:00;10,0;0,4\n01.12.2026;02:00;20,0;0,3\n01.12.2026;03:00;-5,0;0,1\n",
		"since 1970": "timestamp,price_usd_per_kwh,co2_t_per_mwh\n1796083200,0.1,0.4\n1796086800,0.2,0.3\n1796090400,-0.05,0.1\n",
	} {
		t.Run(name, func(t *testing.T) {
			tariff, err := ratesIn(t, text, "Europe/Berlin")
			testbench.Must(t, err)
			b := billOf(t, Query{Tariff: tariff}, root)
			wantValue(t, b.Footprint.Cost, 0.1+0.4-0.2)
			wantValue(t, b.Footprint.CO2G, 400+600+400)
			wantValue(t, rowNamed(t, b, "night").Footprint.Cost, -0.2)
			wantEqual(t, *b.Footprint.Rates.CO2GPerKWh, 200)
		})
	}
}

func TestAnHourWithNoRateIsNoZero(t *testing.T) {
	root := threeHours(t)
	for _, text := range []string{
		"time,price\n2026-11-30 23:00,9\n2026-12-01 00:00,0.1\n2026-12-01 02:00,0.3\n",
		"time,price\n2026-12-01 00:00,0.1\n2026-12-01 01:00,\n2026-12-01 02:00,0.3\n",
		"time,price\n2026-12-01 00:00,0.1\n2026-12-01 02:00,0.3\n",
	} {
		tariff, err := ratesIn(t, text, "UTC")
		testbench.Must(t, err)
		b := billOf(t, Query{Tariff: tariff}, root)
		wantNull(t, b.Footprint.Cost, "no price for 2026-12-01 01:00:00 UTC")
		wantNull(t, b.Footprint.CO2G, "--carbon-intensity")
		wantValue(t, rowNamed(t, b, "night").Footprint.Cost, 1.2)

		tariff.Flat.PricePerKWh = new(1.0)
		b = billOf(t, Query{Tariff: tariff}, root)
		wantValue(t, b.Footprint.Cost, 0.1+2+1.2)
		wantWarning(t, b, billcode.RatesFilled, "01:00:00")
	}
}

func TestAPeriodOfSeveralRatesHasTheirMeanAndTheirRange(t *testing.T) {
	tariff, err := ratesIn(t, "time,price\n2026-12-01 00:00,1\n2026-12-01 00:15,1\n2026-12-01 00:30,1\n2026-12-01 00:45,5\n", "UTC")
	testbench.Must(t, err)
	cost := billOf(t, Query{To: hour(1), Tariff: tariff}, threeHours(t)).Footprint.Cost
	wantValue(t, cost, 2)
	wantClose(t, cost.Estimate.Low, 1)
	wantClose(t, cost.Estimate.High, 5)
}

func TestTheHourThatComesTwiceHasBothItsRates(t *testing.T) {
	for _, zone := range []struct{ name, rows string }{
		{"Europe/Berlin", "2026-10-25 01:00,1\n2026-10-25 02:00,2\n2026-10-25 02:00,3\n2026-10-25 03:00,4\n"},
		{"America/New_York", "2026-11-01 00:00,1\n2026-11-01 01:00,2\n2026-11-01 01:00,3\n2026-11-01 02:00,4\n"},
	} {
		tariff, err := ratesIn(t, "time,price\n"+zone.rows, zone.name)
		testbench.Must(t, err)
		wantEqual(t, len(tariff.Prices), 4)
		for i, slot := range tariff.Prices {
			wantEqual(t, slot.From.Sub(tariff.Prices[0].From), time.Duration(i)*time.Hour)
			wantEqual(t, slot.Rate, float64(i+1))
		}
	}
}

func TestTheRatesThatAMeterWasGivenServeUnlessOthersAre(t *testing.T) {
	res := anHour("a", 0, work("m", "", kWh))
	res.Footprint.Rates = journal.Rates{PricePerKWh: new(0.2), PUE: new(1.5)}
	root := stored(t, res)
	wantValue(t, billOf(t, Query{}, root).Footprint.Cost, 0.3)
	wantValue(t, billOf(t, Query{Tariff: Tariff{Flat: journal.Rates{PricePerKWh: new(1.0)}}}, root).Footprint.Cost, 1.5)
}

func TestRatesThatCouldBeMisreadAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"time,price\n2026-12-01 00:00,0.1\n2026-12-01 00:00,0.2\n":   "line 3",
		"time,price\n2026-12-01 00:00,0.1\n2026-12-01 01:00,cheap\n": "line 3",
		"time,co2\n2026-12-01 00:00,-5\n":                            "no rate",
		"time,co2 direct,co2 life cycle\n2026-12-01 00:00,1,2\n":     "the same rate",
		"time,watts\n2026-12-01 00:00,1\n":                           "no column of rates",
		"hour,price\n0,0.1\n1,0.2\n":                                 "lack a date",
		"time,price\n01/02/2026 00:00,0.1\n":                         "day or the month",
	} {
		_, err := ratesIn(t, text, "UTC")
		wantError(t, err, want)
	}
}

func FuzzRates(f *testing.F) {
	f.Add("time,price,co2\n2026-12-01 00:00,0.1,400\n2026-12-01 01:00,,300\n")
	f.Fuzz(func(t *testing.T, text string) {
		tariff, err := ratesIn(t, text, "Europe/Berlin")
		if err != nil {
			return
		}
		for i, slot := range tariff.Prices {
			if slot.Seconds() == 0 || i > 0 && slot.From.Before(tariff.Prices[i-1].To) {
				t.Fatalf("slot %d is empty or overlaps: %v", i, tariff.Prices)
			}
		}
	})
}
