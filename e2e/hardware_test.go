//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// The script is for a real card. This shows that it runs, that NVIDIA's assembler
// takes its kernel, and that it can fail.
func TestTheHardwareCheck(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		habits sim.Habits
		passes bool
		want   string
	}{
		"a sound card": {
			passes: true,
			want:   `(?s)polling +costs it nothing\nread by +nvml counter\nupdate period +(9[789]|10\d)\.\d ms.*steady load +(29|30)\d\.\d W.*spread .*wattmark's CPU .*Transformers +skipped: python3 cannot import torch.*\nPASSED\n$`,
		},
		"a counter that loses energy when it is read": {
			habits: sim.Habits{ReadLoss: 10 * time.Millisecond}, passes: true,
			want: `(?s)counter at 50 Hz +-[345]\d\.\d %.*polling +makes it lose energy\nread by +nvml integral\n.*\nPASSED\n$`,
		},
		"a counter that is high": {habits: sim.Habits{CounterLoss: -0.08}, want: `FAILED: at steady load, wattmark and plain power are not within 5 %`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ptxas := testbench.Program(t, "ptxas")
			testbench.Program(t, "python3")
			include := os.Getenv("WATTMARK_TEST_NVML_INCLUDE")
			if include == "" {
				testbench.Missing(t, "the folder of cuda.h and nvml.h, in WATTMARK_TEST_NVML_INCLUDE,")
			}
			card := sim.NewCard(sim.DefaultSensor(), 1)
			card.SetHabits(c.habits)
			rest := time.AfterFunc(time.Hour, card.Rest)
			defer rest.Stop()
			env := testbench.NVML{Cards: 1, SMI: true, Answer: func(quantity string, _ int) (string, float64) {
				if quantity == "launch" {
					card.Draw(300)
					rest.Reset(30 * time.Millisecond)
				}
				return nvmlAnswer(card, quantity, "")
			}}.Start(t)
			libraries, scratch := strings.TrimPrefix(env[0], "LD_LIBRARY_PATH="), t.TempDir()
			testbench.Compile(t, "cuda.c", filepath.Join(libraries, "libcuda.so.1"), "-shared", "-fPIC", "-isystem", include, filepath.Join(libraries, "libnvidia-ml.so.1"))

			kernel := filepath.Join(scratch, "burn.ptx")
			testbench.Must(t, os.WriteFile(filepath.Join(scratch, "torch.py"), []byte("raise ImportError('none here')"), 0o600))
			out, err := hardwareCheck(t, append(env, "WATTMARK_TEST_PTX="+kernel, "TZ=Asia/Tokyo", "PYTHONPATH="+scratch), "--seconds 3 --repeats 2")
			t.Log(string(out))
			if !regexp.MustCompile(c.want).Match(out) || (err == nil) != c.passes {
				t.Errorf("got %v", err)
			}
			checkRawReadings(t, out)
			if out, err := exec.CommandContext(t.Context(), ptxas, "-arch=sm_90", "-o", os.DevNull, kernel).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}

// checkRawReadings holds the file that the script names to what test data needs of it.
func checkRawReadings(t *testing.T, out []byte) {
	named := regexp.MustCompile(`raw readings +(\S+)`).FindSubmatch(out)
	if named == nil {
		t.Fatal("it names no file of readings")
	}
	text, err := os.ReadFile(string(named[1]))
	testbench.Must(t, err)
	header, rows, _ := strings.Cut(string(text), "\n")
	wantEqual(t, header, `{"format": "wattmark.card-readings/1", "card": "Stand-in GPU", "driver": "stand-in", "scope": "gpu"}`)
	calls := map[string]int{}
	for line := range strings.Lines(rows) {
		var row struct{ Phase, Call string }
		testbench.Must(t, json.Unmarshal([]byte(line), &row))
		calls[row.Phase]++
		calls[row.Phase+" "+row.Call]++
	}
	wantEqual(t, calls["unread before"], 2)
	wantEqual(t, calls["steady counter"], 2)
	wantEqual(t, calls["steady instant"], 0)
	wantEqual(t, calls["steps load"], 4)
	wantAtLeast(t, calls["steps plain"], 100)
}

// hardwareCheck runs the script. env begins with that of a stand-in NVML.
func hardwareCheck(t *testing.T, env []string, flags string) ([]byte, error) {
	scratch := t.TempDir()
	cmd := exec.CommandContext(t.Context(), filepath.Join(testbench.Root(), "scripts", "hardware-check"), strings.Fields(flags)...)
	cmd.Env = append(append(apart(scratch), env...), "WATTMARK="+program, "TMPDIR="+scratch, "HOME="+os.Getenv("HOME"),
		"PATH="+strings.TrimPrefix(env[0], "LD_LIBRARY_PATH=")+":"+testbench.NewDocker(t).Dir+":"+os.Getenv("PATH")) // its doctor must not ask this machine's Docker
	return cmd.CombinedOutput()
}

// It runs apart from the others, since importing torch would starve their sensors.
func TestTheHardwareChecksModel(t *testing.T) {
	python, _ := testbench.TransformersModel(t)
	card := sim.NewCard(sim.DefaultSensor(), 1)
	env := testbench.NVML{Cards: 1, SMI: true, Answer: func(quantity string, _ int) (string, float64) { return nvmlAnswer(card, quantity, "") }}.Start(t)
	out, err := hardwareCheck(t, append(env, "WATTMARK_PYTHON="+python, "OMP_NUM_THREADS=1"), "--only-model --model-runs 2 --seconds 8")
	want := regexp.MustCompile(`(?s)Transformers +2 runs of 8192 output tokens.*J a token +[\d.e-]+, [\d.e-]+\n +spread +\d+\.\d %.*ran on the CPU.*\nPASSED\n$`)
	t.Log(string(out))
	if err != nil || !want.Match(out) {
		t.Errorf("got %v", err)
	}
}
