//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func BenchmarkThePageOfADay(b *testing.B) {
	for name, record := range map[string]func(testing.TB) string{
		"imported": func(t testing.TB) string {
			return dayOfEightCards(t, testbench.Size(sensor.NVIDIAPeriod, 15*time.Second))
		},
		"served": serving{
			length: testbench.Size(24*time.Hour, 10*time.Minute), requests: testbench.Size(1_000_000, 5000),
			readEvery: sensor.NVIDIAPeriod, telemetryEvery: meter.StateInterval,
		}.store,
	} {
		b.Run(name, func(b *testing.B) {
			dir := record(b)
			for b.Loop() {
				forgetPeak(b)
				began := time.Now()
				r := start(b, nil, "report", dir).wait(0)
				took, path := time.Since(began), pageIn(dir)
				text, err := os.ReadFile(path)
				testbench.Must(b, err)
				page := string(text)
				testbench.Under(b, took.Seconds(), 10, "s")
				b.ReportMetric((r.cmd.ProcessState.UserTime() + r.cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
				testbench.Under(b, float64(len(page))/1e6, 5, "page-MB")
				b.ReportMetric(peakMB(r), "MB")
				if !strings.Contains(page, "peak 987 W") {
					b.Error("the page has lost the peak")
				}
			}
		})
	}
}
