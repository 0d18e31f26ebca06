package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

const (
	manyDevices = 16   // how many get a chart of their own
	headroom    = 1.15 // above a peak, for its label
)

// A clock lays a stretch of the run along an axis, in a unit that suits its length.
type clock struct {
	from, to, unit float64
	chart.Axis
}

func (r Run) clock(line *sketch.Timeline) clock {
	c := clock{from: line.From, to: line.To, unit: 1}
	name := "s"
	span := c.to - c.from
	if span > 3*3600 {
		c.unit, name = 3600, "h"
	} else if span > 600 {
		c.unit, name = 60, "min"
	}
	c.Axis = chart.Axis{Label: r.timeOrigin() + " (" + name + ")", From: c.from / c.unit, To: c.to / c.unit}
	return c
}

func (r Run) timeOrigin() string {
	if r.Window.Seconds == nil {
		return "Time from the run's start"
	}
	return "Time from the window's start"
}

// points puts each step's value at its middle.
func (c clock) points(values []float64) []chart.Point {
	points := make([]chart.Point, len(values))
	for i, v := range values {
		points[i] = chart.Point{X: c.From + (c.To-c.From)*(float64(i)+0.5)/float64(len(values)), Y: v}
	}
	return points
}

func (c clock) step(steps int) string { return duration((c.to - c.from) / float64(steps)) }

func (c clock) band(t sketch.Track, color chart.Color) chart.Mark {
	return chart.Band{Low: c.points(t.Low), High: c.points(t.High), Color: color}
}

func (c clock) regions(phases []sketch.Phase) (regions []chart.Region) {
	for _, p := range phases {
		region := chart.Region{Name: p.Name, From: p.From / c.unit, To: p.To / c.unit, Color: chart.Muted}
		switch p.Name {
		case sketch.WindowPhase:
			region.Name = "measured window"
			region.Color = chart.Blue
		case sketch.BaselinePhase:
			region.Name = "idle baseline"
		case string(journal.WarmUp):
			region.Name = "warm-up"
			region.Color = chart.Orange
		}
		if p.To > c.from && p.From < c.to {
			regions = append(regions, region)
		}
	}
	return regions
}

func hasReadings(t sketch.Track) bool { return !math.IsNaN(t.Peak) }

func (r Run) timelines() (blocks []block) {
	s := r.Sketch
	if s.Whole == nil {
		return nil
	}
	if s.Run.Header.DropReadings && len(s.Run.Devices) > 0 && !slices.ContainsFunc(s.Whole.Power, hasReadings) {
		blocks = append(blocks, text("Power is not drawn: the run was set to keep none of its sensors' readings."))
	}
	blocks = append(blocks, r.timeline(s.Whole, "over time"))
	if s.Window != nil {
		blocks = append(blocks, r.timeline(s.Window, "in the measured window"))
	}
	for _, d := range r.Energy.Devices {
		if d.TotalJ.Estimate == nil && r.Window.Seconds != nil {
			blocks = append(blocks, text("A device with no energy figure is drawn all the same, but its readings may be stale."))
			break
		}
	}
	return append(blocks, r.eachDevice(s.Whole)...)
}

// timeline has a panel for each set of devices whose power may be summed, and one for the requests.
func (r Run) timeline(line *sketch.Timeline, when string) block {
	c := r.clock(line)
	out := chart.Chart{X: c.Axis, Regions: c.regions(r.Sketch.Phases)}
	caption := paragraph{}
	key := func(k chart.Key) {
		if !slices.Contains(out.Legend, k) {
			out.Legend = append(out.Legend, k)
		}
	}
	var bases []string
	var zoomed []zoomPanel
	for i, sum := range line.Sums {
		if !slices.ContainsFunc(sum.Mean, func(w float64) bool { return !math.IsNaN(w) }) {
			continue
		}
		d := r.Sketch.Run.Devices[sum.Devices[0]]
		track := line.Power[sum.Devices[0]]
		name := d.Label()
		p := chart.Panel{Height: 220 / math.Sqrt(float64(len(line.Sums))), Y: chart.Axis{Label: "Power (W)", Zero: true}}
		key(chart.Key{Name: "mean power", Color: chart.Blue})
		caption.say("Unless zoomed in, power is the mean over each %s. A gap is where a device gave no reading.", c.step(len(sum.Mean)))
		if len(sum.Devices) > 1 {
			name = fmt.Sprintf("Sum of %d %s devices", len(sum.Devices), report.ScopeName(d.Kind))
			p.Marks = []chart.Mark{chart.Line{Points: c.points(sum.Mean), Color: chart.Blue}}
		} else {
			p.Marks = c.power(track)
			key(chart.Key{Name: "lowest to highest reading", Color: chart.Blue, Shape: chart.Wash})
		}
		for _, i := range sum.Devices {
			caption.say("%s", sourceOf(line.Power[i]))
		}
		if idle := r.Energy.IdleW.Estimate; idle != nil && len(line.Sums) == 1 {
			p.Marks = append(p.Marks, chart.Rule{At: idle.Value, Color: chart.Muted})
			key(chart.Key{Name: "idle, " + figureCell(r.Energy.IdleW).Text + " W", Color: chart.Muted, Shape: chart.Dashes})
		}
		bases = append(bases, name+", "+string(d.Basis))
		if len(line.Sums) > 1 {
			p.Title = bases[len(bases)-1]
		}
		out.Panels = append(out.Panels, p)
		zoomed = append(zoomed, r.zoomOfSum(i, name))
	}
	out.Title = "Requests " + when
	if len(out.Panels) > 0 {
		out.Title = "Power " + when
	}
	if len(line.InFlight) > 0 {
		panel, keys := r.flights(c, line)
		out.Panels = append(out.Panels, panel)
		out.Legend = append(out.Legend, keys...)
		bases = append(bases, "requests "+r.timedBy())
		zoomed = append(zoomed, r.zoomOfRequests())
	}
	panels, keys := serverPanels(c, line)
	out.Panels = append(out.Panels, panels...)
	out.Legend = append(out.Legend, keys...)
	if len(out.Panels) == 0 {
		return block{}
	}
	out.Subtitle = strings.Join(bases, "; ")
	d := draw(out, wide, "")
	d.Zoom = r.zoom(out, c, zoomed...)
	if d.Zoom != nil {
		caption.say("%s", r.thinning())
	}
	d.Caption = caption.String()
	return block{Drawings: []drawing{d}}
}

func sourceOf(t sketch.Track) string {
	if t.FromCounter {
		return "Where a sensor gives no power, it is worked out from each step of its energy counter, whose rounding shows as ripple."
	}
	return "Readings are drawn as the sensor gave them, so they may lag the work."
}

func (c clock) power(t sketch.Track) []chart.Mark {
	peak := chart.Dot{Point: chart.Point{X: t.PeakS / c.unit, Y: t.Peak}, Color: chart.Ink, Hollow: true, Label: "peak " + report.FormatNumber(t.Peak) + " W"}
	return []chart.Mark{c.band(t, chart.Blue), chart.Line{Points: c.points(t.Mean), Color: chart.Blue}, peak, chart.Headroom{Y: headroom * t.Peak}}
}

// eachDevice shows the peaks that a sum hides.
func (r Run) eachDevice(line *sketch.Timeline) (blocks []block) {
	var tracks []sketch.Track
	for _, sum := range line.Sums {
		for _, i := range sum.Devices {
			if len(sum.Devices) > 1 && hasReadings(line.Power[i]) {
				tracks = append(tracks, line.Power[i])
			}
		}
	}
	if len(tracks) > manyDevices {
		blocks = append(blocks, text("Of %d devices, these are the first %d. The table of devices has the peak of each.", len(tracks), manyDevices))
		tracks = tracks[:manyDevices]
	}
	c := r.clock(line)
	var drawings []drawing
	for _, t := range tracks {
		d := r.Sketch.Run.Devices[t.Device]
		y := chart.Axis{Label: "Power (W)"}
		for _, other := range tracks { // one scale for those that may be compared
			o := r.Sketch.Run.Devices[other.Device]
			if o.Kind == d.Kind && o.Basis == d.Basis {
				y.To = max(y.To, headroom*other.Peak)
			}
		}
		own := chart.Chart{
			Title: "Power of " + d.Label(), Subtitle: fmt.Sprintf("Mean, and lowest to highest reading; %s", d.Basis), X: c.Axis,
			Panels: []chart.Panel{{Height: 120, Y: y, Marks: c.power(t)}},
		}
		drawn := draw(own, half, "")
		own.Subtitle = string(d.Basis)
		drawn.Zoom = r.zoom(own, c, r.zoomOfDevice(t.Device))
		drawings = append(drawings, drawn)
	}
	return append(blocks, block{Drawings: drawings})
}
