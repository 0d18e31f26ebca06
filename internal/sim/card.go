package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"time"
)

// Sensor is how a card's readings differ from the truth.
type Sensor struct {
	Period time.Duration // between updates
	Lag    time.Duration // from the moment a value describes to its showing
	// Aperture is the part of each period that the instant power is sensed over.
	Aperture time.Duration
	// Noise is each update's error, as a share of its value.
	Noise float64
}

// DefaultSensor follows A100 logs: a little over 100 ms, so that it slides against
// other clocks, a quarter of it sensed, and 0.3 % of noise. The lag is assumed.
func DefaultSensor() Sensor {
	return Sensor{Period: 101 * time.Millisecond, Lag: 20 * time.Millisecond, Aperture: 25 * time.Millisecond, Noise: 0.003}
}

// Reading is what the card's sensor shows.
type Reading struct {
	CounterJ float64
	InstantW float64
	AverageW float64 // over the last second
}

// maxSegments bounds the history, to some hours under load.
const maxSegments = 1 << 20

// A segment is a constant power from some time on, and what is left of a higher one before it.
type segment struct {
	from     time.Duration
	watts    float64
	fallingW float64 // above watts at from; it dies away with Habits.Fall
	joules   float64 // drawn before from
}

// Card is a GPU: its true power over time, and a sensor on it. It is safe for
// concurrent use.
type Card struct {
	sensor Sensor
	seed   uint64
	epoch  time.Time
	phase  time.Duration // of the sensor's updates
	bootJ  float64

	mu       sync.Mutex
	segments []segment // in time order; the last may lie in the future
	// The counter's error adds up, to driftJ at update number drifted.
	drifted int
	driftJ  float64
	habits  Habits
	lost    loss
	worked  bool
}

// NewCard returns a card that has been idle for a long time.
func NewCard(sensor Sensor, seed uint64) *Card {
	r := rand.New(rand.NewPCG(seed, math.MaxUint64))
	return &Card{
		sensor: sensor, seed: seed, epoch: time.Now(),
		phase: time.Duration(r.Int64N(int64(sensor.Period))), bootJ: 1e6 * (1 + r.Float64()),
		segments: []segment{{watts: idleW}},
	}
}

// Draw sets the power from now on.
func (c *Card) Draw(watts float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.worked = true
	c.set(time.Since(c.epoch), watts)
}

// IdleW is the power that the card comes to rest at, as it is now.
func (c *Card) IdleW() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.restingW()
}

func (c *Card) restingW() float64 {
	if c.worked {
		return idleW + c.habits.IdleRiseW
	}
	return idleW
}

// Rest lets the power trail off to idle.
func (c *Card) Rest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.epoch)
	for _, step := range tail() {
		c.set(now+step.after, c.restingW()+step.extraW)
	}
}

// set replaces all that was planned from t on.
func (c *Card) set(t time.Duration, watts float64) {
	c.segments = c.segments[:c.find(t)+1]
	last := c.segments[len(c.segments)-1]
	if last.watts == watts {
		return
	}
	if len(c.segments) >= maxSegments {
		c.segments = slices.Delete(c.segments, 0, maxSegments/2)
	}
	next := segment{from: t, watts: watts, joules: c.joulesAt(t)}
	if c.habits.Fall > 0 {
		next.fallingW = max(0, last.watts+c.stillFallingW(last, t)-watts)
	}
	c.segments = append(c.segments, next)
}

// stillFallingW is what is left at t of a segment's fallingW.
func (c *Card) stillFallingW(s segment, t time.Duration) float64 {
	if s.fallingW == 0 {
		return 0
	}
	return s.fallingW * math.Exp(-(t-s.from).Seconds()/c.habits.Fall.Seconds())
}

func (c *Card) find(t time.Duration) int {
	return max(0, sort.Search(len(c.segments), func(i int) bool { return c.segments[i].from > t })-1)
}

func (c *Card) joulesAt(t time.Duration) float64 {
	first := c.segments[0]
	if t < first.from {
		return first.joules - idleW*(first.from-t).Seconds()
	}
	s := c.segments[c.find(t)]
	fallenJ := (s.fallingW - c.stillFallingW(s, t)) * c.habits.Fall.Seconds()
	return s.joules + s.watts*(t-s.from).Seconds() + fallenJ
}

// Energy is the true energy between two times.
func (c *Card) Energy(from, to time.Time) float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.joulesAt(to.Sub(c.epoch)) - c.joulesAt(from.Sub(c.epoch))
}

// Read is what the sensor showed at t, which must not be in the future.
func (c *Card) Read(t time.Time) Reading { return c.Exported(t, 0) }

// Exported is the reading that an exporter with that refresh shows at t.
func (c *Card) Exported(t time.Time, refresh time.Duration) Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	update := c.updateAt(t.Sub(c.epoch).Truncate(refresh))
	for c.drifted < update {
		c.drifted++
		c.driftJ += c.counterError(c.drifted)
	}
	for ; c.drifted > update; c.drifted-- {
		c.driftJ -= c.counterError(c.drifted)
	}
	at := c.describes(update)
	gain := 1 + c.noise(update)
	mean := func(over time.Duration) float64 { return (c.joulesAt(at) - c.joulesAt(at-over)) / over.Seconds() }
	milli := func(v float64) float64 { return math.Round(v*1000) / 1000 }
	r := Reading{
		CounterJ: milli(c.counter(update, refresh)),
		InstantW: milli(mean(c.sensor.Aperture) * gain),
		AverageW: milli(mean(time.Second) * gain),
	}
	if c.habits.GlitchEvery > 0 && (update+1)%c.habits.GlitchEvery == 0 {
		r.InstantW = GlitchW
		r.AverageW = GlitchW
	}
	return r
}

func (c *Card) updateAt(t time.Duration) int { return int((t + c.phase) / c.sensor.Period) }

// describes is the moment that an update's values are true of.
func (c *Card) describes(update int) time.Duration {
	return time.Duration(update)*c.sensor.Period - c.phase - c.sensor.Lag
}

func (c *Card) noise(update int) float64 {
	return c.sensor.Noise * rand.New(rand.NewPCG(c.seed, uint64(update)*0x9e3779b97f4a7c15)).NormFloat64()
}

func (c *Card) counterError(update int) float64 {
	return c.noise(update) * (c.joulesAt(c.describes(update)) - c.joulesAt(c.describes(update-1)))
}
