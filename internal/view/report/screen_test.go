package report

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheHeadlinesReasonIsNotRepeatedAsAWarning(t *testing.T) {
	null := figures.Null("the sensor failed")
	lost := notice.New(notice.SensorLost, "WARNED")
	for name, c := range map[string]struct {
		total    figures.Figure
		warnings notice.List
		want     int
	}{
		"the one cause":          {null, notice.List{lost}, 0},
		"another warning too":    {null, notice.List{lost, notice.New(notice.Throttled, "WARNED")}, 1},
		"two devices":            {null, notice.List{lost, notice.New(notice.SensorStale, "WARNED")}, 2},
		"a sensor that was slow": {exactly(1), notice.List{notice.New(notice.SensorStale, "WARNED")}, 1},
	} {
		r := &result.Result{Window: result.Window{Seconds: new(1.0)}, Energy: figures.Energy{TotalJ: c.total}, Warnings: c.warnings}
		var out strings.Builder
		testbench.Must(t, Summary(&out, r, Style{Width: 80}))
		if got := strings.Count(out.String(), "WARNED"); got != c.want {
			t.Errorf("%s: %d warnings are shown, want %d", name, got, c.want)
		}
	}
}
