package prom

import (
	"math"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// card takes kilojoules.
func card(labels, values string) *series { return written("UUID=GPU-1 "+labels, 1e6, values) }

func tokens(pod, model, values string) *series {
	return written("pod="+pod+" model_name="+model, 1, values)
}

func joined(t *testing.T, key bill.Key, cards []*series, output ...*series) *bill.Bill {
	t.Helper()
	g, q := fiveMinutes(4, key)
	ledger := bill.NewLedger(q)
	testbench.Must(t, joinCards(ledger, q, g, cards, enginesOf(g, output, nil, nil)))
	b, err := ledger.Close(DCGM)
	testbench.Must(t, err)
	return b
}

func TestACardsCounterIsFollowedThroughItsSeries(t *testing.T) {
	null := math.NaN()
	for name, c := range map[string]struct {
		cards    []*series
		rows     map[string]float64
		coverage float64
	}{
		"a pod is replaced inside a step": {
			[]*series{card("pod=a", "1000 1100 1130"), card("pod=dcgm-exporter-x", "- - 1140"), card("pod=b", "- - 1200 1300 1400")},
			map[string]float64{"a": 130, "unused": 10, "b": 260}, 1,
		},
		"the driver is loaded again inside a step": {
			[]*series{card("pod=a", "9000 9100 9150/20 120 220")}, map[string]float64{"a": 370}, 1,
		},
		"the node is off for a while": {
			[]*series{card("pod=a", "9000 9100"), card("pod=b", "- - - 50 150")}, map[string]float64{"a": 100, "b": 150}, 0.75,
		},
		"two exporters, of which one lags and the other ends": {
			[]*series{card("pod=a job=1", "9000 9100 9200"), card("pod=a job=2", "8990 9090 9190 9195 9400")}, map[string]float64{"a": 400}, 1,
		},
		"Prometheus is down": {
			[]*series{card("pod=a", "1000 - - 1300 1400")}, map[string]float64{"a": 400}, 1,
		},
		"the card changes hands while it is down": {
			[]*series{card("pod=a", "1000 1100"), card("pod=b", "- - - - 1400")}, map[string]float64{"a": null, "b": null, "shared": 400}, 1,
		},
		"the exporter gets stuck": {
			[]*series{card("pod=a", "1000 1100 1200 1200 1200")}, map[string]float64{"a": 200}, 0.5,
		},
		"the counter leaps": {
			[]*series{card("pod=a", "1000 1100 901100 901200 901300")}, map[string]float64{"a": 300}, 0.75,
		},
		"MIG slices repeat it": {
			[]*series{
				card("pod=a GPU_I_ID=1 GPU_I_PROFILE=3g.40gb", "1000 1100 1200 1300 1400"), card("pod=b GPU_I_ID=2 GPU_I_PROFILE=1g.10gb", "999 1099 1199 1299 1399"),
				card("GPU_I_ID=3 GPU_I_PROFILE=1g.10gb", "998 1098 1198 1298 1398"),
			}, map[string]float64{"a": 300, "b": 100}, 1,
		},
		"two pods take turns on it": {
			[]*series{card("pod=a", "1000 1100 1200 1300 1400"), card("pod=b", "1000 1100 1200 1300 1400")}, map[string]float64{"a": null, "b": null, "shared": 400}, 1,
		},
		"the exporter knows no pods": {
			[]*series{card("", "1000 1100 1200 1300 1400")}, map[string]float64{"shared": 400}, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := joined(t, bill.Replica, c.cards)
			wantRows(t, b, c.rows)
			wantClose(t, b.Coverage, c.coverage)
		})
	}
}

func TestPodsOfOneModelMayShareACard(t *testing.T) {
	cards := []*series{card("pod=a", "1000 1100 1200 1300 1400"), card("pod=b", "1000 1100 1200 1300 1400")}
	wantRows(t, joined(t, bill.Model, cards, tokens("a", "m", "0 1 2 3 4"), tokens("b", "m", "0 1 2 3 4")), map[string]float64{"m": 400})
}

func TestAPodsNameMayServeOneModelAfterAnother(t *testing.T) {
	b := joined(t, bill.Model, []*series{card("pod=a", "1000 1100 1200 1300 1500")}, tokens("a", "old", "0 9 18"), tokens("a", "new", "- - - 5 14"))
	wantRows(t, b, map[string]float64{"old": 200, "new": 300})
}

func TestEachTokenIsCountedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		output []*series
		want   float64
	}{
		"a restart":                     {[]*series{tokens("a", "m", "500 600 650/30 130 230")}, 380},
		"a new pod's first value":       {[]*series{tokens("a", "m", "- - 70 170 270")}, 270},
		"an old counter's first value":  {[]*series{tokens("a", "m", "- - 9000 9100 9200")}, 200},
		"a pod that began in an outage": {[]*series{tokens("b", "m", "5 - - 5 5"), tokens("a", "m", "- - - 250 350")}, 350},
		"two jobs":                      {[]*series{tokens("a job=1", "m", "500 600 700"), tokens("a job=2", "m", "- 601 701 800 900")}, 399},
		"two engines in a pod":          {[]*series{tokens("a engine=0", "m", "0 10 20 30 40"), tokens("a engine=1", "m", "0 1 2 3 4")}, 44},
		"a new pod of the same name":    {[]*series{tokens("a instance=1", "m", "500 600 650"), tokens("a instance=2", "m", "- - 30 130 230")}, 380},
	} {
		t.Run(name, func(t *testing.T) {
			b := joined(t, bill.Model, []*series{card("pod=a", "1000 1100 1200 1300 1400")}, c.output...)
			wantClose(t, float64(b.OutputTokens), c.want)
			if b.Requests != nil {
				t.Errorf("got %d requests, which nothing counted", *b.Requests)
			}
		})
	}
}

func TestStepsWithNoTokenAreIdle(t *testing.T) {
	b := joined(t, bill.Model, []*series{card("pod=a", "1000 1020 1040 1200 1220")}, tokens("a", "m", "7 7 7 900 900"))
	wantClose(t, b.IdleJ.Estimate.Value, 60e3)
	wantClose(t, b.MostlyIdle[0].IdleShare, 0.75)
}

func TestAnEngineWithNoCardHasTokensAndNoEnergy(t *testing.T) {
	b := joined(t, bill.Model, []*series{card("pod=a", "1000 1100 1200 1300 1400")}, tokens("a", "m", "0 1 2 3 4"), tokens("b", "cpu", "0 1 2 3 4"))
	wantRows(t, b, map[string]float64{"m": 400, "cpu": math.NaN()})
}

func TestAPodThatHasEverySliceHasTheCardBeyondDoubt(t *testing.T) {
	const counter = "1000 1100 1200 1300 1400"
	b := joined(t, bill.Replica, []*series{card("pod=a GPU_I_ID=1", counter), card("pod=a GPU_I_ID=2", counter)})
	wantClose(t, b.Rows[0].TotalJ.Estimate.Low, b.TotalJ.Estimate.Low)
}
