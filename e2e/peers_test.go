//go:build unix

package e2e

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// holdToPeer runs a module of testdata/peers, in which another tool's own code says what
// wattmark should have made of a file, a command line or a call.
func holdToPeer(t *testing.T, module string, env ...string) {
	t.Helper()
	python := os.Getenv("WATTMARK_TEST_PEERS_PYTHON")
	if python == "" {
		testbench.Missing(t, "a Python with the packages of .ci/requirements/peers.txt (WATTMARK_TEST_PEERS_PYTHON names one)")
	}
	cmd := exec.CommandContext(t.Context(), python, "-B", "-m", "unittest", module)
	cmd.Dir = filepath.Join("testdata", "peers")
	// pip fetches a source archive, so it needs this machine's settings.
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, apart(t.TempDir())...)
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
}

func TestRealLLenergyMeasurePlansTheSame(t *testing.T) {
	holdToPeer(t, "test_llem", "SHARED_CONFIGS="+testbench.Data(t, "../configs"))
}

func TestRealGenAIPerfParsesTheSame(t *testing.T) {
	server := httptest.NewServer(testbench.Endpoints())
	defer server.Close()
	exporters := newNode("one", 1).serve(t) + "/metrics" + newNode("other", 1).serve(t) + "/metrics"
	holdToPeer(t, "test_genai_perf", "SERVER_URL="+server.URL, "EXPORTERS="+exporters)
}

func TestRealGpuestIsCalledTheSame(t *testing.T) {
	s := serve(t)
	holdToPeer(t, "test_gpuest", "SIMULATOR_URL="+s.url, "WATTMARK_DCGM_URL="+s.url, "PYTHONPATH="+filepath.Join(testbench.Root(), "python", "src"))
}
