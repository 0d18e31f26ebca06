package spec_test

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A stored study is resumed by its cells' ids. These are the ones that the first release gave.
func TestCellsKeepTheirReleasedIDs(t *testing.T) {
	_, s, err := load(t.TempDir(), `
engine: [llamacpp, endpoint]
serving_mode: server
endpoint: {url: '127.0.0.1:1', type: completions, sampling_params: {temperature: 0.5}}
task: {model: m, max_output_tokens: 32, dataset: {source: synthetic}}
server.traffic.slo: {ttft_ms: 100, percentile: 0.9}
sweep:
  load:
    - {server.traffic.concurrency: 4, server.traffic.window_requests: 9}
    - {server.traffic.rate: 5, server.traffic.arrival: gamma, server.traffic.burstiness: 2, server.traffic.seed: 3}
    - {serving_mode: offline, task.dataset.source: aienergyscore, task.max_input_tokens: null}`)
	testbench.Must(t, err)
	var ids []string
	for _, c := range s.Cells {
		ids = append(ids, c.ID)
	}
	const want = "llamacpp-53b2e02ed9 llamacpp-824a83f5d8 llamacpp-a5783c5771 endpoint-974f2ec08c endpoint-33f5ce03c2 endpoint-43e8ea9c92"
	if got := strings.Join(ids, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
