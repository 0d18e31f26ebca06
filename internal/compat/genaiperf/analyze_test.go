package genaiperf

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func analysisOf(t *testing.T, flags map[string]any) *Analysis {
	t.Helper()
	c := NewCommand("analyze")
	c.SetFlags(map[string]any{"model": []string{"sim"}, "endpoint-type": "chat", "sweep-type": []string{"request_rate"}, "sweep-list": []string{"100,150.5"}})
	c.SetFlags(flags)
	a, err := c.Analysis(noVariables)
	testbench.Must(t, err)
	return a
}

// A checkpoint is found by a digest of each point's design. These are the ones that the first release gave.
func TestPointsKeepTheirReleasedDesigns(t *testing.T) {
	a := analysisOf(t, map[string]any{
		"url": "127.0.0.1:18732", "request-count": 1, "output-tokens-mean": 1, "request-timeout": 90.0, "baseline": 0.0, "sensor": []string{"none"},
		"header": []string{"A:b"}, "extra-inputs": []string{"top_k:3"}, "audio-depths": []any{8.0}, "pue": 1.5, "json": true,
	})
	var ids []string
	for _, load := range a.Loads {
		design, err := json.Marshal(load.Design)
		testbench.Must(t, err)
		ids = append(ids, fmt.Sprintf("endpoint-%.5x", sha256.Sum256(design)))
	}
	const want = "endpoint-d76cdfc654 endpoint-f4641c4d70"
	if got := strings.Join(ids, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAConcurrencyCapsSweptRatesUnlessItIsTheDefault(t *testing.T) {
	for concurrency, want := range map[int]int{1: 0, 8: 8} {
		a := analysisOf(t, map[string]any{"concurrency": concurrency})
		if got := a.Loads[1].Experiment.Traffic.Cap; got != want {
			t.Errorf("--concurrency %d: the cap is %d, want %d", concurrency, got, want)
		}
	}
}
