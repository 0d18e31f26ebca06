package cpumodel

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestBusyTimeTimesTheRating(t *testing.T) {
	root := t.TempDir()
	write := func(user, system, idle, stolen int) {
		rest := fmt.Sprintf("%d 0 %d %d 9 0 0 %d 0 0\n", user, system, idle, stolen)
		testbench.Must(t, os.WriteFile(filepath.Join(root, "stat"), []byte("cpu  "+rest+"cpu0 "+rest+"cpu1 "+rest), 0o600))
	}
	write(1000, 0, 0, 0)
	source, err := Open(root, "host", 100)
	testbench.Must(t, err)
	before := *source.Read(t.Context(), nil)[0].Joules
	write(1250, 50, 7000, 400)
	// Three CPU seconds, at 50 W for each of two CPUs.
	if got := *source.Read(t.Context(), nil)[0].Joules - before; math.Abs(got-150) > 1e-9 {
		t.Errorf("got %g J", got)
	}
	if d := source.Devices()[0]; d.Basis != sensor.Modelled || !strings.Contains(d.Accuracy.Note, "100 W (the stated rating)") {
		t.Errorf("got %+v", d)
	}

	source, err = Open(root, "host", 0)
	testbench.Must(t, err)
	if note := source.Devices()[0].Accuracy.Note; !strings.Contains(note, "10 W (an assumed") {
		t.Errorf("with no rating: %q", note)
	}
	if _, err := Open(t.TempDir(), "host", 0); err == nil {
		t.Error("it opened without a stat file")
	}
}

func TestPowerAtRestIsOtherProgramsWork(t *testing.T) {
	d := sensor.Device{Sensor: Name, PowerLimitW: new(40.0)}
	if busy, quiet := Busy(d, 10), Busy(d, 2); !strings.Contains(busy, "25 % busy") || quiet != "" {
		t.Errorf("got %q at 10 W of 40, and %q at 2 W", busy, quiet)
	}
	if d.Sensor = "rapl"; Busy(d, 10) != "" {
		t.Error("a real CPU's idle power is taken for work")
	}
}
