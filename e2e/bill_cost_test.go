//go:build linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Loading takes most of its time.
func BenchmarkBillOfAMonthInPrometheus(b *testing.B) {
	length := testbench.Size(31*24*time.Hour, 12*time.Hour)
	h := writeHistory(b, testbench.EmptyPrometheus(b), testbench.Size(12, 2), october, october.Add(length), testbench.Size(48*time.Hour, 6*time.Hour))
	for _, series := range []string{"dcgm", "wattmark"} {
		b.Run(series, func(b *testing.B) {
			forgetPeak(b)
			for b.Loop() {
				began := time.Now()
				r := h.bill(b, 0, "--series", series)
				testbench.Under(b, time.Since(began).Seconds(), 60, "s")
				worst := h.worstError(b, r.bill())
				wantBelow(b, worst, 1)
				b.ReportMetric(worst, "%-off")
				b.ReportMetric(peakMB(r), "MB")
			}
		})
	}
}

func BenchmarkBillOfAMonthOfFolders(b *testing.B) {
	var tenants []string
	for i := range 10 {
		tenants = append(tenants, fmt.Sprint("team-", i))
	}
	root, joules := writeFleet(b, 12, testbench.Size(720, 10), tenants...)
	forgetPeak(b)
	for b.Loop() {
		began := time.Now()
		r := start(b, nil, "bill", root, "--json", "--by", "model,tenant").wait(0)
		testbench.Under(b, time.Since(began).Seconds(), 30, "s")
		testbench.Under(b, peakMB(r), 300, "MB")
		wantNear(b, r.bill().TotalJ.Estimate.Value/joules, 1, 1e-9)
	}
}
