package testbench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// InstalledWheel builds the wheel of python/ with no network, installs it in a fresh
// environment that holds nothing else, and returns that environment's Python.
func InstalledWheel(t testing.TB) string {
	t.Helper()
	builder := os.Getenv("WATTMARK_TEST_WHEEL_PYTHON")
	if builder == "" {
		builder = Python3(t)
		const check = "from importlib.metadata import version as v; assert int(v('setuptools').split('.')[0]) >= 77 and int(v('pip').split('.')[0]) >= 23"
		if exec.CommandContext(t.Context(), builder, "-c", check).Run() != nil {
			Missing(t, "a Python with setuptools 77 and pip 23, or later (WATTMARK_TEST_WHEEL_PYTHON names one)")
		}
	}
	// A build leaves files beside its source, and takes in those that an earlier one left.
	dir := t.TempDir()
	source := filepath.Join(dir, "source")
	Must(t, os.CopyFS(filepath.Join(source, "src"), os.DirFS(filepath.Join(Root(), "python", "src"))))
	for _, name := range []string{"pyproject.toml", "LICENSE"} {
		data, err := os.ReadFile(filepath.Join(Root(), "python", name))
		Must(t, err)
		Must(t, os.WriteFile(filepath.Join(source, name), data, 0o600))
	}
	python := filepath.Join(dir, "env", "bin", "python")
	for _, args := range [][]string{
		{"-m", "pip", "wheel", "--no-build-isolation", "--wheel-dir", "dist", source},
		{"-m", "venv", "--without-pip", "env"},
		{"-m", "pip", "--python", python, "install", "--find-links", "dist", "wattmark"},
	} {
		cmd := exec.CommandContext(t.Context(), builder, args...)
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "PIP_CONFIG_FILE=" + os.DevNull, "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("python %v: %v\n%s", args, err, out)
		}
	}
	return python
}
