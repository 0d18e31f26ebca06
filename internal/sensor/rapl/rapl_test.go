package rapl

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const spanJ = 262_144

// A tree stands in for /sys. Its tests run on synctest's clock.
type tree struct {
	t      *testing.T
	root   string
	joules map[string]float64
}

func inTree(t *testing.T, name string, test func(*testing.T, tree)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, tree{t, t.TempDir(), map[string]float64{}}) })
	})
}

func (tr tree) dir() string { return filepath.Join(tr.root, "class", "powercap") }

func (tr tree) write(folder, file string, value any) {
	dir := filepath.Join(tr.dir(), folder)
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, file), fmt.Appendln(nil, value), 0o644)); err != nil {
		tr.t.Error(err)
	}
}

func (tr tree) zone(folder, name string, joules float64) {
	tr.write(folder, "name", name)
	tr.write(folder, "max_energy_range_uj", int64(spanJ*1e6))
	tr.set(folder, joules)
}

func (tr tree) set(folder string, joules float64) {
	tr.joules[folder] = joules
	tr.write(folder, "energy_uj", int64(math.Round(math.Mod(joules, spanJ)*1e6)))
}

// open has every zone but the dead ones count a joule meanwhile.
func (tr tree) open(dead ...string) (sensor.Source, error) {
	done := make(chan struct{})
	defer func() { <-done }()
	time.AfterFunc(time.Millisecond, func() {
		defer close(done)
		for folder, joules := range tr.joules {
			if !slices.Contains(dead, folder) {
				tr.set(folder, joules+1)
			}
		}
	})
	return Open(tr.root, "host")
}

func (tr tree) expect(want string, dead ...string) sensor.Source {
	tr.t.Helper()
	s, err := tr.open(dead...)
	testbench.Must(tr.t, err)
	var got []string
	for i, d := range s.Devices() {
		value := "error"
		if r := s.Read(tr.t.Context(), []int{i})[0]; r.Err == nil {
			value = fmt.Sprint(*r.Joules)
		}
		got = append(got, d.ID+"="+value)
	}
	if strings.Join(got, " ") != want {
		tr.t.Fatalf("got %q, want %q", got, want)
	}
	return s
}

func TestNoPartIsAddedToItsWhole(t *testing.T) {
	inTree(t, "nested zones", func(t *testing.T, tr tree) {
		tr.write("intel-rapl", "enabled", 1)
		tr.zone("intel-rapl:0", "package-1", 10)
		tr.zone("intel-rapl:0:0", "dram", 20)
		tr.zone("intel-rapl:1", "psys", 30)
		tr.zone("intel-rapl:10", "package-0", 40)
		tr.zone("intel-rapl:10:0", "core", 50)
		tr.zone("intel-rapl:10:1", "uncore", 60)
		tr.zone("intel-rapl:10:2", "dram", 70)
		tr.zone("intel-rapl-mmio:0", "package-0", 80)
		tr.write("intel-rapl:10", "constraint_0_power_limit_uw", 250_000_000)
		d := tr.expect("host/cpu0=41 host/dram0=71 host/cpu1=11 host/dram1=21").Devices()
		if *d[0].PowerLimitW != 250 || d[0].Traits != (energy.Traits{Current: true, ResolutionJ: 0.25}) || d[0].Kind != sensor.CPU ||
			d[3].Index != "1" || d[3].Kind != sensor.DRAM || d[3].PowerLimitW != nil || d[3].Traits.ResolutionJ == 0 {
			t.Errorf("got %+v", d)
		}
	})
	inTree(t, "memory beside its package", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		tr.zone("intel-rapl:1", "dram", 20)
		tr.zone("intel-rapl:2", "package-1", 30)
		tr.zone("intel-rapl:3", "dram", 40)
		tr.expect("host/cpu0=11 host/dram0=21 host/cpu1=31 host/dram1=41")
	})
	inTree(t, "memory under psys", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "psys", 10)
		tr.zone("intel-rapl:0:0", "dram", 20)
		tr.zone("intel-rapl:1", "package-0", 30)
		tr.expect("host/cpu0=31 host/dram0=21")
	})
	inTree(t, "memory by mmio only", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		tr.zone("intel-rapl-mmio:0", "package-0", 20)
		tr.zone("intel-rapl-mmio:0:0", "dram", 30)
		tr.expect("host/cpu0=11 host/dram0=31")
	})
	inTree(t, "memory seen three ways", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		tr.zone("intel-rapl:0:0", "dram", 20)
		tr.zone("intel-rapl:1", "dram", 30)
		tr.zone("intel-rapl-mmio:0", "package-0", 40)
		tr.zone("intel-rapl-mmio:0:0", "dram", 50)
		tr.expect("host/cpu0=11 host/dram0=21")
	})
	inTree(t, "mmio alone", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl-mmio:0", "package-0", 10)
		tr.expect("host/cpu0=11")
	})
	inTree(t, "dies", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0-die-0", 10)
		tr.zone("intel-rapl:1", "package-0-die-1", 20)
		tr.zone("intel-rapl:1:0", "dram", 30)
		tr.expect("host/cpu0.0=11 host/cpu0.1=21 host/dram0.1=31")
	})
	inTree(t, "dies that show one register", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0-die-0", 10)
		tr.zone("intel-rapl:1", "package-0-die-1", 10)
		tr.zone("intel-rapl:2", "package-1-die-0", 10)
		tr.expect("host/cpu0.0=11 host/cpu1.0=11")
	})
}

func TestADeadZoneIsNeverZeroJoules(t *testing.T) {
	inTree(t, "memory", func(t *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		tr.zone("intel-rapl:0:0", "dram", 20)
		if note := tr.expect("host/cpu0=11", "intel-rapl:0:0").Devices()[0].Accuracy.Note; !strings.Contains(note, "left out") {
			t.Errorf("the note is %q", note)
		}
	})
	inTree(t, "one package of two", func(_ *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		tr.zone("intel-rapl:1", "package-1", 20)
		tr.expect("host/cpu0=11 host/cpu1=error", "intel-rapl:1")
	})
	inTree(t, "during a run", func(t *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", 10)
		s := tr.expect("host/cpu0=11")
		read := func(after time.Duration) sensor.Reading {
			time.Sleep(after)
			return s.Read(t.Context(), []int{0})[0]
		}
		if r := read(pollInterval); r != (sensor.Reading{}) {
			t.Errorf("one repeat gave %+v", r)
		}
		if r := read(stallAfter); !errors.Is(r.Err, errStill) {
			t.Errorf("a stall gave %+v", r)
		}
		tr.set("intel-rapl:0", 12)
		if joules := *read(pollInterval).Joules; joules >= 11 {
			t.Errorf("the stall passed as measured: %g J", joules)
		}
	})
}

// closed refuses energy_uj, which a file's mode would not do to root.
type closed struct{ fs.FS }

func (c closed) Open(name string) (fs.File, error) {
	if strings.HasSuffix(name, "energy_uj") {
		return nil, fs.ErrPermission
	}
	return c.FS.Open(name)
}

func TestAbsentIsToldFromUnreadable(t *testing.T) {
	inTree(t, "each failure", func(t *testing.T, tr tree) {
		expect := func(absent bool, says string) func(sensor.Source, error) {
			return func(_ sensor.Source, err error) {
				t.Helper()
				if err == nil || errors.Is(err, sensor.ErrAbsent) != absent || !strings.Contains(err.Error(), says) {
					t.Errorf("got %v, want %q", err, says)
				}
			}
		}
		expect(true, "counter was not found")(tr.open())
		tr.zone("intel-rapl:1", "psys", 10)
		expect(true, "counter was not found")(tr.open())
		tr.zone("intel-rapl:0", "package-0", 10)
		expect(false, "does not advance")(tr.open("intel-rapl:0"))
		expect(false, "sudo chmod a+r "+filepath.Join(tr.dir(), "intel-rapl*", "energy_uj"))(open(powercap{closed{os.DirFS(tr.dir())}, tr.dir()}, "host"))
		tr.write("intel-rapl:0", "max_energy_range_uj", 0)
		expect(false, "range of 0")(tr.open())
		tr.write("intel-rapl:0", "max_energy_range_uj", "-1")
		expect(false, `holds "-1"`)(tr.open())
		testbench.Must(t, os.Symlink("masked", filepath.Join(tr.dir(), "intel-rapl:2")))
		expect(false, "container")(tr.open())
	})
}

func TestOnlyAPlausibleStepIsEnergy(t *testing.T) {
	for name, c := range map[string]struct {
		from, to float64
		after    time.Duration
		step     float64 // 0 for a fall
	}{
		"a wrap":                  {spanJ - 6, 4, pollInterval, 10},
		"a reset":                 {2000, 4, pollInterval, 0},
		"a jump":                  {2000, 200_000, pollInterval, 0},
		"a drop after a silence":  {spanJ - 6, 4, time.Minute, 0},
		"a rise after a silence":  {4, 6004, time.Minute, 6000},
		"a wrap may have gone by": {4, 6004, time.Hour, 0},
	} {
		inTree(t, name, func(t *testing.T, tr tree) {
			tr.zone("intel-rapl:0", "package-0", c.from-1)
			s := tr.expect(fmt.Sprint("host/cpu0=", c.from))
			read := func(after time.Duration, joules float64) float64 {
				time.Sleep(after)
				tr.set("intel-rapl:0", joules)
				return *s.Read(t.Context(), []int{0})[0].Joules
			}
			total := read(c.after, c.to)
			if step := total - c.from; c.step == 0 && step >= 0 || c.step != 0 && step != c.step {
				t.Errorf("stepped by %g J", step)
			}
			if step := read(pollInterval, c.to+5) - total; step != 5 {
				t.Errorf("then stepped by %g J, want 5", step)
			}
		})
	}
}

func TestAWindowSurvivesAWrapAndAReset(t *testing.T) {
	inTree(t, "100 W", func(t *testing.T, tr tree) {
		tr.zone("intel-rapl:0", "package-0", spanJ-200)
		s, err := tr.open()
		testbench.Must(t, err)
		var samples []energy.Sample
		for at := pollInterval; at <= 6*time.Second; at += pollInterval {
			time.Sleep(pollInterval)
			tr.set("intel-rapl:0", tr.joules["intel-rapl:0"]+100*pollInterval.Seconds())
			if at == 4*time.Second {
				tr.set("intel-rapl:0", 0)
			}
			samples = append(samples, energy.Sample{Since: at - pollInterval, At: at, Value: *s.Read(t.Context(), []int{0})[0].Joules})
		}
		stream := energy.NewStream(s.Devices()[0].Traits, energy.Plan{Window: &energy.Window{From: time.Second, To: 5 * time.Second}, Piece: 4000})
		for _, p := range samples {
			stream.Add(p.Since, p.At, &p.Value, nil)
		}
		m := stream.Close()
		testbench.Must(t, m.Err)
		if math.Abs(m.Joules.Value-400) > 0.01 || len(m.Findings) != 1 || m.Findings[0].Code != "counter_restart" {
			t.Errorf("got %+v with %v, want 400 J and a restart", m.Joules, m.Findings)
		}
	})
}
