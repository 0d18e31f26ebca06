package energy

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// minLag is the least age, in seconds, allowed for when a value appears: a
	// fast sensor can still sit behind a driver's or an exporter's cache.
	minLag = 0.15
	// cardPeriod is the seconds between the updates of a card's own sensor.
	cardPeriod = 0.1
	// outage is the silence, in periods, after which updates were surely missed.
	outage = 3
	// SensorNoise is the independent error of one update, as a share of it. The
	// flat stretches of RTX 3090, A100 and V100 logs vary by 0.1 to 1 %.
	SensorNoise = 0.005
)

// A knot is a point on a device's cumulative energy. Times are in seconds.
type knot struct {
	joules float64
	// at is the best estimate of the moment that joules describes, and sd its
	// standard deviation. joules holds all that was drawn before earliest and
	// nothing that was drawn after latest.
	at, sd           float64
	earliest, latest float64
	// The rest describes the step from the knot before.
	variance float64 // J²
	bridged  bool    // nothing was measured; the neighbours' power fills it
	// steppedBack says that the counter fell meanwhile, and may have lost that much.
	steppedBack bool
	// repeat is the last row of a counter's log, if no update was yet due. It shows no power.
	repeat bool
}

// A curve is cumulative energy over time, built from a counter or from power.
// Everything that follows (edges, baseline, attribution) sees only this.
type curve struct {
	method      Method
	knots       []knot
	period      float64
	delay       float64 // the longest that a change of power takes to show in full
	smear       float64 // the length of the sensor's moving mean, if it has one
	lags        bool    // of a log: its values come late, as a GPU's do
	coarse      bool    // its meter may rightly show one value for long
	stepJ       float64 // of a counter: it moves in whole steps of this size
	impossibleW float64 // of a counter: the power of a step that the device cannot have drawn
	// guessed says that the readings change too seldom to show the period.
	guessed bool
	// beats are the times of an integral's updates, whether or not they showed a new value.
	beats []float64
	// For an integral: how often power changed, when last, and where it long did not.
	changes    int
	lastChange float64
	holds      []hold
}

// BlurOf is how far in time a sensor that updates that often may misplace energy.
func BlurOf(period time.Duration) time.Duration { return Duration(lagBound(period.Seconds())) }

// lagBound is the greatest age of a value when it appears, in seconds.
func lagBound(period float64) float64 {
	return max(period+min(period/2, cardPeriod+longestLag), minLag)
}

// add appends k unless it fails to advance in time.
func (c *curve) add(k knot) bool {
	n := len(c.knots)
	if n > 0 && k.at <= c.knots[n-1].at {
		return false
	}
	c.knots = append(c.knots, k)
	return true
}

// watts is the mean power between two different knots.
func (c *curve) watts(i, j int) float64 {
	return (c.knots[j].joules - c.knots[i].joules) / (c.knots[j].at - c.knots[i].at)
}

// stepAt is the knot that begins the step in which t lies, or else the nearest step.
func (c *curve) stepAt(t float64) int { return min(max(c.lastAt(t), 0), len(c.knots)-2) }

// joulesAt reads the curve between two knots, or past its end.
func (c *curve) joulesAt(t float64) float64 {
	i := c.stepAt(t)
	return c.knots[i].joules + c.watts(i, i+1)*(t-c.knots[i].at)
}

// bridges reports whether any step between two knots was filled in.
func (c *curve) bridges(first, last int) bool {
	return slices.ContainsFunc(c.knots[first+1:last+1], func(k knot) bool { return k.bridged })
}

// lastBefore is the last knot that holds nothing drawn after t, or -1.
func (c *curve) lastBefore(t float64) int {
	return sort.Search(len(c.knots), func(i int) bool { return c.knots[i].latest > t }) - 1
}

// lastAt is the last knot that is placed no later than t, or -1.
func (c *curve) lastAt(t float64) int {
	return sort.Search(len(c.knots), func(i int) bool { return c.knots[i].at > t }) - 1
}

// firstAfter is the first knot that holds all drawn before t, or len(knots).
func (c *curve) firstAfter(t float64) int {
	return sort.Search(len(c.knots), func(i int) bool { return c.knots[i].earliest >= t })
}

// has reports whether there is a knot i.
func (c *curve) has(i int) bool { return i >= 0 && i < len(c.knots) }

// powerRange is the lowest and highest power over any measured step.
func (c *curve) powerRange() (low, high float64) {
	low = math.Inf(1)
	for i := 1; i < len(c.knots); i++ {
		if !c.knots[i].bridged {
			w := c.watts(i-1, i)
			low = min(low, w)
			high = max(high, w)
		}
	}
	return min(low, high), high
}
