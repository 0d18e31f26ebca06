package testbench

import (
	"os"
	"os/exec"
	"testing"
)

// TransformersModel writes a random two-layer GPT-2 with a context of 512 tokens, and
// returns a Python that has Transformers and the model's folder. A prompt gets one
// special token. The model ends its reply at once if the prompt's last character is
// "~", and otherwise never.
func TransformersModel(t testing.TB) (python, dir string) {
	t.Helper()
	python = os.Getenv("WATTMARK_TEST_PYTHON")
	if python == "" {
		python = Python3(t)
		const check = "import importlib.util as u, sys; sys.exit(not (u.find_spec('transformers') and u.find_spec('torch')))"
		if exec.CommandContext(t.Context(), python, "-c", check).Run() != nil {
			Missing(t, "a Python with transformers and torch (WATTMARK_TEST_PYTHON names one)")
		}
	}
	dir = t.TempDir()
	build := exec.CommandContext(t.Context(), python, "-B", testdata("tiny_gpt2.py"), dir)
	build.Env = append(os.Environ(), "HF_HUB_OFFLINE=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the tiny GPT-2: %v\n%s", err, out)
	}
	return python, dir
}
