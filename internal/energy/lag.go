package energy

import "math"

// This file learns how late a sensor is from how it shows a window's work. Power cannot rise
// before the window opens, so the lag is no longer than the rise took to show. And the work is over
// when the window closes, so power that stays high after that has come late.

const (
	// longestLag is the most seconds by which the end of the work is looked for.
	longestLag = 0.5
	// longestRise is how long after a window opens a rise still says something of the lag.
	longestRise = 2.0
	// A step is loud, busy or risen if it has that share of the work's power above the lowest.
	loudShare, busyShare, risenShare = 0.8, 0.45, 0.3
	// leastContrast is the least that work adds to power, as a share of it. Less may be noise.
	leastContrast = 0.25
)

// A lag is how many seconds later than its knots say the curve shows the true power.
type lag struct {
	least, most float64
	// onset is the lag if the work began just as the window opened, and else +Inf.
	onset float64
	// quiet is the first knot that surely holds all of the work.
	quiet int
	// workW is how far above the lowest power the work ended, and fallen the first knot that shows
	// less. Both are 0 if the end does not show.
	workW  float64
	fallen int
}

// nearest is the lag within the bounds that is closest to seconds.
func (l lag) nearest(seconds float64) float64 { return min(max(seconds, l.least), l.most) }

// usualLag is the most that a sensor which shows no sign of being late is taken to be.
func (c *curve) usualLag() float64 { return lagBound(c.period) - c.period/2 }

// noiseW is how far from that power the mean over one step may be while nothing changes.
func (c *curve) noiseW(watts, share float64) float64 { return share*watts + c.stepJ/c.period }

// lagOf bounds the lag by the two edges of a window. floorW is the curve's lowest power.
func (c *curve) lagOf(from, to, floorW float64) lag {
	blur := c.smear / 2
	rose, onset := c.riseAfter(from, to)
	l := lag{least: -c.period / 2, most: min(rose+blur, c.usualLag()), onset: math.Inf(1)}

	first := max(c.lastAt(to-c.period-blur), 0)
	last := min(c.lastAt(to+min(rose+blur, max(longestLag, c.usualLag()))+blur)+2, len(c.knots)-1)
	peakW := (c.joulesAt(to) - c.joulesAt(from)) / (to - from)
	for i := first; i < last; i++ {
		peakW = max(peakW, c.watts(i, i+1))
	}
	lastWith := func(share float64) int {
		i := last
		for i > first && c.watts(i-1, i) < floorW+share*(peakW-floorW) {
			i--
		}
		return i
	}
	busy, loud := lastWith(busyShare), lastWith(loudShare)
	if busy <= first || peakW-floorW < c.noiseW(floorW, leastContrast) {
		return l
	}
	if busy < last {
		l.most = min(rose, max(c.usualLag(), c.knots[busy+1].at-to)) + blur
	} else if !math.IsInf(rose, 1) { // the sensor is later still, or the work goes on
		l.most = rose + blur
	}
	l.quiet = min(c.lastAt(to+l.most+blur-c.period/100)+1, last, len(c.knots)-2)
	if loud == last { // the rise may then have been that of earlier work
		l.most = max(l.most, 2*longestLag)
	}
	if loud <= first || loud == last {
		return l
	}
	l.workW = peakW - floorW
	l.fallen = loud + 1
	// A gradual fall is still loud for a while.
	l.least = l.nearest(c.knots[loud].at - max(1.25*c.period, minLag) - blur - to)
	if onset <= l.most {
		l.onset = onset
	}
	return l
}

// riseAfter is the seconds after from by which power has surely risen, and a best guess of when it
// did. Both are +Inf if it does not rise soon.
func (c *curve) riseAfter(from, to float64) (surely, likely float64) {
	first := max(c.lastBefore(from), 1)
	last := min(c.lastAt(min(from+longestRise, to+longestLag))+1, len(c.knots)-1)
	var peakW float64
	for i := first; i < last; i++ {
		peakW = max(peakW, c.watts(i, i+1))
	}
	lowW := c.watts(first-1, first)
	for i := first; i < last; i++ {
		watts := c.watts(i, i+1)
		lowW = min(lowW, watts)
		if watts-lowW > max(risenShare*(peakW-lowW), c.noiseW(lowW, leastContrast)) {
			surely = c.knots[i+1].at - from
			busy := (watts - lowW) / (peakW - lowW)
			return surely, surely - busy*(c.knots[i+1].at-c.knots[i].at)
		}
	}
	return math.Inf(1), math.Inf(1)
}

// falling reports whether power still falls after knot i, from work that added workW. A counter's
// steps show power only as well as their times are known.
func (c *curve) falling(i int, workW float64) bool {
	const workShare = 0.02
	later, ok := c.carry(i+1, closing, 0, math.Inf(-1), math.Inf(1))
	if !ok {
		return false
	}
	noiseShare := besideDrift
	if c.method == Counter {
		noiseShare = c.knots[i].sd / c.period
	}
	return c.watts(i, i+1)-later.watts > max(workShare*workW, c.noiseW(later.watts, noiseShare))
}

// fallsGradually reports whether power takes more than one update to fall at the end of a window.
func (c *curve) fallsGradually(from, to, floorW float64) bool {
	l := c.lagOf(from, to, floorW)
	return l.fallen > 0 && c.falling(min(l.fallen, l.quiet), l.workW)
}

// hiddenJ is the fall or tail that an update, or a moving mean, may hide if it is longer than a
// card's own. workW is the work's power above the quiet.
func (c *curve) hiddenJ(workW float64) float64 {
	// These are the shares of that power which may last for so long. A mean shows some of it.
	const updateShare, meanShare = 0.45, 0.25
	longer := max(0, lagBound(c.period)-lagBound(1.1*cardPeriod))
	return workW * max(updateShare*longer, meanShare*c.smear)
}

// allowForFall mends a closing edge at t, which took all the power above the quiet after it for
// the work's own. A card draws some of that after its work, where power falls gradually.
func (c *curve) allowForFall(e edge, t float64, l lag, quietW float64) edge {
	// A longer lag moves the opening edge too, which takes quietW.
	withLag := func(lag float64) float64 { return c.joulesAt(t+lag) - quietW*(lag-max(0, l.least)) }
	most := max(e.joules, withLag(l.most))
	showsFall := c.smear == 0 && c.period < consecutive*cardPeriod
	if showsFall && c.falling(e.anchor, l.workW) {
		e.joules = withLag(l.nearest(min(l.onset, (l.least+l.most+c.period)/2)))
		e.variance = square(quietW * c.knots[e.anchor].sd)
		e.watts = quietW
	}
	e.less = max(e.less, e.joules-withLag(l.least))
	e.more = most - e.joules
	return e
}
