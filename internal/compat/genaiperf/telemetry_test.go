package genaiperf

import (
	"math"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

func TestPowerIsAveragedOverTime(t *testing.T) {
	// For 2 s the card holds 100 W, which is kept four times a second. Then it changes about 300 W on every poll.
	var readings []journal.Reading
	for ms := 0; ms < 2000; ms += 250 {
		readings = append(readings, journal.Reading{At: *at(ms), Watts: new(100.0)})
	}
	for ms := 2000; ms <= 4000; ms += 20 {
		readings = append(readings, journal.Reading{At: *at(ms), Watts: new(300 + float64(ms%40)/100)})
	}
	run := example()
	run.Log.Readings = journal.Rows(readings)
	document, _ := exported(t, chat(), run)
	if mean := document.Get("telemetry_stats.gpu_power_usage.0.avg").Num; math.Abs(mean-200) > 2 {
		t.Errorf("got %g W", mean)
	}
}

func TestTheTableOfAnInterruptedRunSaysSo(t *testing.T) {
	run := example()
	run.Result.Status = journal.Interrupted
	_, table := exported(t, chat(), run)
	if !strings.HasSuffix(table, "\r\nStatus,interrupted\r\n") {
		t.Errorf("got %s", table)
	}
}
