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

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
)

// watchTime shows a dozen updates of a healthy sensor.
const watchTime = 1500 * time.Millisecond

// A trial is a short reading of one sensor.
type trial struct {
	sensor, url string
	meters      []sensor.Address
	asked       bool // for by the user, and not just looked for

	devices []sensor.Device
	result  *draw.Measurement
	seconds float64       // that it covers
	refresh time.Duration // of a slow sensor, as far as it has shown it
	err     error
}

func (t *trial) run(ctx context.Context, choice meter.Choice) {
	t.watch(ctx, choice, watchTime)
	// One pause of a busy host can spoil so short a look, and says nothing of the sensor.
	if t.err == nil && t.result.Warnings.Has(notice.SensorUnresolved) {
		t.watch(ctx, choice, 4*watchTime)
	}
	if t.url != "" && len(t.devices) > 0 {
		t.sensor = t.devices[0].Sensor // the page may not be DCGM's
	}
}

func (t *trial) watch(ctx context.Context, choice meter.Choice, span time.Duration) {
	m := choice.Measurement
	choice.Measurement = meter.Measurement{Sensors: []string{t.sensor}, Meters: t.meters, SysRoot: m.SysRoot, CPUWatts: m.CPUWatts, DefaultMetricsURL: t.url, Names: m.Names}
	sensors, err := meter.OpenSensors(ctx, choice)
	if named, ok := errors.AsType[meter.SensorError](err); ok {
		err = named.Cause // the line already begins with the sensor's name
	}
	if err != nil {
		t.err = err
		return
	}
	t.devices = sensors.Devices()
	t.err = t.probe(ctx, sensors, span, m.Names)
}

// probe measures whatever the devices are doing for that long, and closes the sensors.
func (t *trial) probe(ctx context.Context, sensors *meter.Sensors, span time.Duration, names notice.Names) error {
	recorder, err := meter.Start(journal.Header{Facts: journal.Facts{NoWork: true, Names: names}}, sensors, nil)
	if err != nil {
		return err
	}
	defer recorder.Stop()
	if err := recorder.Settle(ctx, 0); err != nil {
		return err
	}
	from := recorder.Mark()
	if err := recorder.Sleep(ctx, span); err != nil {
		return err
	}
	to := recorder.Now()
	t.seconds = (to - from.At).Seconds()
	t.result, err = recorder.Window(ctx, journal.Window{From: from.At, To: &to})
	t.refresh = present.Refresh(recorder)
	return err
}

// trialsOf has one for each sensor that is asked for or looked for, and then one for each exporter.
func trialsOf(choice meter.Choice) (trials []*trial) {
	for _, d := range choice.Definitions() {
		asked := slices.Contains(choice.Sensors, d.Name)
		if d.Open != nil && (asked || d.Auto && !d.Unbuilt) {
			trials = append(trials, &trial{sensor: d.Name, asked: asked})
		}
	}
	for _, url := range choice.MetricsURLs {
		trials = append(trials, &trial{sensor: dcgm.Name, url: url, asked: true})
	}
	for _, m := range choice.Meters {
		trials = append(trials, &trial{sensor: m.Sensor, meters: []sensor.Address{m}, asked: true})
	}
	if len(choice.MetricsURLs) == 0 {
		trials = append(trials, &trial{sensor: dcgm.Name, url: choice.DefaultMetricsURL, asked: slices.Contains(choice.Sensors, dcgm.Name)})
	}
	return trials
}

func (r *Report) checkSensors(ctx context.Context, choice meter.Choice) {
	trials := trialsOf(choice)
	var running sync.WaitGroup
	for _, t := range trials {
		running.Go(func() { t.run(ctx, choice) })
	}
	running.Wait()

	seen := map[string]bool{}
	for _, t := range trials {
		switch {
		case t.err == nil:
			r.describe(t, seen)
		case t.asked:
			r.failure(t.sensor, Fail, t.err)
		case t.url != "":
			r.absent(t.sensor, "no exporter answers at %s; one is needed only for GPUs that cannot be read here", secret.URL(t.url))
		case errors.Is(t.err, sensor.ErrAbsent):
			absence, _ := r.names.Split(t.err)
			r.absent(t.sensor, "not on this machine: %s", absence)
		default:
			r.failure(t.sensor, Warn, t.err)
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
		r.describeReading(t, d, t.result.Energy.Devices[i])
	}
	if news || t.url != "" { // else a better sensor reads the same cards
		r.describeSlowness(t)
	}
	for _, w := range t.result.Warnings {
		switch {
		case w.Code == notice.SensorStale: // told above
		case w.Code == notice.MIGCard, w.Code == notice.TelemetryStale: // true of this short look only
		case w.Code == notice.PowerAliasing && !slices.ContainsFunc(t.devices, sensesPart):
		case t.asked && (w.Code == notice.SensorLost || w.Code == notice.SensorUnresolved):
			r.problem(t.sensor, Fail, w.Message, r.fixFor(w.Code))
		case news || t.url != "":
			r.warning(t.sensor, w)
		}
	}
	if t.sensor == dcgm.Name {
		r.checkFields(t)
	}
}

func sensesPart(d sensor.Device) bool { return d.Traits.Sensing == energy.SensesPart }

func (r *Report) describeReading(t *trial, d sensor.Device, measured figures.Device) {
	total := measured.TotalJ.Estimate
	if total == nil {
		if t.result.Warnings.Has(notice.SensorLost) {
			r.lost = append(r.lost, d)
		}
		return
	}
	watts := total.Value / t.seconds
	if measured.UpdatePeriodMS != nil {
		by := "its energy counter"
		if d.Sensor == cpumodel.Name {
			by = "its busy time"
		} else if measured.Method != energy.Counter {
			by = "its power alone"
		}
		r.ok(t.sensor, "%s updates every %.0f ms; %.1f W now, by %s (%s)", d.Label(), *measured.UpdatePeriodMS, watts, by, d.Basis)
		r.Checks[len(r.Checks)-1].UpdatePeriodMS = measured.UpdatePeriodMS
	}
	if busy := cpumodel.Busy(d, watts); busy != "" {
		r.warning(t.sensor, notice.New(notice.HostBusy, "%s", busy))
	}
}

// describeSlowness gives one line for all of a sensor's devices that update too seldom.
func (r *Report) describeSlowness(t *trial) {
	if !t.result.Warnings.Has(notice.SensorStale) {
		return
	}
	var slow []string
	fix := ""
	refresh := t.refresh
	for i, d := range t.devices {
		periodMS := t.result.Energy.Devices[i].UpdatePeriodMS
		switch {
		case periodMS == nil:
			slow = append(slow, fmt.Sprintf("%s (too few to time in %.1f s)", d.Label(), t.seconds))
		case *periodMS > float64(draw.SlowSensor.Milliseconds()):
			slow = append(slow, fmt.Sprintf("%s (every %.1f s)", d.Label(), *periodMS/1000))
			refresh = max(refresh, time.Duration(*periodMS*float64(time.Millisecond)))
		default:
			continue
		}
		fix = d.SlowFix
	}
	detail := "new readings come seldom: " + notice.SomeOf(slow)
	if refresh > 0 {
		detail += "; " + present.LengthFor(refresh)
	}
	r.problem(t.sensor, Warn, detail, cmp.Or(fix, "measure for longer"))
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
