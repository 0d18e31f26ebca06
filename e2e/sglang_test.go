//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRealSGLangGeneratesInBothModes(t *testing.T) {
	python, unshare := testbench.Python(t, "WATTMARK_TEST_SGLANG_PYTHON"), testbench.Program(t, "unshare")
	_, model := testbench.TransformersModel(t)
	// Nothing listens at the proxy, so an engine that calls itself through it fails.
	env := append(ownPath(), "WATTMARK_PYTHON="+python, "http_proxy=http://127.0.0.1:1")
	settings := "engine=sglang task.model=" + model + localDataset(t, 3) + "task.max_input_tokens=16 task.max_output_tokens=8"
	settings = strings.Join([]string{
		settings, "device=cpu", "attention_backend=torch_native", "sampling_backend=pytorch", "dtype=float32", "max_total_tokens=1024",
		"enable_tf32_matmul=false", "disable_radix_cache=false", // a switch with a flag for false, and one without
	}, " sglang.engine_params.")
	// The server is first, as it leaves its Python compiled, which halves the time of the other.
	for _, mode := range []string{"serving_mode=server server.traffic.concurrency=2 server.traffic.window_requests=3", "serving_mode=offline"} {
		file := settingsFile(t, settings+" "+mode)
		// Torch's rendezvous listens on every address, so it gets a network of its own.
		isolated := []string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
		res := runIn(t, t.TempDir(), env, unshare, append(isolated, program, "run", "--json", "--sensor", "none", file)...).wait(0).result()
		c := res.Requests
		got := fmt.Sprintf("%d requests, %d tokens in and %d out by %s, on %s", c.OK, *c.InputTokens, *c.OutputTokens, *c.TokenSource, res.Setup.EngineVersion)
		if want := "3 requests, 48 tokens in and 24 out by usage, on 1.0.1"; got != want {
			t.Errorf("%s: got %s, want %s", mode, got, want)
		}
		if res.Setup.Interface == "http" {
			if len(res.Servers) == 0 {
				t.Fatal("its own metrics were not read")
			}
			wantEqual(t, res.Servers[0].Counted[journal.OutputCount], 24)
			wantEqual(t, warning(res, "other_clients"), "")
		}
	}
}
