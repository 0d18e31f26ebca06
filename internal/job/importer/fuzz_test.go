package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// A log is refused as bad input and leaves nothing, which load checks, or gives a figure within its own interval.
func FuzzPowerLog(f *testing.F) {
	f.Add("timestamp, index, power.draw [W], temperature.gpu\n" + rows(6, func(i int) string { return fmt.Sprintf("%s, %d, 5%d.25 W, 40", stamp(i/2*100), i%2, i) }))
	f.Add("t [s];Energy (kWh);P/kW\n0;1,0;0,5\n1;1,5;N/A\n2;2,5;0,7\n")
	f.Add("10:00:00 5\n10:00:00 6\n10:00:01 7\n10:00:01 7\n10:00:02 6\n10:00:02 5\n")
	f.Fuzz(func(t *testing.T, power string) {
		res, err := load(t, power, "", spec.Import{})
		if err != nil {
			if !strings.Contains(err.Error(), "power.csv") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		if e := res.Energy.TotalJ.Estimate; *res.Window.Seconds <= 0 || e != nil && (e.Value < 0 || e.Low > e.Value || e.High < e.Value) {
			t.Fatalf("got %+v in %g s", e, *res.Window.Seconds)
		}
	})
}
