//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestARunsOwnExportsImportAsThatRun(t *testing.T) {
	t.Parallel()
	s := serve(t)
	live := profile(t, nil, s.url, s.metrics+"--streaming --osl 30 --baseline 0").wait(0).result()
	args := []string{"import", "--json"}
	for table, format := range map[string]string{"power": "csv", "requests": "jsonl"} {
		path := filepath.Join(t.TempDir(), table)
		testbench.Must(t, os.WriteFile(path, start(t, nil, "export", live.Dir, table, "--format", format).wait(0).stdout.Bytes(), 0o600))
		args = append(args, "--"+table, path)
	}
	res := start(t, nil, args...).wait(0).result()
	checkTables(t, res)
	got, want := res.Energy.JPerOutputToken.Estimate, live.Energy.JPerOutputToken.Estimate
	// An import cannot know that the card was quiet beside the window, so the sensor's lag costs it more.
	// Both are estimates, so their intervals must meet; neither need hold the other's value.
	wantKnown(t, got)
	wantNear(t, got.Value/want.Value, 1, 0.08)
	wantAtLeast(t, want.High, got.Low)
	wantAtMost(t, want.Low, got.High)
	wantEqual(t, *res.Energy.Basis, sensor.Simulated)
	wantEqual(t, res.Energy.Scope[0], sensor.GPU)
	wantEqual(t, res.Window.Start, nil)
	wantNear(t, res.LatencyMS.ITL.Avg, live.LatencyMS.ITL.Avg, 1e-3)
}
