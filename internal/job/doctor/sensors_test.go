package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A card draws 70 W, and its counter moves once in each period.
type card struct {
	device sensor.Device
	opened time.Time
	period time.Duration
	lost   error
}

func (c *card) Devices() []sensor.Device { return []sensor.Device{c.device} }
func (c *card) Interval() time.Duration  { return 10 * time.Millisecond }
func (c *card) Close() error             { return nil }

func (c *card) Read(context.Context, []int) []sensor.Reading {
	if c.lost != nil {
		return []sensor.Reading{{Err: c.lost}}
	}
	return []sensor.Reading{{Joules: new(70 * time.Since(c.opened).Truncate(c.period).Seconds())}}
}

// working defines a sensor that wattmark has never heard of.
func working(name string, kind sensor.Kind, period time.Duration, lost error) sensor.Definition {
	d := failing(name, kind, nil)
	d.Open = func(context.Context, sensor.Machine) (sensor.Source, error) {
		device := sensor.Device{ID: string(kind), Index: "0", Name: "Chip", Kind: kind, Vendor: d.Vendor, Sensor: name, Basis: sensor.Measured, SlowFix: "turn it up"}
		return &card{device: device, opened: time.Now(), period: period, lost: lost}, nil
	}
	return d
}

func failing(name string, kind sensor.Kind, err error) sensor.Definition {
	d := sensor.Definition{Name: name, Reads: kind, Auto: true}
	if kind == sensor.GPU {
		d.Vendor = "acme"
	}
	d.Open = func(context.Context, sensor.Machine) (sensor.Source, error) { return nil, err }
	return d
}

// linesFor is what doctor finds of those sensors, on a virtual clock.
func linesFor(t *testing.T, asked []string, catalog ...sensor.Definition) (lines []string) {
	synctest.Test(t, func(t *testing.T) {
		names := notice.Names{setting.Sensor: "--sensor", setting.GPUs: "--gpus", setting.MetricsURLs: "--server-metrics-urls"}
		choice := meter.Choice{
			Measurement: meter.Measurement{Sensors: asked, DefaultMetricsURL: "http://exporter/metrics", Names: names},
			Transport:   testbench.InProcess{Handler: http.NotFoundHandler()}, Catalog: catalog, Diagnosing: true,
		}
		r := &Report{names: names}
		r.checkSensors(t.Context(), choice)
		r.checkChoice(t.Context(), choice)
		for _, c := range r.Checks {
			if c.Name != "dcgm" {
				lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s: %s -> %s", c.Status, c.Name, c.Detail, c.Fix), " -> "))
			}
		}
	})
	return lines
}

func TestWhatDoctorSaysOfASensor(t *testing.T) {
	const quick = 100 * time.Millisecond
	absent := notice.Errorf("its chip was %w", sensor.ErrAbsent).Fix("buy one")
	locked := notice.Errorf("its driver is locked; nobody knows why").Fix("unlock it")
	spare := working("spare", sensor.GPU, quick, nil)
	spare.SecondBest = func(because string) notice.Notice {
		return notice.New(notice.NvidiaSMIFallback, "Spare, as %s.", because)
	}

	for _, c := range []struct {
		name    string
		asked   []string
		catalog []sensor.Definition
		want    []string
	}{
		{"a healthy one", nil, []sensor.Definition{working("new", sensor.GPU, quick, nil)}, []string{
			"ok gpu: GPU 0 is Chip, gpu",
			"ok new: GPU 0 updates every 100 ms; 70.0 W now, by its energy counter (measured)",
			"ok counted: READY: wattmark measure would count GPU 0 (new)",
		}},
		{"a slow one", nil, []sensor.Definition{working("new", sensor.GPU, 30*time.Second, nil)}, []string{
			"ok gpu: GPU 0 is Chip, gpu",
			"warn new: new readings come seldom: GPU 0 (too few to time in 1.5 s); with one every 30s, a steady run needs 4m0s or more -> turn it up",
			"ok counted: READY: wattmark measure would count GPU 0 (new)",
		}},
		{"one that is asked for and lost", []string{"new"}, []sensor.Definition{working("new", sensor.GPU, quick, locked)}, []string{
			"ok gpu: GPU 0 is Chip, gpu",
			"fail new: GPU 0 has no energy figure: it gave no energy or power reading; its driver is locked; nobody knows why; unlock it. -> mend that, or leave the device out with --gpus",
			"fail counted: NOT READY: energy would be null, for want of readings from GPU 0 (new) -> mend that, or leave the device out with --gpus",
		}},
		{"one that is asked for and cannot be opened", []string{"new"}, []sensor.Definition{failing("new", sensor.GPU, locked)}, []string{
			"fail new: its driver is locked; nobody knows why -> unlock it",
			"fail counted: NOT READY: --sensor new: its driver is locked; nobody knows why -> unlock it",
		}},
		{"a GPU that cannot be read, beside a CPU", nil, []sensor.Definition{failing("new", sensor.GPU, locked), working("chip", sensor.CPU, quick, nil)}, []string{
			"warn new: its driver is locked; nobody knows why -> unlock it",
			"ok cpu: CPU 0 is Chip, cpu",
			"ok chip: CPU 0 updates every 100 ms; 70.0 W now, by its energy counter (measured)",
			"fail counted: NOT READY: energy would be null: ACME's driver cannot be read (its driver is locked; nobody knows why; unlock it) -> mend that, or name another sensor with --sensor or --server-metrics-urls",
		}},
		{"no GPU, beside a CPU", nil, []sensor.Definition{failing("new", sensor.GPU, absent), working("chip", sensor.CPU, quick, nil)}, []string{
			"ok new: not on this machine: its chip was not found",
			"ok cpu: CPU 0 is Chip, cpu",
			"ok chip: CPU 0 updates every 100 ms; 70.0 W now, by its energy counter (measured)",
			"warn counted: Only the CPU is counted, as no GPU sensor was found, of ACME's or at http://exporter/metrics. If a GPU does the work, its energy is missing. -> if there is a GPU, mend its driver or give its exporter with --server-metrics-urls",
			"ok counted: READY: wattmark measure would count CPU 0 (chip)",
		}},
		{"a second best", nil, []sensor.Definition{failing("new", sensor.GPU, locked), spare}, []string{
			"warn new: its driver is locked; nobody knows why -> unlock it",
			"ok gpu: GPU 0 is Chip, gpu",
			"ok spare: GPU 0 updates every 100 ms; 70.0 W now, by its energy counter (measured)",
			"warn counted: Spare, as its driver is locked; nobody knows why. -> for the counter, use a Linux build with cgo, and put libnvidia-ml.so.1 on the library path",
			"ok counted: READY: wattmark measure would count GPU 0 (spare)",
		}},
		{"nothing", nil, []sensor.Definition{failing("new", sensor.GPU, absent)}, []string{
			"warn new: not on this machine: its chip was not found -> if you expected it here, see docs/sensors.md",
			"fail counted: NOT READY: energy would be null: no GPU sensor was found, of ACME's or at http://exporter/metrics, nor has the CPU a RAPL counter -> give an exporter with --server-metrics-urls, or use --sensor cpu-model for an estimate of the CPU",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := linesFor(t, c.asked, c.catalog...); !slices.Equal(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}
