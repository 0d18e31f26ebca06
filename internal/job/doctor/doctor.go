// Package doctor finds out whether this machine is ready to measure, by reading its
// sensors as a run would. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
)

// Status is a check's verdict.
type Status string

// The verdicts. A failure stops a measurement, or leaves its energy null.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding. Fix is empty only if it is OK.
type Check struct {
	// Name is a sensor's, or such as counted (the verdict on the sensors), container, apptainer, engine,
	// toolkit, container-gpu, hf-token, disk or llem.
	Name string `json:"name"`
	// Status is ok, warn or fail.
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
	// UpdatePeriodMS is set for a sensor's reading of one device.
	UpdatePeriodMS *float64 `json:"update_period_ms,omitempty"`
	// Absent is set for a sensor that was only looked for, and is not there.
	Absent bool `json:"-"`
}

// Report is what `doctor --json` prints.
type Report struct {
	Format string  `json:"format"`
	Checks []Check `json:"checks"`

	names notice.Names
	// lost has the devices that were found, and then gave no readings.
	lost []sensor.Device
}

func (r *Report) ok(name, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) problem(name string, status Status, detail, fix string) {
	r.Checks = append(r.Checks, Check{Name: name, Status: status, Detail: detail, Fix: cmp.Or(fix, "see docs/sensors.md")})
}

// failure reports an error, with its fix apart.
func (r *Report) failure(name string, status Status, err error) {
	detail, fix := r.names.Split(err)
	r.problem(name, status, detail, fix)
}

func (r *Report) warning(name string, n notice.Notice) {
	r.problem(name, Warn, n.Message, r.fixFor(n.Code))
}

// Run makes every check, for runs with the settings m whose results go in resultsDir.
func Run(ctx context.Context, m meter.Measurement, host launch.Host, resultsDir, version string) (*Report, error) {
	choice := meter.Choice{Measurement: m, Catalog: fullcatalog.All(), Transport: host.Transport, Diagnosing: true}
	if err := choice.Check(); err != nil {
		return nil, err
	}
	r := &Report{Format: "wattmark.doctor/1", names: m.Names}
	build := "it can load NVML"
	if !nvml.Built {
		build = "built without cgo, so it reads NVIDIA's cards through nvidia-smi"
	}
	r.ok("wattmark", "%s on %s/%s; %s", version, runtime.GOOS, runtime.GOARCH, build)
	r.checkSensors(ctx, choice)
	hasNVIDIA := slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == "mig" })
	r.checkEngines(ctx, host, hasNVIDIA)
	r.checkStores(host)
	r.checkLeftovers(host)
	r.checkResults(resultsDir)
	r.checkChoice(ctx, choice)
	return r, ctx.Err()
}

// checkChoice gives the verdict. It comes last, where a reader looks for one.
func (r *Report) checkChoice(ctx context.Context, choice meter.Choice) {
	const name = "counted"
	sensors, err := meter.OpenSensors(ctx, choice)
	if err != nil {
		r.failure(name, Fail, fmt.Errorf("NOT READY: %w", err))
		return
	}
	defer sensors.Close()
	absent, notes := sensors.Caveats()
	for _, n := range notes {
		r.warning(name, n)
	}
	if len(sensors.Devices()) == 0 && len(absent) > 0 {
		r.missAbsent()
	}
	for _, cause := range sensors.Missing() {
		r.failure(name, Fail, fmt.Errorf("NOT READY: energy would be null: %w", cause))
	}
	if len(absent) > 0 {
		return
	}
	var counted, lost []string
	all := sensors.Devices()
	for _, d := range sensor.Counted(all) {
		label := fmt.Sprintf("%s (%s)", d.Label(), d.Sensor)
		counted = append(counted, label)
		if slices.ContainsFunc(r.lost, func(l sensor.Device) bool { return l.ID == d.ID && l.Sensor == d.Sensor }) {
			lost = append(lost, label)
		}
	}
	if len(lost) > 0 {
		r.problem(name, Fail, "NOT READY: energy would be null, for want of readings from "+notice.SomeOf(lost), r.fixFor(notice.SensorLost))
		return
	}
	beside := ""
	if len(all) > len(counted) {
		beside = ", and show the wall's figure beside that"
	}
	r.ok(name, "READY: wattmark measure would count %s%s", notice.SomeOf(counted), beside)
}
