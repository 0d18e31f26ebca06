// Package doctor finds out whether this machine is ready to measure, by reading its
// sensors as a run would. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/tally"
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
}

func (r *Report) ok(name, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)})
}

// problem takes a message that ends in its fix, after a semicolon or as a last
// sentence, or else has the one given.
func (r *Report) problem(name string, status Status, message, fix string) {
	detail, others, _ := strings.Cut(strings.TrimSuffix(message, "."), "."+tally.Likewise)
	if cut := max(strings.LastIndex(detail, "; "), strings.LastIndex(detail, ". ")); fix == "" && cut > 0 {
		detail, fix = detail[:cut], detail[cut+2:]
	} else if fix == "" {
		fix = "see docs/sensors.md"
	}
	if others != "" {
		detail += " (likewise " + others + ")"
	}
	r.Checks = append(r.Checks, Check{Name: name, Status: status, Detail: detail, Fix: fix})
}

// Run makes every check, for runs with the settings m whose results go in resultsDir.
func Run(ctx context.Context, m meter.Measurement, host launch.Host, resultsDir, version string) (*Report, error) {
	choice := meter.Choice{Measurement: m}
	if err := choice.Check(); err != nil {
		return nil, err
	}
	r := &Report{Format: "wattmark.doctor/1"}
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
		r.problem(name, Fail, "NOT READY: "+err.Error(), "")
		return
	}
	defer sensors.Close()
	absent, notes := sensors.Caveats()
	for _, n := range notes {
		r.problem(name, Warn, strings.Replace(n.Message, "; see wattmark doctor", "", 1), fixFor(n.Code))
	}
	if len(sensors.Devices()) == 0 && len(absent) > 0 {
		r.missAbsent()
	}
	for _, a := range absent {
		r.problem(name, Fail, "NOT READY: energy would be null: "+strings.Replace(a.Reason, "see wattmark doctor, ", "", 1), "")
	}
	if devices := sensors.Devices(); len(absent) == 0 {
		var names []string
		for _, d := range devices {
			names = append(names, fmt.Sprintf("%s (%s)", d.Label(), d.Sensor))
		}
		r.ok(name, "READY: wattmark measure would count %s", tally.SomeOf(names))
	}
}
