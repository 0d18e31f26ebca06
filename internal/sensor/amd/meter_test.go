package amd

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func show(r sensor.Reading) string {
	if r.Err != nil {
		return r.Err.Error()
	}
	text := func(v *float64) string {
		if v == nil {
			return "no"
		}
		return fmt.Sprint(*v)
	}
	return text(r.Joules) + " J " + text(r.Watts) + " W"
}

func expectReading(t *testing.T, s sensor.Source, device int, want string) {
	t.Helper()
	r := s.Read(t.Context(), []int{device})[0]
	if got := show(r); got != want && (r.Err == nil || !strings.Contains(got, want)) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPowerKeepsOneMeaning(t *testing.T) {
	tr := newTree(t)
	tr.card(0, 3, radeon, files{hwmon + instantPower: 250_000_000})
	tr.card(1, 4, radeon, files{hwmon + instantPower: nil})
	s := tr.open()
	if d := s.Devices(); d[0].Traits.Averaging != 0 || d[1].Traits.Averaging == 0 {
		t.Errorf("got %v and %v", d[0].Traits, d[1].Traits)
	}
	expectReading(t, s, 0, "no J 250 W")
	tr.set(0, files{hwmon + instantPower: nil})
	tr.set(1, files{hwmon + instantPower: 250_000_000})
	expectReading(t, s, 0, "gave no reading")
	expectReading(t, s, 1, "no J 100 W")
}

func TestWhatIsMissingIsNeverAValue(t *testing.T) {
	for want, contents := range map[string][]files{
		"no J 100 W": {
			{"gpu_metrics": v13(0)}, {"gpu_metrics": v13(math.MaxUint64)}, {"gpu_metrics": nil},
			{"gpu_metrics": with(blank(1, 99, 120), 24, 5)},
		},
		"1 J no W":       {{"gpu_metrics": v13(countsPerJoule), hwmon + averagePower: 0}},
		"reads 0 W":      {{hwmon + averagePower: 0}},
		"reads 4295 W":   {{hwmon + averagePower: uint32(4294967274)}},
		"echo on | sudo": {{"gpu_metrics": v13(5), "power/runtime_status": "suspended"}},
	} {
		for _, c := range contents {
			tr := newTree(t)
			tr.card(0, 3, radeon, c)
			expectReading(t, tr.open(), 0, want)
		}
	}
}

func TestOnlyAStatedUnitIsBelievedWithoutPower(t *testing.T) {
	tr := newTree(t)
	tr.set(0, files{"uevent": "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0", "gpu_metrics": with(blank(1, 6, 1664), 16, countsPerJoule)})
	tr.set(1, files{"uevent": "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:04:00.0", "gpu_metrics": v13(countsPerJoule)})
	s := tr.open()
	expectReading(t, s, 0, "1 J no W")
	expectReading(t, s, 1, "neither energy nor power")
}

func TestAResetIsNotBlamedOnRights(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{syscall.EPERM: "resetting", syscall.EBUSY: "resetting", syscall.EACCES: "run as root"} {
		if err := failure(&fs.PathError{Op: "read", Path: "file", Err: errno}); !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", errno, err)
		}
	}
}

func TestOnlyAPlausibleDropIsAWrap(t *testing.T) {
	for name, c := range map[string]struct {
		wide     bool
		from, to uint64 // J
		after    time.Duration
		step     float64 // 0 for a fall
	}{
		"a wrap":                   {false, 65530, 4, pollInterval, 10},
		"a reset":                  {false, 30000, 4, pollInterval, 0},
		"a drop after a silence":   {false, 65530, 4, 10 * time.Second, 0},
		"a rise after a silence":   {false, 4, 3004, 10 * time.Second, 3000},
		"a wrap may have gone by":  {false, 4, 3004, 5 * time.Minute, 0},
		"a 64-bit reset":           {true, 65530, 4, pollInterval, 0},
		"64 bits, after a silence": {true, 4, 3004, 5 * time.Minute, 3000},
	} {
		a, began := accumulator{wide: c.wide}, time.Unix(1, 0)
		first := a.joules(c.from*countsPerJoule, began, began)
		step := a.joules(c.to*countsPerJoule, began.Add(c.after), began.Add(c.after)) - first
		if c.step == 0 && step >= 0 || c.step != 0 && step != c.step {
			t.Errorf("%s: stepped by %g J", name, step)
		}
	}
}

func TestAFaultyAccumulatorGivesWayToPower(t *testing.T) {
	window := energy.Window{From: 2010 * time.Millisecond, To: 8010 * time.Millisecond}
	watts := func(at time.Duration) float64 {
		ripple := math.Round(3 * math.Sin(37*at.Seconds()))
		if at >= window.From && at < window.To {
			return 300 + ripple
		}
		return 60 + ripple
	}
	for name, c := range map[string]struct {
		counts  func(joules, watts float64) float64
		method  energy.Method
		finding string
	}{
		"healthy":    {func(j, _ float64) float64 { return (1 + j) * countsPerJoule }, energy.Counter, ""},
		"wrapping":   {func(j, _ float64) float64 { return (64500 + j) * countsPerJoule }, energy.Counter, ""},
		"stuck":      {func(float64, float64) float64 { return 65628 }, energy.Integral, "counter_unusable"},
		"wandering":  {func(_, w float64) float64 { return 1000 * w }, energy.Integral, ""},
		"mis-scaled": {func(j, _ float64) float64 { return (1 + j) * countsPerJoule / 100 }, energy.Integral, "sensor_conflict"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := newTree(t)
				tr.card(0, 3, mi100, nil)
				s := tr.open()
				var counter, power []energy.Sample
				var joules, truth float64
				for at := time.Duration(0); at < 10*time.Second; at += time.Millisecond {
					if at%s.Interval() == 0 {
						tr.set(0, files{"gpu_metrics": v13(uint64(c.counts(joules, watts(at))) % (1 << 32)), hwmon + averagePower: int(watts(at) * 1e6)})
						r := s.Read(t.Context(), []int{0})[0]
						testbench.Must(t, r.Err)
						since := max(0, at-s.Interval())
						counter = append(counter, energy.Sample{Since: since, At: at, Value: *r.Joules})
						power = append(power, energy.Sample{Since: since, At: at, Value: *r.Watts})
						time.Sleep(s.Interval())
					}
					if joules += watts(at) / 1000; at >= window.From && at < window.To {
						truth += watts(at) / 1000
					}
				}
				stream := energy.NewStream(s.Devices()[0].Traits, energy.Plan{Window: &window, Piece: 4000})
				for i, p := range power {
					stream.Add(p.Since, p.At, &counter[i].Value, &p.Value)
				}
				m := stream.Close()
				testbench.Must(t, m.Err)
				found := slices.ContainsFunc(m.Findings, func(f notice.Notice) bool { return c.finding == "" || string(f.Code) == c.finding })
				if m.Method != c.method || found != (c.method == energy.Integral) {
					t.Errorf("got %s with %v", m.Method, m.Findings)
				}
				if j := m.Joules; truth < j.Low || truth > j.High || math.Abs(j.Value-truth) > 0.01*truth {
					t.Errorf("got %+v, want %.1f J", j, truth)
				}
			})
		})
	}
}

func TestAThousandthOfThePowerIsRefused(t *testing.T) {
	tr := newTree(t)
	tr.card(0, 3, "1002:13C0", files{hwmon + "in1_label": "vddnb", hwmon + instantPower: 12_000})
	_, err := Open(tr.root, "host")
	if got := fmt.Sprint(notice.Names{setting.Sensor: "--sensor"}.Spell(err)); !strings.Contains(got, "--sensor rapl") {
		t.Errorf("got %v", err)
	}
	tr.set(0, files{hwmon + instantPower: 2_000_000})
	s := tr.open()
	expectReading(t, s, 0, "no J 2 W")
	tr.set(0, files{hwmon + instantPower: 58_000})
	expectReading(t, s, 0, "reads 0.058 W")
}
