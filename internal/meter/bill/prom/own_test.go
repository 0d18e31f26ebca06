package prom

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A scraped is one target's series: its metered seconds, and each tenant's kilojoules.
type scraped struct {
	target, seconds string
	tenants         map[string]string
}

func billedByTenant(targets ...scraped) (*bill.Bill, error) {
	usage := make([][]*series, usageCounters)
	var clocks, devices []*series
	for _, s := range targets {
		clocks = append(clocks, written(s.target, 1, s.seconds))
		devices = append(devices, written(s.target+" uuid=GPU-1 kind=gpu host=a", 1, s.seconds))
		for tenant, values := range s.tenants {
			usage[joules] = append(usage[joules], written(s.target+" kind=work basis=measured tenant="+tenant, 1000, values))
		}
	}
	g, q := fiveMinutes(4, bill.Tenant)
	ledger := bill.NewLedger(q)
	if err := bookMeters(ledger, q, g, metersOf(usage, clocks, devices)); err != nil {
		return nil, err
	}
	return ledger.Close(Own)
}

func TestAMetersCountersAreEachCountedOnce(t *testing.T) {
	steady := scraped{"job=1", "900 1200 1500 1800 2100", map[string]string{"x": "90 120 150 180 210"}}
	for name, c := range map[string]struct {
		targets  []scraped
		rows     map[string]float64
		coverage float64
	}{
		"a tenant's only request": {
			[]scraped{{"job=1", steady.seconds, map[string]string{"x": "- - 7 7 7"}}}, map[string]float64{"x": 7}, 1,
		},
		"a tenant that is back, and higher, after a restart": {
			[]scraped{{"job=1", "900 1200 150 450 750", map[string]string{"x": "5 5 - - 7"}}}, map[string]float64{"x": 7}, 0.875,
		},
		"a meter that started before it was scraped": {
			[]scraped{{"job=1", "- - - 600 900", map[string]string{"x": "- - - 60 90"}}}, map[string]float64{"x": 90}, 0.75,
		},
		"a meter that started before the bill, and was scraped only later": {
			[]scraped{{"job=1", "- - 90000 90300 90600", map[string]string{"x": "- - 9000 9030 9060"}}}, map[string]float64{"x": 60}, 0.5,
		},
		"a meter that is scraped twice": {
			[]scraped{steady, {"job=2", steady.seconds, steady.tenants}}, map[string]float64{"x": 120}, 1,
		},
		"a meter that is replaced inside a step": {
			[]scraped{{"pod=1", "900 1200 1300", map[string]string{"x": "90 120 130"}}, {"pod=2", "- - 200 500 800", map[string]string{"x": "- - 20 50 80"}}},
			map[string]float64{"x": 120}, 1,
		},
		"a meter that is replaced while Prometheus is down": {
			[]scraped{{"pod=1", "900 1000", map[string]string{"x": "90 100"}}, {"pod=2", "- - - 750 1050", map[string]string{"y": "- - - 75 105"}}},
			map[string]float64{"x": 10, "y": 105}, 1150.0 / 1200,
		},
		"a meter that lives for a part of one step": {
			[]scraped{{"pod=2", "- 200 500 800 1100", map[string]string{"y": "- 20 50 80 110"}}, {"pod=1", "- 100", map[string]string{"x": "- 10"}}},
			map[string]float64{"x": 10, "y": 110}, 1,
		},
		"a meter whose labels change": {
			[]scraped{{"v=1", "- 300 450", map[string]string{"x": "- 30 45"}}, {"v=2", "- - 600 900 1200", map[string]string{"x": "- - 60 90 120"}}},
			map[string]float64{"x": 105}, 0.875,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, err := billedByTenant(c.targets...)
			testbench.Must(t, err)
			wantRows(t, b, c.rows)
			wantClose(t, b.Coverage, c.coverage)
		})
	}
}

func TestTwoMetersThatDisagreeAboutACardAreRefused(t *testing.T) {
	const seconds, drawn = "900 1200 1500 1800 2100", "90 120 150 180 210"
	_, err := billedByTenant(scraped{"job=watch", seconds, map[string]string{"none": drawn}}, scraped{"job=proxy", seconds, map[string]string{"x": drawn}})
	if err == nil || !strings.Contains(err.Error(), "--match job=NAME") {
		t.Errorf("got the error %v", err)
	}
}
