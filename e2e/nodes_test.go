//go:build unix

package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/dcgm/metricsfile"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A node is a DCGM exporter that was started with our own metrics file, and writes
// its page as dcgm-exporter's template does.
type node struct {
	host   string
	cards  []*sim.Card
	slices int                // on each card
	values map[string]float64 // by field, or by field and slice; the rest are 1
	delay  time.Duration
}

func newNode(host string, cards int) *node {
	n := &node{host: host}
	for i := range cards {
		n.cards = append(n.cards, sim.NewCard(sim.DefaultSensor(), uint64(100*len(host)+i)))
	}
	return n
}

// serve returns the node's URL, with a space before it.
func (n *node) serve(t testing.TB) string {
	// The profiling fields are served too, as by the heaviest exporter that a user would run.
	file := csv.NewReader(strings.NewReader(strings.ReplaceAll(metricsfile.Text(true), "# DCGM_FI_PROF", "DCGM_FI_PROF")))
	file.Comment, file.FieldsPerRecord, file.TrimLeadingSpace = '#', 3, true
	fields, err := file.ReadAll()
	testbench.Must(t, err)
	// A page is its fixed lines, and then those of power and energy.
	var fixed bytes.Buffer
	var labels []string
	for i := range n.cards {
		for slice := range max(n.slices, 1) {
			l := fmt.Sprintf(`{gpu="%d",UUID="GPU-%s-%08d-8f4c-11ee-b9d1-0242ac120002",pci_bus_id="00000000:%02X:00.0",device="nvidia%[1]d",modelName="NVIDIA H100 80GB HBM3"`, i, n.host, i, 0x18+i)
			if n.slices > 0 {
				l += fmt.Sprintf(`,GPU_I_PROFILE="1g.10gb",GPU_I_ID="%d",DCGM_FI_DEV_UUID="MIG-%s-%d"`, 7+slice, n.host, slice)
			}
			labels = append(labels, l+fmt.Sprintf(`,Hostname="%s",DCGM_FI_DRIVER_VERSION="570.148.08"} `, n.host))
		}
	}
	for _, f := range fields {
		if f[1] == "label" || strings.Contains(f[0], "POWER_USAGE") || strings.Contains(f[0], "ENERGY") {
			continue
		}
		fmt.Fprintf(&fixed, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f[0], f[2], f[1])
		for i, l := range labels {
			v := 1.0
			if strings.Contains(f[0], "POWER") && strings.Contains(f[0], "LIMIT") {
				v = 700 // a reading far over the limit is no measurement
			}
			for _, key := range []string{f[0], fmt.Sprint(f[0], " ", i)} {
				if given, ok := n.values[key]; ok {
					v = given
				}
			}
			fmt.Fprintf(&fixed, "%s%s%f\n", f[0], l, v)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(n.delay)
		var page []byte
		for i, l := range labels {
			r, slice := n.cards[i/max(n.slices, 1)].Exported(time.Now(), 33*time.Millisecond), float64(i%max(n.slices, 1))
			page = fmt.Appendf(page, "DCGM_FI_DEV_POWER_USAGE%s%f\nDCGM_FI_DEV_POWER_USAGE_INSTANT%[1]s%[3]f\nDCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION%[1]s%.0[4]f\n",
				l, r.AverageW+slice/10, r.InstantW+slice/10, 1000*r.CounterJ+17*slice)
		}
		_, _ = w.Write(fixed.Bytes()) // the client may have gone
		_, _ = w.Write(page)
	}))
	t.Cleanup(server.Close)
	return " " + server.URL
}

func TestSevenSlicesCountOnce(t *testing.T) {
	t.Parallel()
	n := newNode("mig", 1)
	n.slices, n.values = 7, map[string]float64{"DCGM_FI_PROF_SM_ACTIVE": 0, "DCGM_FI_PROF_SM_ACTIVE 2": 0.7, "DCGM_FI_DEV_FB_USED": 1000}
	res := shell(t, nil, "--json --baseline 1s --gpus MIG-mig-2 --server-metrics-urls"+n.serve(t), load(t, 1.5, n.cards...)).wait(0).result()
	checkEnergy(t, res, res.Energy.TotalJ, n.cards[0], 1.5)
	checkTables(t, res)
	e, m := res.Energy, res.Telemetry[0].Metrics
	wantEqual(t, len(e.Devices), 1)
	wantEqual(t, len(e.Devices[0].Slices), 7)
	wantNear(t, m[sensor.MemoryUsed].Avg, 7.340032, 1e-6)
	wantNear(t, m[sensor.SMUtilization].Avg, 10, 1e-6)
	busy, quiet := e.Devices[0].Slices[2], e.Devices[0].Slices[6]
	wantNear(t, busy.TotalJ.Estimate.Value-quiet.TotalJ.Estimate.Value, e.AboveIdleJ.Estimate.Value, 1e-6)
	wantEqual(t, busy.Chosen, true)
	wantEqual(t, busy.Basis, sensor.Modelled)
}

func TestTwoNodesCountTwiceWithAllTheirFields(t *testing.T) {
	t.Parallel()
	a, b := newNode("a", 1), newNode("bb", 1)
	b.values = map[string]float64{
		"DCGM_FI_DEV_FB_TOTAL": 81559, "DCGM_FI_PROF_SM_ACTIVE": 0.25, "DCGM_FI_PROF_PCIE_RX_BYTES": 2048, "DCGM_FI_DEV_CLOCKS_EVENT_REASONS": 0x80,
		"DCGM_FI_DEV_POWER_VIOLATION": 5e14, "DCGM_FI_DEV_MEMORY_TEMP": 2147483632, "DCGM_FI_DEV_RETIRED_SBE": 9223372036854775794,
	}
	res := shell(t, nil, "--json --baseline 0 --gpus 0 --server-metrics-urls"+a.serve(t)+b.serve(t), load(t, 1.5, a.cards[0], b.cards[0])).wait(0).result()
	d := res.Energy.Devices
	checkEnergy(t, res, d[0].TotalJ, a.cards[0], 1.5)
	checkEnergy(t, res, d[1].TotalJ, b.cards[0], 1.5)
	wantEqual(t, indices(res), "00")
	wantEqual(t, d[1].Host, "bb")
	wantEqual(t, res.Energy.TotalJ.Estimate.Value, d[0].TotalJ.Estimate.Value+d[1].TotalJ.Estimate.Value)
	for metric := range sensor.Units() {
		if res.Telemetry[0].Metrics[metric] == nil {
			t.Errorf("our metrics file does not give %s", metric)
		}
	}
	m := res.Telemetry[1].Metrics
	got := fmt.Sprintf("%.2f %g %g %g", m[sensor.MemoryTotal].Avg, m[sensor.SMUtilization].Avg, m[sensor.PCIeReceive].Avg, m[sensor.PowerThrottled].Avg)
	wantEqual(t, got, "85.52 25 2 5e+14")
	wantEqual(t, m[sensor.MemoryTemperature], nil)
	wantEqual(t, m[sensor.RetiredSingleBit], nil)
	wantWarning(t, res, "throttled", "GPU 0 on bb was slowed by the power supply")
}
