//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestADefaultDatasetThatCannotBeHadStopsARunBeforeAnyDownload(t *testing.T) {
	t.Parallel()
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/api/datasets/") {
			t.Errorf("the hub was asked for %s", r.URL)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer hub.Close()
	docker := testbench.NewDocker(t)
	env := []string{"PATH=" + docker.Dir, "HF_ENDPOINT=" + hub.URL}
	for _, flags := range []string{"", "--prepare", "--cycles 2", "--cycles 2 --prepare"} {
		args := append([]string{"run", firstMeasurement(t)}, strings.Fields(flags)...)
		start(t, env, args...).wait(2).says("add -d synthetic")
	}
	if pulls := docker.Calls(t, "pull"); len(pulls) > 0 {
		t.Errorf("it pulled %q", pulls)
	}

	l := newLab(t, strings.Replace(brief, "source: synthetic", "source: aienergyscore", 1)+"engine: sim\nsweep: {task.model: [a, b]}", env...)
	l.run("--cycles", "1").wait(2).says("add -d synthetic")
	l.run("--cycles", "1", "-d", "synthetic").wait(0)
}
