package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/job/doctor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestDoctorsExitStatus(t *testing.T) {
	for _, c := range []struct {
		worst  doctor.Check
		graded bool
		want   int
	}{
		{doctor.Check{Status: doctor.OK}, true, 0},
		{doctor.Check{Status: doctor.Warn}, true, 1},
		{doctor.Check{Status: doctor.Fail}, true, 2},
		{doctor.Check{Status: doctor.Warn}, false, 0},
		{doctor.Check{Status: doctor.Fail}, false, 1},
	} {
		got, _ := errors.AsType[exit](doctorExit([]doctor.Check{{Status: doctor.OK}, c.worst}, c.graded))
		if got.status != c.want {
			t.Errorf("%+v: got %d", c, got.status)
		}
	}
}

func TestStudyInitWithLLenergyMeasuresFlags(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.yaml")
	cmd := initCommand(Environment{Stdout: new(strings.Builder)})
	cmd.SetArgs([]string{"-m", "gpt2", "--defaults", "-o", path})
	testbench.Must(t, cmd.Execute())
	written, err := os.ReadFile(path)
	testbench.Must(t, err)
	if !strings.Contains(string(written), "sweep:\n  # task.batch_size: [1, 4, 16]\n  # task.max_output_tokens") {
		t.Errorf("got %s", written)
	}
}
