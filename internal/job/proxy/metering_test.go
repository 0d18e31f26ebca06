package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestOnlySilentSensorsAreOpenedAgain(t *testing.T) {
	t.Parallel()
	var polls atomic.Int64
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu=\"0\",UUID=\"GPU-1\"} %d\n", 3000*polls.Add(1))
	}))
	defer exporter.Close()
	live, err := meter.OpenLive(t.Context(), meter.Choice{Measurement: meter.Measurement{MetricsURLs: []string{exporter.URL + "/metrics"}}})
	testbench.Must(t, err)
	defer live.Close()
	longAgo := time.Now().Add(-time.Hour)
	m := &metering{source: &source{live: live}, failing: longAgo, tried: longAgo}
	becomes := func(want bool) {
		for deadline := time.Now().Add(time.Minute); m.shouldReopen() != want; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("it never came to be %t", want)
			}
		}
	}
	becomes(false)
	exporter.Close()
	becomes(true)
}
