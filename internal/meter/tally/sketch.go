package tally

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// The steps of a timeline: about one for each pixel of a wide chart, and a narrow one.
	powerSteps, gaugeSteps = 840, 240
	// mostGauged is how many GPUs a chart's colours can tell apart.
	mostGauged = 8
)

// Sketch reduces a run's tables for charts, with the telemetry of the metrics given. It
// keeps at most mostReadings readings of power as they are, however long the run.
func Sketch(run *result.Run, metrics []sensor.Metric, mostReadings int) (*sketch.Sketch, error) {
	t := tally{log: run.Log, run: run, res: &run.Result}
	seconds := t.res.Window.Seconds
	if seconds != nil {
		t.window = &energy.Window{From: run.Origin, To: run.Origin + time.Duration(math.Round(*seconds*1e9))}
		whole := PlanOf(t.log)
		narrowed := whole.Window != nil && *whole.Window != *t.window
		t.cut = whole.Cut || narrowed
	}
	s := &sketch.Sketch{Run: t.log.Run}
	whole, err := t.sketchPhases(s)
	if err != nil || whole.To <= whole.From {
		return s, err
	}
	spans := []energy.Window{whole}
	if t.window != nil {
		spans = append(spans, *t.window)
	}

	var reading sync.WaitGroup
	var gaugeErr error
	reading.Go(func() { s.Gauges, gaugeErr = t.sketchGauges(whole, metrics) })
	detail := t.newDetail(whole, mostReadings)
	timelines, err := t.sketchPower(spans, detail)
	reading.Wait()
	if err != nil {
		return nil, err
	}
	if gaugeErr != nil {
		return nil, gaugeErr
	}
	s.Whole = timelines[0]
	if mostReadings > 0 {
		s.Detail = t.closeDetail(detail, s.Whole.Sums)
	}
	if t.window != nil {
		for _, track := range timelines[1].Power {
			s.PeaksW = append(s.PeaksW, track.Peak)
		}
		if t.window.Seconds() < whole.Seconds()/3 {
			s.Window = timelines[1]
		}
	}
	t.sketchFlights(s, spans, timelines)
	t.sketchLatency(s)
	t.sketchSizes(s)
	return s, t.sketchServers(timelines)
}

func (t *tally) since(at time.Duration) float64 { return (at - t.run.Origin).Seconds() }

// sketchPhases returns the stretch in which anything was recorded.
func (t *tally) sketchPhases(s *sketch.Sketch) (whole energy.Window, err error) {
	nothing := energy.Window{From: math.MaxInt64, To: math.MinInt64}
	cover := func(w *energy.Window, from, to time.Duration) { w.From, w.To = min(w.From, from), max(w.To, to) }
	whole = nothing
	enough := errors.New("only the first is wanted")
	err = t.log.Readings.Each(func(r journal.Reading) error {
		cover(&whole, r.At, t.log.LastReading)
		return enough
	})
	if err != nil && !errors.Is(err, enough) {
		return whole, err
	}
	add := func(name string, w energy.Window) {
		cover(&whole, w.From, w.To)
		s.Phases = append(s.Phases, sketch.Phase{Name: name, From: t.since(w.From), To: t.since(w.To)})
	}
	if t.log.Baseline != nil {
		add(sketch.BaselinePhase, energy.Window(*t.log.Baseline))
	}
	s.Unmeasured = map[journal.Phase]int{}
	spans := map[journal.Phase]energy.Window{}
	for _, r := range t.log.Unmeasured.All() {
		w := cmp.Or(spans[r.Phase], nothing)
		cover(&w, r.Start, t.endOf(r))
		spans[r.Phase] = w
		s.Unmeasured[r.Phase]++
	}
	for _, phase := range []journal.Phase{journal.Calibration, journal.WarmUp} {
		if w, ok := spans[phase]; ok {
			add(string(phase), w)
		}
	}
	w, ok := spans[journal.Outside]
	if ok && !t.fromLogs() { // a log of requests may go on for days beside that of power
		cover(&whole, w.From, w.To)
	}
	if t.window != nil {
		add(sketch.WindowPhase, *t.window)
	}
	return whole, nil
}

// endOf is, for a request that was in flight at a kill, the last moment recorded.
func (t *tally) endOf(r journal.Request) time.Duration {
	if r.End != nil {
		return *r.End
	}
	if t.window != nil {
		return max(r.Start, t.log.LastReading, t.window.To)
	}
	return max(r.Start, t.log.LastReading)
}

// sketchPower shows a device's own readings of power, as only they have its peaks at their
// full height. One that gives none is shown by its counter.
func (t *tally) sketchPower(spans []energy.Window, detail detail) ([]*sketch.Timeline, error) {
	type device struct {
		tracks  []*track
		held    holder
		counter *energy.Stream // until there is a reading of power
	}
	devices := make([]device, len(t.log.Devices))
	for i := range devices {
		d := &devices[i]
		for _, span := range spans {
			d.tracks = append(d.tracks, newTrack(span, powerSteps))
		}
		if detail.fine != nil {
			d.tracks = append(d.tracks, detail.fine[i])
		}
		d.held.longest = t.longestSilence(i)
		d.counter = energy.NewStream(t.log.Devices[i].Traits, energy.Plan{Piece: draw.PieceOf(&t.log.Sensed), Steps: func(step energy.Window, watts float64) {
			for _, track := range d.tracks {
				track.hold(step, watts)
			}
			detail.power[i].add(step.From, step.To, watts)
		}})
	}
	err := t.log.Readings.Each(func(r journal.Reading) error {
		d := &devices[r.Device]
		if r.Watts != nil {
			d.counter = nil
			d.held.add(r.At, *r.Watts, d.tracks...)
			detail.power[r.Device].add(r.At, r.At, *r.Watts)
		} else if d.counter != nil {
			d.counter.Add(r.Since, r.At, r.Joules, nil)
		}
		return nil
	})
	timelines := make([]*sketch.Timeline, len(spans))
	for i, span := range spans {
		timelines[i] = &sketch.Timeline{From: t.since(span.From), To: t.since(span.To)}
	}
	for i, d := range devices {
		if d.counter != nil {
			d.counter.Close()
		}
		for j, line := range timelines {
			track := d.tracks[j].close(i, t.run.Origin)
			track.FromCounter = d.counter != nil
			line.Power = append(line.Power, track)
			t.addToSums(line, track)
		}
	}
	return timelines, err
}

// longestSilence is how long a reading is drawn for. Beyond it the line has a gap.
func (t *tally) longestSilence(device int) time.Duration {
	const least, updates = 2 * time.Second, 5
	all := t.res.Energy.Devices
	if device < len(all) && all[device].UpdatePeriodMS != nil {
		return max(least, time.Duration(updates**all[device].UpdatePeriodMS*float64(time.Millisecond)))
	}
	return least
}

func (t *tally) addToSums(line *sketch.Timeline, track sketch.Track) {
	d := t.log.Devices[track.Device]
	i := slices.IndexFunc(line.Sums, func(s sketch.Sum) bool {
		first := t.log.Devices[s.Devices[0]]
		return first.Kind == d.Kind && first.Basis == d.Basis
	})
	if i < 0 {
		i = len(line.Sums)
		line.Sums = append(line.Sums, sketch.Sum{Mean: make([]float64, len(track.Mean))})
	}
	sum := &line.Sums[i]
	sum.Devices = append(sum.Devices, track.Device)
	for step, watts := range track.Mean {
		sum.Mean[step] += watts
	}
}

func (t *tally) sketchGauges(span energy.Window, metrics []sensor.Metric) (map[sensor.Metric][]sketch.Track, error) {
	// Telemetry is polled seldom, and a long log's is thinned on import.
	const longest = 30 * time.Second
	var gpus []sensor.Device
	for _, d := range t.log.Devices {
		if d.Kind == sensor.GPU {
			gpus = append(gpus, d)
		}
	}
	asOne := len(gpus) > mostGauged && !slices.ContainsFunc(gpus, func(d sensor.Device) bool { return d.Basis != gpus[0].Basis })
	n := len(t.log.Devices)
	tracks := make([]*track, n*len(metrics))
	holders := make([]holder, n*len(metrics))
	err := t.run.EachGauge(metrics, func(device, metric int, at time.Duration, value float64) {
		if t.log.Devices[device].Kind != sensor.GPU {
			return
		}
		own := metric*n + device
		shown := metric*n + device
		if asOne {
			shown = metric * n
		}
		if tracks[shown] == nil {
			tracks[shown] = newTrack(span, gaugeSteps)
		}
		holders[own].longest = max(longest, t.longestSilence(device))
		holders[own].add(at, value, tracks[shown])
	})
	gauges := map[sensor.Metric][]sketch.Track{}
	for i, track := range tracks {
		metric, device := metrics[i/n], i%n
		if track != nil {
			if asOne {
				device = -1
			}
			gauges[metric] = append(gauges[metric], track.close(device, t.run.Origin))
		}
	}
	return gauges, err
}
