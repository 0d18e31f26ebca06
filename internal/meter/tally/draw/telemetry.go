package draw

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// stateSums sums up one device's states.
type stateSums struct {
	metrics              map[sensor.Metric]*stats.Sample
	activity             map[string]*stats.Sample
	baselineC            stats.Sample
	baselineUse, restUse stats.Sample   // utilization, before and after the work
	first, last          *journal.State // in the window
	throttled            map[string]float64
	throttlePolls        float64
	processes            map[int]sensor.Process
	before               []sensor.Process // at the last poll before the window
}

func addSamples[Key comparable](samples *map[Key]*stats.Sample, values map[Key]float64) {
	if *samples == nil {
		*samples = map[Key]*stats.Sample{}
	}
	for key, v := range values {
		if (*samples)[key] == nil {
			(*samples)[key] = &stats.Sample{}
		}
		(*samples)[key].Add(v)
	}
}

func (m *measuring) observe(w *stateSums, s journal.State) {
	b := m.log.Baseline
	inBaseline := b != nil && s.At >= b.From && s.At <= b.To
	if c, ok := s.Metrics[sensor.Temperature]; ok && inBaseline {
		w.baselineC.Add(c)
	}
	use, hasUse := s.Metrics[sensor.Utilization]
	if hasUse && inBaseline {
		w.baselineUse.Add(use)
	}
	quiet := m.plan.QuietFrom
	if hasUse && quiet != nil && s.At >= *quiet+RestAfterLoad && s.At <= *quiet+LongestRest {
		w.restUse.Add(use)
	}
	if m.plan.Window != nil && s.At < m.plan.Window.From {
		w.before = s.Processes
	}
	if !m.inWindow(s.At) {
		return
	}
	w.last = &s
	if w.first == nil {
		w.first = &s
		w.throttled = map[string]float64{}
		w.processes = map[int]sensor.Process{}
	}
	addSamples(&w.metrics, s.Metrics)
	addSamples(&w.activity, s.Activity)
	if s.Throttle != nil {
		w.throttlePolls++
	}
	for _, reason := range s.Throttle {
		w.throttled[reason]++
	}
	for _, p := range s.Processes {
		// One that is just ending can no longer be looked up.
		if w.processes[p.PID].Group == 0 {
			w.processes[p.PID] = p
		}
	}
}

func (m *measuring) telemetry(d figures.Device, r *scanned) figures.Telemetry {
	out := figures.Telemetry{
		ID: d.ID, Metrics: map[sensor.Metric]*stats.Summary{}, Units: map[sensor.Metric]string{}, Processes: []sensor.Process{},
	}
	if d.Kind != sensor.GPU {
		return out
	}
	out.Units = sensor.Units()
	for metric := range out.Units {
		out.Metrics[metric] = r.metrics[metric].Summary()
	}
	// Readings that gave no energy may be stale. The counter itself runs from boot.
	total := d.TotalJ.Estimate
	if total != nil {
		out.Metrics[sensor.Power] = r.power.Summary()
		out.Metrics[sensor.Energy] = stats.Summarize([]float64{total.Value})
	}
	c := r.baselineC.Summary()
	if c != nil {
		out.BaselineTemperatureC = &c.Avg
	}
	out.Throttled = r.throttleShares()
	m.warnOfThrottling(d, out.Throttled)

	out.Processes = append(out.Processes, r.before...)
	if r.first != nil { // else the window fell between two polls
		out.Processes = slices.AppendSeq(out.Processes[:0], maps.Values(r.processes))
	}
	slices.SortFunc(out.Processes, func(a, b sensor.Process) int { return cmp.Compare(a.PID, b.PID) })
	m.warnOfSharing(d, out.Processes, r.before)
	return out
}

// throttleShares takes the polls of the reasons, and the card's own count of the
// time throttled, which also sees what came between polls.
func (w *stateSums) throttleShares() (shares map[string]float64) {
	if w.throttlePolls > 0 {
		shares = map[string]float64{}
	}
	for reason, polls := range w.throttled {
		shares[reason] = polls / w.throttlePolls
	}
	if w.first == w.last {
		return shares
	}
	for reason, metric := range map[string]sensor.Metric{sensor.ThrottlePower: sensor.PowerThrottled, sensor.ThrottleThermal: sensor.ThermalThrottled} {
		from, hasFrom := w.first.Metrics[metric]
		to, hasTo := w.last.Metrics[metric]
		if hasFrom && hasTo && shares == nil {
			shares = map[string]float64{}
		}
		if hasFrom && to > from && w.last.At > w.first.At {
			shares[reason] = min(1, max(shares[reason], (to-from)/float64((w.last.At-w.first.At).Nanoseconds())))
		}
	}
	return shares
}

// Throttled reports whether any of a Telemetry's shares is large enough to have slowed the work.
func Throttled(shares map[string]float64) bool { return len(throttleCauses(shares)) > 0 }

func throttleCauses(shares map[string]float64) (causes []string) {
	const noticeable = 0.01
	for _, c := range [][2]string{
		{sensor.ThrottlePower, "its power limit"}, {sensor.ThrottleThermal, "heat"},
		{sensor.ThrottleHardware, "a hardware slowdown"}, {sensor.ThrottleBrake, "the power supply"},
	} {
		share := shares[c[0]]
		if share >= noticeable {
			causes = append(causes, fmt.Sprintf("by %s for %.0f %%", c[1], 100*share))
		}
	}
	return causes
}

func (m *measuring) warnOfThrottling(d figures.Device, shares map[string]float64) {
	causes := throttleCauses(shares)
	if len(causes) > 0 {
		m.warnOf(d.Label(), notice.Throttled, " was slowed %s of the window, so its speed and energy hold only under that limit and cooling.", strings.Join(causes, " and "))
	}
}

// warnOfSharing names the processes that may not be the work. A server that we did
// not start is one of them, and cannot be told from the rest.
func (m *measuring) warnOfSharing(d figures.Device, processes, before []sensor.Process) {
	ranCommand := m.log.End != nil && m.log.End.ExitStatus != nil && m.log.Header.Facts.RequestLog == nil // a client draws nothing
	weStartedIt := ranCommand || slices.ContainsFunc(processes, func(p sensor.Process) bool { return p.Own })
	var names []string
	families := map[int]bool{}
	for _, p := range processes {
		// In a container the driver gives the host's PIDs, which cannot be looked up.
		// One that came with the work is then taken to be the work's.
		wasThere := slices.ContainsFunc(before, func(b sensor.Process) bool { return b.PID == p.PID })
		if weStartedIt && (p.Own || p.Group == 0 && !wasThere) {
			continue
		}
		families[cmp.Or(p.Group, p.PID)] = true
		names = append(names, fmt.Sprintf("%s (PID %d)", cmp.Or(p.Name, "a process"), p.PID))
	}
	list := notice.SomeOf(names)
	switch {
	case weStartedIt && len(names) > 0, m.log.Header.Facts.NoWork && len(families) == 1:
		m.warnOf(d.Label(), notice.DeviceShared, " also held %s, which wattmark did not start. Whatever that drew is in the total; stop it, unless it does the work.", list)
	case len(families) > 1:
		m.warnOf(d.Label(), notice.DeviceShared, " held several programs: %s. All that they drew is in the total; stop those that are not the server.", list)
	}
}
