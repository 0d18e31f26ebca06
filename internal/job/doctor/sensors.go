package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/amd"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
	"github.com/wattmark/wattmark/internal/sensor/nvml"
	"github.com/wattmark/wattmark/internal/sensor/rapl"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// watchTime shows a dozen updates of a healthy sensor.
const watchTime = 1500 * time.Millisecond

// A trial is a short reading of one sensor.
type trial struct {
	sensor, url string
	asked       bool // for by the user, and not just looked for

	devices []sensor.Device
	result  *result.Result
	err     error
}

func (t *trial) run(ctx context.Context, m meter.Measurement) {
	t.watch(ctx, m, watchTime)
	// One pause of a busy host can spoil so short a look, and says nothing of the sensor.
	if t.err == nil && t.result.Warnings.Has(notice.SensorUnresolved) {
		t.watch(ctx, m, 4*watchTime)
	}
}

func (t *trial) watch(ctx context.Context, m meter.Measurement, span time.Duration) {
	alone := meter.Measurement{Sensors: []string{t.sensor}, SysRoot: m.SysRoot, DefaultMetricsURL: t.url}
	if t.sensor == cpumodel.Name {
		alone.CPUWatts = m.CPUWatts
	}
	sensors, err := meter.OpenSensors(ctx, meter.Choice{Measurement: alone})
	t.err = cmp.Or(errors.Unwrap(err), err)
	if err == nil { // less the name of the flag
		t.devices = sensors.Devices()
		t.result, t.err = meter.Probe(ctx, sensors, span, m.Names)
	}
}

func (r *Report) checkSensors(ctx context.Context, choice meter.Choice) {
	var trials []*trial
	for _, name := range []string{nvml.Name, smi.Name, amd.Name, rapl.Name} {
		if asked := slices.Contains(choice.Sensors, name); asked || name != nvml.Name || nvml.Built {
			trials = append(trials, &trial{sensor: name, asked: asked})
		}
	}
	if slices.Contains(choice.Sensors, cpumodel.Name) {
		trials = append(trials, &trial{sensor: cpumodel.Name, asked: true})
	}
	for _, url := range choice.MetricsURLs {
		trials = append(trials, &trial{sensor: dcgm.Name, url: url, asked: true})
	}
	if len(choice.MetricsURLs) == 0 {
		trials = append(trials, &trial{sensor: dcgm.Name, url: choice.DefaultMetricsURL, asked: slices.Contains(choice.Sensors, dcgm.Name)})
	}
	var running sync.WaitGroup
	for _, t := range trials {
		running.Go(func() { t.run(ctx, choice.Measurement) })
	}
	running.Wait()

	seen := map[string]bool{}
	for _, t := range trials {
		switch {
		case t.err == nil:
			r.describe(t, seen)
		case t.asked:
			r.problem(t.sensor, Fail, t.err.Error(), "")
		case t.url != "":
			r.absent(t.sensor, "no exporter answers at %s; one is needed only for GPUs that cannot be read here", secret.URL(t.url))
		case errors.Is(t.err, sensor.ErrAbsent):
			absence, _, _ := strings.Cut(t.err.Error(), ";")
			r.absent(t.sensor, "not on this machine: %s", absence)
		default:
			r.problem(t.sensor, Warn, t.err.Error(), "")
		}
	}
}

func (r *Report) absent(name, format string, args ...any) {
	r.ok(name, format, args...)
	r.Checks[len(r.Checks)-1].Absent = true
}

// missAbsent is for a machine with nothing to count, where each absent sensor may be the cause.
func (r *Report) missAbsent() {
	for i := range r.Checks {
		if c := &r.Checks[i]; c.Absent {
			c.Status = Warn
			c.Fix = "if you expected it here, see docs/sensors.md"
		}
	}
}

// describe reports a sensor that opened. What is not in seen is introduced first.
func (r *Report) describe(t *trial, seen map[string]bool) {
	news := false
	for i, d := range t.devices {
		if driver := fmt.Sprint(d.Vendor, " ", d.Driver, " on ", d.Host); d.Driver != "" && !seen[driver] {
			seen[driver] = true
			r.ok("driver", "%s %s on %s", strings.ToUpper(d.Vendor), d.Driver, d.Host)
		}
		if !seen[d.ID] {
			seen[d.ID], news = true, true
			r.introduce(d)
		}
		measured := t.result.Energy.Devices[i]
		if total := measured.TotalJ.Estimate; total != nil && measured.UpdatePeriodMS != nil {
			by := "its energy counter"
			if d.Sensor == cpumodel.Name {
				by = "its busy time"
			} else if measured.Method != "counter" {
				by = "its power alone"
			}
			r.ok(t.sensor, "%s updates every %.0f ms; %.1f W now, by %s (%s)", d.Label(), *measured.UpdatePeriodMS, total.Value / *t.result.Window.Seconds, by, d.Basis)
			r.Checks[len(r.Checks)-1].UpdatePeriodMS = measured.UpdatePeriodMS
		}
		if total := measured.TotalJ.Estimate; total != nil {
			if busy := cpumodel.Busy(d, total.Value / *t.result.Window.Seconds); busy != "" {
				r.problem(t.sensor, Warn, busy, "")
			}
		}
	}
	for _, w := range t.result.Warnings {
		isNull := slices.ContainsFunc(t.result.Energy.Devices, func(d result.Device) bool {
			return d.TotalJ.Estimate == nil && strings.Contains(w.Message, d.TotalJ.Reason)
		})
		switch {
		case w.Code == notice.MIGCard || w.Code == notice.TelemetryStale || w.Code == notice.PowerAliasing && strings.Contains(w.Message, "some cards"): // for our short look only
		case isNull && t.asked && w.Code != notice.SensorStale:
			r.problem(t.sensor, Fail, w.Message, "")
		case news || t.url != "": // else a better sensor reads the same cards
			r.problem(t.sensor, Warn, w.Message, fixFor(w.Code))
		}
	}
	if t.url != "" {
		r.checkFields(t)
	}
}

func (r *Report) introduce(d sensor.Device) {
	detail := fmt.Sprintf("%s is %s, %s", d.Label(), d.Name, d.ID)
	if d.PowerLimitW != nil && d.Sensor != cpumodel.Name { // whose rating limits nothing
		detail += fmt.Sprintf(", limited to %.0f W", *d.PowerLimitW)
	}
	r.ok(string(d.Kind), "%s", detail)
	if d.Vendor == sensor.NVIDIA && len(d.Slices) == 0 {
		r.ok("mig", "%s has no slices", d.Label())
	}
	for _, s := range d.Slices {
		r.ok("mig", "%s, slice %s: %s", d.Label(), s.Instance, strings.Join(append([]string{s.Profile}, s.UUIDs...), ", "))
	}
}

// checkFields looks for the fields that the exporter's own file lacks, and that matter.
func (r *Report) checkFields(t *trial) {
	var missing []string
	first := t.result.Telemetry[0]
	for _, metric := range []sensor.Metric{sensor.PowerLimit, sensor.MemoryTotal, sensor.Temperature} {
		if first.Metrics[metric] == nil {
			missing = append(missing, string(metric))
		}
	}
	if first.Throttled == nil {
		missing = append(missing, "throttling")
	}
	if len(missing) > 0 {
		r.problem(t.sensor, Warn, fmt.Sprintf("the exporter at %s does not report %s", secret.URL(t.url), strings.Join(missing, ", ")),
			"start it with the file from wattmark doctor --dcgm-config")
	}
}

// fixFor is for the warnings whose message does not end in one.
func fixFor(code notice.Code) string {
	return map[notice.Code]string{
		notice.PowerAveraged:     "use a sensor with an energy counter or instant power, or measure for 30 s or more",
		notice.SensorConflict:    "check the card against a wall meter before you quote its figures",
		notice.CounterUnusable:   "reload the driver, or accept the wider interval of integrated power",
		notice.CounterRestart:    "look in dmesg for a reset of the card",
		notice.SensorStuck:       "check under load that its power moves",
		notice.SensorGap:         "look for what keeps this host, or the exporter's, busy",
		notice.EdgeUnmeasured:    "make the sensor update more often",
		notice.Throttled:         "check its cooling and power limit, or quote the figures with them",
		notice.Modelled:          "for a measurement, use --sensor rapl or a wall meter",
		notice.CPUOnly:           "if there is a GPU, mend its driver or give its exporter with --server-metrics-urls",
		notice.IntegratedGPU:     "use --sensor rapl if the CPU does the work",
		notice.NvidiaSMIFallback: "for the counter, use a Linux build with cgo, and put libnvidia-ml.so.1 on the library path",
	}[code]
}
