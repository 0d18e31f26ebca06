package metricsfile

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheMetricsFileAsksForNothingThatIsHarmedAt33ms(t *testing.T) {
	const power = "DCGM_FI_DEV_POWER_USAGE"
	for _, bearPolling := range []bool{false, true} {
		file := csv.NewReader(strings.NewReader(Text(bearPolling))) // as the exporter reads it
		file.Comment, file.FieldsPerRecord = '#', 3
		lines, err := file.ReadAll()
		testbench.Must(t, err)
		for field, want := range map[string]bool{
			"_PROF_":                               false,
			"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION": bearPolling,
			power + "_INSTANT":                     bearPolling,
			power + " ":                            true,
			"DCGM_FI_DEV_ENFORCED_POWER_LIMIT":     true,
		} {
			if got := strings.Contains(fmt.Sprint(lines), field); got != want {
				t.Errorf("for cards that bear polling: %t, it asks for %s: %t", bearPolling, field, got)
			}
		}
	}
}
