package energy

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// recorded reads one column of an nvidia-smi log from a real card.
func recorded(t *testing.T, name, column string) (samples []Sample) {
	data, err := os.ReadFile(testbench.Data(t, "power-logs/"+name))
	testbench.Must(t, err)
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(data), "\r", "")), "\n")
	header := strings.Split(lines[0], ", ")
	var first time.Time
	var since time.Duration
	for _, line := range lines[1:] {
		if cells := strings.Split(line, ", "); len(cells) == len(header) {
			at, err := time.Parse("2006/01/02 15:04:05.000", cells[0])
			testbench.Must(t, err)
			watts, err := strconv.ParseFloat(strings.TrimSuffix(cells[slices.Index(header, column+" [W]")], " W"), 64)
			testbench.Must(t, err)
			if first.IsZero() {
				first = at
			}
			samples, since = append(samples, Sample{since, at.Sub(first), watts}), at.Sub(first)
		}
	}
	return samples
}

func TestRecordedLogs(t *testing.T) {
	for _, c := range []struct {
		name, column string
		period       time.Duration
		joules       float64 // the trapezoid integral of the whole log, where published
	}{
		{"rtx3090-step.csv", "power.draw.instant", 100 * time.Millisecond, 3800},
		{"a100-step.csv", "power.draw.instant", 101 * time.Millisecond, 1774},
		{"a100-square-wave.csv", "power.draw.instant", 101 * time.Millisecond, 1309},
		{"falcon-7b-inference.csv", "power.draw", 105 * time.Millisecond, 40323},
		{"v100-20ms.csv", "power.draw.instant", 20 * time.Millisecond, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			samples := recorded(t, c.name, c.column)
			timeline := NewTimeline(nil, samples, Traits{})
			m, err := timeline.Energy(Window{0, samples[len(samples)-1].At})
			testbench.Must(t, err)
			t.Logf("period %s, %+v", timeline.Period(), m.Joules)
			if math.Abs(float64(timeline.Period())/float64(c.period)-1) > 0.05 {
				t.Errorf("want a period of %s", c.period)
			}
			if slices.Contains(codes(m), "sensor_stuck") {
				t.Errorf("a healthy card gave %v", m.Findings)
			}
			if c.joules > 0 && math.Abs(m.Joules.Value/c.joules-1) > 0.01 {
				t.Errorf("want %g J", c.joules)
			}
		})
	}
}

// The RTX 3090 logged its instant power and its one-second mean side by side.
func TestTheOneSecondMeanIsCorrected(t *testing.T) {
	load := Window{1150 * time.Millisecond, 7100 * time.Millisecond}
	instant, err := NewTimeline(nil, recorded(t, "rtx3090-step.csv", "power.draw.instant"), Traits{}).Energy(load)
	testbench.Must(t, err)
	samples := recorded(t, "rtx3090-step.csv", "power.draw.average")
	mean, err := NewTimeline(nil, samples, Traits{Averaging: time.Second}).Energy(load)
	testbench.Must(t, err)
	var plain float64
	for _, s := range samples {
		if s.At > load.From && s.At <= load.To {
			plain += s.Value * (s.At - s.Since).Seconds()
		}
	}
	ours, naive := mean.Joules.Value/instant.Joules.Value-1, plain/instant.Joules.Value-1
	t.Logf("against instant power: corrected %+.1f %%, integrated as it is %+.1f %%", 100*ours, 100*naive)
	if math.Abs(ours) > 0.015 || naive > -0.05 || !slices.Contains(codes(mean), "power_averaged") {
		t.Errorf("want it within 1.5 %% and a warning, where the plain integral is over 5 %% low; findings %v", mean.Findings)
	}
}

func TestARecordedStuckSensorWarns(t *testing.T) {
	samples := recorded(t, "stuck-sensor.csv", "power.draw")
	m, err := NewTimeline(nil, samples, Traits{Period: 100 * time.Millisecond}).Energy(Window{5 * time.Second, 60 * time.Second})
	if err != nil || !slices.Contains(codes(m), "sensor_stuck") {
		t.Errorf("got %v, %v", m.Findings, err)
	}
}
