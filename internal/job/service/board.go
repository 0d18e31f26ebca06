package service

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// shown is how far back the live page looks.
	shown = 5 * time.Minute
	// listed is how many pairs of model and tenant it has.
	listed = 20
	// slack is how much older than usual the figures may be before they are stale.
	slack = 10 * time.Second
)

// A board holds the present state for the live page, and for the gauges.
type board struct {
	mu sync.Mutex
	status
	recorder *meter.Recorder // nil until the sensors are open
	idle     idle.Power
	// By model and tenant. Those of tenants have no model.
	pairs, tenants map[[2]string]consumer
	// The figures reach to bookedTo, and are usually no older than usualAge.
	bookedTo time.Time
	usualAge time.Duration
}

func newBoard(command, upstream string) *board {
	return &board{
		status: status{Format: "wattmark.proxy-status/1", Command: command, Upstream: upstream},
		pairs:  map[[2]string]consumer{}, tenants: map[[2]string]consumer{},
	}
}

// setRecorder is told whose devices count from now on, or why none does.
func (b *board) setRecorder(r *meter.Recorder, missing string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recorder = r
	b.bookedTo = time.Now()
	b.Unmetered = missing
	b.Devices = []string{}
	for _, d := range r.Devices() {
		b.Devices = append(b.Devices, d.Name)
	}
}

func (b *board) devices() []sensor.Device {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.recorder == nil {
		return nil
	}
	return b.recorder.Devices()
}

func (b *board) wallPower() (watts float64, basis sensor.Basis, ok bool) {
	b.mu.Lock()
	recorder := b.recorder
	b.mu.Unlock()
	if recorder == nil {
		return 0, "", false
	}
	return present.WallPower(recorder)
}

func (b *board) setIdle(power idle.Power) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = power
	b.IdleW = figures.Null("no quiet stretch has been seen yet")
	if power != nil {
		b.IdleW = figures.Known(power.Sum())
	}
}

func (b *board) idlePower() idle.Power {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.idle
}

func (b *board) setDisk(failure string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unrecorded = failure
}

func (b *board) setUpstream(failure string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unanswered = failure
}

func (b *board) setUsualAge(age time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usualAge = age
}

func (b *board) isPrompt() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Unmetered == "" && b.usualAge < slack
}

// setSilent says why nothing is booked, while that may yet be made up for.
func (b *board) setSilent(reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unmetered = reason
	b.Watts = nil
}

func (b *board) add(part *tally.Part, usage []result.Usage, until time.Time, seconds float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := part.Joules
	if b.TotalJ != nil {
		total += *b.TotalJ
	}
	b.TotalJ = &total
	b.Basis = new(part.Basis)
	b.Unmetered = ""
	b.plot(point{At: until, Watts: new(part.Joules / seconds)}, usage)
}

func (b *board) lose(usage []result.Usage, reason string, seconds float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unmetered = reason
	b.UnmeteredS += seconds
	b.plot(point{At: time.Now()}, usage)
}

func (b *board) plot(p point, usage []result.Usage) {
	for _, row := range usage {
		b.count(&p, row)
	}
	b.bookedTo = p.At
	b.Watts = p.Watts
	b.Power = slices.DeleteFunc(b.Power, func(old point) bool { return p.At.Sub(old.At) > shown })
	b.Power = append(b.Power, p)
}

// count adds a row to the totals, and to the point that it is of.
func (b *board) count(p *point, row result.Usage) {
	joules := 0.0
	if row.TotalJ.Estimate != nil {
		joules = row.TotalJ.Estimate.Value
	}
	switch row.Kind {
	case result.Idle:
		b.IdleJ += joules
	case result.Unused:
		b.UnusedJ += joules
	case result.Shared:
		b.SharedJ += joules
	case result.Work, result.Untold:
		pair := [2]string{row.Model, row.Tenant}
		tenant := [2]string{"", row.Tenant}
		b.pairs[pair] = b.pairs[pair].plus(row)
		b.tenants[tenant] = b.tenants[tenant].plus(row)
	}
	if row.Kind == result.Work && row.TotalJ.Estimate != nil {
		p.joules += joules
		p.tokens += float64(row.OutputTokens)
	}
	if row.Kind == result.Untold && row.Requests+row.OutputTokens > row.Failed {
		p.untold = row.TotalJ.Reason
	}
}

func (b *board) read() status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.status
	s.Power = append([]point{}, s.Power...)
	var joules, tokens float64
	for _, p := range s.Power {
		joules += p.joules
		tokens += p.tokens
		s.Untold = cmp.Or(p.untold, s.Untold)
	}
	if tokens > 0 {
		s.JPerOutputToken = new(joules / tokens)
	}
	age := time.Since(b.bookedTo)
	s.AgeS = age.Seconds()
	s.Stale = age > b.usualAge+slack
	s.Top = ranked(b.pairs)
	s.Top = s.Top[:min(listed, len(s.Top))]
	s.Tenants = ranked(b.tenants)
	return s
}

// Describe leaves the board's gauges unchecked, as one that is not known is left out.
func (b *board) Describe(chan<- *prometheus.Desc) {}

// Collect gives the gauges.
func (b *board) Collect(out chan<- prometheus.Metric) {
	s := b.read()
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("wattmark_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	works := map[bool]float64{true: 1}
	gauge("sensor_up", "Whether energy is being metered.", works[s.Unmetered == ""], nil)
	gauge("recording_up", "Whether result folders are being written.", works[s.Unrecorded == ""], nil)
	gauge("upstream_up", "Whether the upstream, or every replica, answers.", works[s.Unanswered == ""], nil)
	valid := func(text string) string { return strings.ToValidUTF8(text, "?") }
	for _, d := range b.devices() {
		gauge("device_info", "A device that is counted.", 1, prometheus.Labels{"uuid": valid(d.ID), "name": valid(d.Name), "host": valid(d.Host), "kind": string(d.Kind)})
	}
	if s.Watts != nil {
		gauge("power_watts", "The devices' mean power over the part that was last booked.", *s.Watts, prometheus.Labels{"basis": string(*s.Basis)})
	}
	if watts, basis, ok := b.wallPower(); ok {
		gauge("wall_power_watts", "The last reading of the wall meters beside those devices. It includes their power, and is in no other metric.", watts, prometheus.Labels{"basis": string(basis)})
	}
	if s.IdleW.Estimate != nil && s.Basis != nil {
		gauge("idle_power_watts", "Their power at rest, as it was last learnt.", s.IdleW.Estimate.Value, prometheus.Labels{"basis": string(*s.Basis)})
	}
}
