package tally

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAModelledCPUThatIsBusyAtRestIsWarnedOf(t *testing.T) {
	for rating, want := range map[float64]bool{250: true, 1000: false} {
		log := example()
		log.Devices[0].Sensor, log.Devices[0].PowerLimitW = cpumodel.Name, &rating
		if got := codes(compute(t, log).Result); strings.Contains(got, "host_busy") != want {
			t.Errorf("idling at 50 W of %g: got %q", rating, got)
		}
	}
}

// The library measures its windows with package draw alone.
func TestAWindowHasTheSameEnergyWithAndWithoutItsRequests(t *testing.T) {
	log := example()
	log.Window = &journal.Window{From: 3 * s, To: new(9 * s), Cut: true}
	want := compute(t, log).Result.Energy
	got, err := draw.Measure(&log.Sensed, draw.PlanOf(&log.Sensed, &energy.Window{From: 3 * s, To: 9 * s}, 0))
	testbench.Must(t, err)
	if !reflect.DeepEqual(got.Energy.Devices, want.Devices) {
		t.Errorf("got %+v, want %+v", got.Energy.Devices, want.Devices)
	}
	const watts, seconds = 200, 6
	if above := got.Energy.AboveIdleJ.Estimate; math.Abs(above.Value-watts*seconds) > 1e-6 {
		t.Errorf("got %+v above idle", above)
	}
}
