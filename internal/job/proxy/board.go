package proxy

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

// shown is how far back the live page looks.
const shown = 5 * time.Minute

// A point is one booked part. Watts is nil in a gap.
type point struct {
	At    time.Time `json:"at"`
	Watts *float64  `json:"power_w"`
	// Of the successful requests that were settled in it, and have both.
	joules, tokens float64
}

// status is how things stand, as the live page is told.
type status struct {
	Format   string        `json:"format"`
	Upstream string        `json:"upstream"`
	Devices  []string      `json:"devices"`
	Basis    *sensor.Basis `json:"basis"`
	// Unmetered and Unrecorded say why, while energy is not known or the disk fails.
	Unmetered  string `json:"unmetered,omitempty"`
	Unrecorded string `json:"unrecorded,omitempty"`

	Watts           *float64      `json:"power_w"`
	IdleW           result.Figure `json:"idle_w"`
	TotalJ          *float64      `json:"total_j"`
	UnmeteredS      float64       `json:"unmetered_s"` // which that lacks
	JPerOutputToken *float64      `json:"j_per_output_token"`
	InFlight        int           `json:"in_flight"`
	Power           []point       `json:"power"`
	Top             []labels      `json:"top"`
}

// A board holds the present state for the live page, and for the gauges.
type board struct {
	mu sync.Mutex
	status
	counted []sensor.Device
}

// setDevices is told of the devices that count, or why none does.
func (b *board) setDevices(devices []sensor.Device, missing string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counted = devices
	b.Unmetered = missing
	b.Devices = []string{}
	for _, d := range devices {
		b.Devices = append(b.Devices, d.Name)
	}
}

func (b *board) devices() []sensor.Device {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counted
}

func (b *board) setIdle(power idle.Power) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.IdleW = result.Null("no quiet stretch has been seen yet")
	if power != nil {
		b.IdleW = result.Known(power.Sum())
	}
}

func (b *board) setDisk(failure string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unrecorded = failure
}

func (b *board) add(part *tally.Part, until time.Time, seconds float64, settled []*call) {
	p := point{At: until, Watts: new(part.Joules / seconds)}
	for _, c := range settled {
		if c.reply.Err == nil && c.why == "" && c.reply.OutputTokens != nil && *c.reply.OutputTokens > 0 {
			p.joules += c.charge.TotalJ
			p.tokens += float64(*c.reply.OutputTokens)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	total := part.Joules
	if b.TotalJ != nil {
		total += *b.TotalJ
	}
	b.TotalJ = &total
	b.Basis = new(part.Basis)
	b.Unmetered = ""
	b.plot(p)
}

func (b *board) lose(reason string, seconds float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Unmetered = reason
	b.UnmeteredS += seconds
	b.plot(point{At: time.Now()})
}

func (b *board) plot(p point) {
	b.Watts = p.Watts
	b.Power = slices.DeleteFunc(b.Power, func(old point) bool { return time.Since(old.At) > shown })
	b.Power = append(b.Power, p)
}

func (b *board) read() status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.status
	s.Format = "wattmark.proxy-status/1"
	s.Power = append([]point{}, s.Power...)
	var joules, tokens float64
	for _, p := range s.Power {
		joules += p.joules
		tokens += p.tokens
	}
	if tokens > 0 {
		s.JPerOutputToken = new(joules / tokens)
	}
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
	if s.Watts != nil {
		gauge("power_watts", "The devices' mean power over the part that was last booked.", *s.Watts, prometheus.Labels{"basis": string(*s.Basis)})
	}
	if s.IdleW.Estimate != nil && s.Basis != nil {
		gauge("idle_power_watts", "Their power at rest, as it was last learnt.", s.IdleW.Estimate.Value, prometheus.Labels{"basis": string(*s.Basis)})
	}
}
