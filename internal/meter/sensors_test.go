package meter

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAutoNeverCountsThisHostForAServerOnAnother(t *testing.T) {
	var scrapes atomic.Int64
	local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		scrapes.Add(1)
		io.WriteString(w, "DCGM_FI_DEV_POWER_USAGE{UUID=\"a\"} 60\n")
	}))
	defer local.Close()

	s, err := OpenSensors(t.Context(), Choice{Measurement: Measurement{DefaultMetricsURL: local.URL}, RemoteHost: "node7"})
	testbench.Must(t, err)
	if len(s.Devices()) != 0 || scrapes.Load() != 0 || len(s.absent) != 1 || !strings.Contains(s.absent[0].Reason, "node7") {
		t.Errorf("got %+v after %d scrapes", s, scrapes.Load())
	}

	s, err = OpenSensors(t.Context(), Choice{Measurement: Measurement{MetricsURLs: []string{local.URL, local.URL}}, RemoteHost: "node7"})
	testbench.Must(t, err)
	defer s.Close()
	if len(s.Devices()) != 1 || len(s.absent)+len(s.notes) != 0 {
		t.Errorf("an exporter that was named, twice, gave %+v", s)
	}
}
