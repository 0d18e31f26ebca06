package watch

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A share is what a model truly made, and drew while it was metered.
type share struct {
	joules                  float64
	requests, input, output int
}

// watchAnHour meters three replicas behind an exporter at the GPU Operator's refresh, with a kill
// and a minute's absence on the way. It leaves the periods in dir.
func watchAnHour(t *testing.T, dir string) map[string]share {
	models := map[string]string{"a": "big", "bb": "big", "ccc": "small"}
	pauses := map[string]time.Duration{"a": 3 * time.Second, "bb": 10 * time.Second, "ccc": 40 * time.Second}
	n := newNode(t, t.TempDir(), 30*time.Second)
	for _, pod := range []string{"a", "bb", "ccc"} {
		n.add(pod, models[pod])
		time.Sleep(7 * time.Second) // so that the cards are read out of step with the periods
	}
	o := func() Options { return n.options("a,pod=a", "bb,pod=bb", "ccc,pod=team/ccc") }

	stop := n.watch(o())
	var clients []func()
	for pod, pause := range pauses {
		clients = append(clients, n.load(pod, pause))
	}
	time.Sleep(24 * time.Minute)
	n.kill(stop, dir)
	time.Sleep(time.Minute)
	stop = n.watch(o())
	time.Sleep(35 * time.Minute)
	for _, stopClient := range clients {
		stopClient()
	}
	last := stop()

	shares := map[string]share{}
	for pod, model := range models {
		s := shares[model]
		for _, period := range earlierPeriods(dir) {
			s.joules += n.truth(pod, period).EnergyJ
		}
		made := n.truth(pod, last)
		s.requests += made.Requests
		s.input += made.InputTokens
		s.output += made.OutputTokens
		shares[model] = s
	}
	return shares
}

func TestAnHoursBillAcrossAKill(t *testing.T) {
	testbench.Costly(t)
	testbench.OnlyThorough(t, "it takes 15 s")
	dir := t.TempDir()
	var truths map[string]share
	synctest.Test(t, func(t *testing.T) { truths = watchAnHour(t, dir) })
	b, err := bill.FromFolders(t.Context(), []string{dir}, bill.Query{By: []bill.Key{bill.Model}})
	testbench.Must(t, err)

	equal(t, "rows", len(b.Rows), len(truths))
	equal(t, "most of the hour was metered", b.Coverage > 0.93 && b.Coverage < 59.0/60, true)
	sum := 0.0
	for _, row := range b.Rows {
		model := *row.Model
		truth := truths[model]
		equal(t, model+"'s requests", *row.Requests, truth.requests)
		equal(t, model+"'s input tokens", row.InputTokens, truth.input)
		equal(t, model+"'s output tokens", row.OutputTokens, truth.output)
		holds(t, model+"'s joules", row.TotalJ, truth.joules)
		joules := row.TotalJ.Estimate.Value
		off := joules/truth.joules - 1
		t.Logf("%s: %+v for a true %.0f J (%+.2f %%), %d tokens, coverage %.3f", model, *row.TotalJ.Estimate, truth.joules, 100*off, truth.output, b.Coverage)
		equal(t, model+" is within 3 %", math.Abs(off) < 0.03, true)
		sum += joules
	}
	equal(t, "the rows add up", math.Abs(sum/b.TotalJ.Estimate.Value-1) < 1e-9, true)
}
