//go:build unix

package e2e

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// bill reads what --json printed, and checks that its rows add up.
func (r *run) bill() *bill.Bill {
	r.t.Helper()
	var b bill.Bill
	testbench.Must(r.t, json.Unmarshal(r.stdout.Bytes(), &b))
	wantEqual(r.t, b.Format, "wattmark.bill/1")
	sum := 0.0
	for _, row := range b.Rows {
		if row.TotalJ.Estimate != nil {
			sum += row.TotalJ.Estimate.Value
		}
	}
	wantNear(r.t, sum/b.TotalJ.Estimate.Value, 1, 1e-9)
	return &b
}

// releasedPeriods is three of the release's proxy.
func releasedPeriods() string {
	return filepath.Join(testbench.Root(), "internal", "meter", "bill", "testdata", "released")
}

// writeFleet stores an hourly period for each node, from the start of October. A node has eight cards
// and four replicas, of which the last is mostly idle, and each replica has those tenants.
func writeFleet(t testing.TB, nodes, hours int, tenants ...string) (root string, joules float64) {
	root = t.TempDir()
	res, err := store.Read(store.Inside(releasedPeriods())[0])
	testbench.Must(t, err)
	res.Telemetry = slices.Repeat(res.Telemetry, 8)
	res.Energy.Devices = slices.Repeat(res.Energy.Devices, 8)
	for node := range nodes {
		res.Setup.Host = fmt.Sprint("node-", node)
		for card := range res.Energy.Devices {
			res.Energy.Devices[card].ID = fmt.Sprintf("GPU-%d-%d", node, card)
			res.Energy.Devices[card].Host = res.Setup.Host
		}
		for hour := range hours {
			res.Window = result.Window{Start: new(october.Add(time.Duration(hour) * time.Hour)), Seconds: new(3600.0)}
			res.Usage, res.Energy.TotalJ = hourOfUsage(node, hour, tenants)
			joules += res.Energy.TotalJ.Estimate.Value
			dir := filepath.Join(root, res.Setup.Host, fmt.Sprint(hour, "-proxy"))
			testbench.Must(t, os.MkdirAll(dir, 0o777))
			var text bytes.Buffer
			testbench.Must(t, store.EncodeJSON(&text, res))
			testbench.Must(t, os.WriteFile(filepath.Join(dir, "result.json"), text.Bytes(), 0o666))
		}
	}
	return root, joules
}

func hourOfUsage(node, hour int, tenants []string) (usage []result.Usage, total figures.Figure) {
	total = figures.Known(energy.Exactly(0))
	add := func(u result.Usage, watts float64) {
		u.TotalJ = figures.Known(energy.Estimate{Value: 1, Low: 0.99, High: 1.01}.Times(watts * u.Seconds))
		usage = append(usage, u)
		total = total.Plus(u.TotalJ)
	}
	for i, model := range []string{"llama-70b", "llama-70b", "qwen-8b", "embedder"} {
		account := result.Account{Kind: result.Idle, Model: model, Namespace: "serving", Replica: fmt.Sprintf("%s-%d%d", model, node, i)}
		busy := 3600 * []float64{0.9, 0.8, 0.7, 0.1}[i] * (0.9 + 0.1*math.Sin(float64(hour)/30))
		add(result.Usage{Account: account, Seconds: 3600 - busy}, 180)
		account.Kind = result.Work
		for _, tenant := range tenants {
			account.Tenant = tenant
			seconds := busy / float64(len(tenants))
			add(result.Usage{Account: account, Requests: int(seconds), InputTokens: int(900 * seconds), OutputTokens: int(200 * seconds), Seconds: seconds}, 1100)
		}
	}
	return usage, total
}

func TestABillIsTextCSVOrJSON(t *testing.T) {
	t.Parallel()
	root, joules := writeFleet(t, 1, 3, "=1+1", "a,\"b\"\x1b[2J")
	rates := filepath.Join(t.TempDir(), "rates.csv")
	testbench.Must(t, os.WriteFile(rates, []byte("time;price\n2025-10-01 02:00;0,25\n2025-10-01 03:00;0,25\n2025-10-01 04:00;0,25\n"), 0o666))
	args := []string{"bill", root, "--by", "model,tenant", "--month", "2025-10", "--timezone", "Europe/Berlin", "--rates", rates}

	b := start(t, nil, append(args, "--json")...).wait(0).bill()
	wantNear(t, b.Footprint.Cost.Estimate.Value, 0.25*joules/energy.JoulesPerKWh, 1e-9)
	wantNear(t, b.Coverage, 3.0/745, 1e-9)
	wantEqual(t, b.Rows[0].Namespace, nil)

	text := start(t, nil, args...).wait(0).stdout.String()
	for _, part := range []string{"2025-10-01 00:00 to 2025-11-01 00:00, Europe/Berlin", "0.4 % of the time was metered", "idle included", "serving/embedder-03", "(idle)"} {
		wantText(t, text, part)
	}
	wantNoText(t, text, "\x1b")

	asCSV := start(t, nil, append(args, "--format", "csv")...).wait(0)
	rows, err := csv.NewReader(&asCSV.stdout).ReadAll()
	testbench.Must(t, err)
	wantEqual(t, len(rows), 1+len(b.Rows))
	wantEqual(t, rows[1][1], "'=1+1")
	wantText(t, asCSV.stderr.String(), "Only a part of the time was metered")
}

func TestABillCountsAnOpenPeriodAndAKilledOne(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 0")
	p.chat("search", 20, 150)
	results := filepath.Join(p.cmd.Dir, "results")
	eventually(t, "the request in the open period", func() bool {
		r := start(t, nil, "bill", results, "--json")
		return r.cmd.Wait() == nil && r.bill().OutputTokens == 150
	})
	wantEqual(t, store.Finished(store.Inside(results)[0]), false)

	testbench.Must(t, p.cmd.Process.Kill())
	_ = p.cmd.Wait() // it reports the kill
	b := start(t, nil, "bill", results, "--json").wait(0).bill()
	wantEqual(t, b.OutputTokens, 150)
	wantEqual(t, b.Rows[0].Name(bill.Model), "sim")
	wantNear(t, b.TotalJ.Estimate.Value/s.Truth(b.From, b.To).EnergyJ, 1, 0.1)
}
