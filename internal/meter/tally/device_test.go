package tally

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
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
