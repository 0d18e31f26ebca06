//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// releasedWheel is this machine's, among the files of scripts/release.
func releasedWheel(t *testing.T) string {
	t.Helper()
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(released(t, ".deb")), "wattmark-*-py3-none-manylinux_2_17_"+cpu+".whl"))
	wantEqual(t, len(found), 1)
	return found[0]
}

func TestRealWheelIsAllTheSetUp(t *testing.T) {
	t.Parallel()
	wheel, dir := releasedWheel(t), t.TempDir()
	pip, peers := testbench.Python(t, "WATTMARK_TEST_WHEEL_PYTHON"), testbench.Python(t, "WATTMARK_TEST_PEERS_PYTHON")
	// Nothing is on this PATH: no Go, and not even the environment's own programs.
	bare := []string{"PATH=" + t.TempDir(), "PIP_CONFIG_FILE=" + os.DevNull, "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
	do := func(env []string, program string, args ...string) string {
		return runIn(t, dir, env, program, args...).wait(0).stdout.String()
	}
	python := filepath.Join(dir, "env", "bin", "python")
	do(bare, peers, "-m", "venv", "--without-pip", "env")
	do(bare, pip, "-m", "pip", "--python", python, "install", wheel)

	version := strings.Split(filepath.Base(released(t, ".deb")), "_")[1]
	wantText(t, do(bare, filepath.Join(dir, "env", "bin", "wattmark"), "--version"), version)
	notices, _ := filepath.Glob(filepath.Join(dir, "env", "lib", "*", "site-packages", "wattmark-*", "licenses", "*"))
	wantEqual(t, len(notices), 2) // our licence, and those of what is compiled in

	const study = `import wattmark
study = wattmark.run_study({
    "engine": "sim", "serving_mode": "offline", "task": {"dataset": {"n_prompts": 10}}, "sweep": {"task.max_output_tokens": [40, 80]},
}, flags=["--cycles=1", "--no-gaps", "--baseline=0"])
print(sorted(run.output_tokens for run in study.experiments))
try:
    study.to_pandas()
except ImportError as error:
    print(error)`
	wantText(t, do(bare, python, "-c", study), "[400, 800]\n", "to_pandas needs pandas")

	// pandas and LLenergyMeasure are lent by another environment, as a test fetches nothing.
	lent, err := exec.CommandContext(t.Context(), peers, "-c", "import sysconfig; print(sysconfig.get_path('purelib'), end='')").Output()
	testbench.Must(t, err)
	const frames = `import wattmark, llenergymeasure
study = wattmark.load("results")
cells = study.to_pandas().set_index("task.max_output_tokens")
assert cells.j_per_output_token.dtype == float and (cells.j_per_output_token_low < cells.j_per_output_token).all(), cells
assert cells.j_per_output_token[80] < cells.j_per_output_token[40], cells
print(study.to_pandas("requests").groupby("task.max_output_tokens").output_tokens.sum().to_dict())
# Their model is taken as a config, and their names are those of ours.
theirs = llenergymeasure.ExperimentConfig(task={"model": "sim", "max_output_tokens": 7}, serving_mode="offline")
result = wattmark.run_experiment(theirs, engine="sim", n_prompts=3, flags=["--baseline=0"], progress=None)
print(result.to_pandas().output_tokens.tolist())
for ours, model in (result, llenergymeasure.ExperimentResult), (study, llenergymeasure.StudyResult), (study.summary, type(llenergymeasure.StudyResult().summary)):
    print(sum(hasattr(ours, name) for name in model.model_fields), end=" ")`
	wantEqual(t, do(append(bare, "PYTHONPATH="+string(lent)), python, "-B", "-c", frames), "{40: 400, 80: 800}\n[7, 7, 7]\n19 5 6 ")

	do(bare, pip, "-m", "pip", "install", "--target", "folder", wheel)
	wantEqual(t, do(append(bare, "PYTHONPATH=folder"), pip, "-c", "import wattmark, glob; print(wattmark.load(min(glob.glob('results/*'))).status)"), "complete\n")
}
