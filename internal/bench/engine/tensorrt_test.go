package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTensorRTLLMWithoutItsCompiledBackEnd(t *testing.T) {
	python, later := testbench.Program(t, "python3"), t.TempDir()
	testbench.Must(t, os.CopyFS(later, os.DirFS("testdata/engines")))
	testbench.Must(t, os.Remove(filepath.Join(later, "tensorrt_llm", "_tensorrt_engine.py")))
	drive := func(params named) (log string, err error) {
		spec, err := json.Marshal(specFor("tensorrt", params, nil))
		testbench.Must(t, err)
		cmd := exec.CommandContext(t.Context(), python, "-B", filepath.Join(later, "drive.py"), string(spec))
		cmd.Env = append(cmd.Environ(), "PYTHONPATH=worker", "TLLM_LLMAPI_BUILD_CACHE_ROOT=/cache")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	if log, err := drive(nil); err != nil {
		t.Errorf("the default back end failed: %v\n%s", err, log)
	}
	log, _ := drive(named{"backend": "tensorrt", "quant_config": named{"quant_algo": "gone with it"}})
	if cause := Diagnose("exit status 1", log); !strings.Contains(fmt.Sprint(cause), "no compiled back end after 1.2") {
		t.Errorf("got the cause %q of\n%s", cause, log)
	}
}
