package chart

import (
	"math"
	"slices"
	"strings"
)

// A Mark is something drawn in a panel.
type Mark interface {
	extend(x, y *extent)
	draw(c *canvas)
}

// A Point with a NaN is a gap, which nothing is drawn across.
type Point struct{ X, Y float64 }

func (p Point) known() bool { return finite(p.X) && finite(p.Y) }

func (c *canvas) place(p Point) string { return px(c.x.at(p.X)) + " " + px(c.y.at(p.Y)) }

// trace writes the points of a path, but for those in the middle of a level stretch.
func (c *canvas) trace(d *strings.Builder, points []Point) {
	level := func(a, b Point) bool { return math.Abs(c.y.at(a.Y)-c.y.at(b.Y)) < 0.01 }
	for i, p := range points {
		if i == 0 || i == len(points)-1 || !level(points[i-1], p) || !level(p, points[i+1]) {
			d.WriteString(c.place(p) + " ")
		}
	}
}

func extendBy(points []Point, x, y *extent) {
	for _, p := range points {
		if p.known() {
			x.add(p.X)
			y.add(p.Y)
		}
	}
}

// stretches gives the first index of each run of known points, and the one after its last.
func stretches(points []Point, each func(from, to int)) {
	for from := 0; from < len(points); from++ {
		to := from
		for to < len(points) && points[to].known() {
			to++
		}
		if to > from {
			each(from, to)
		}
		from = to
	}
}

// A Line joins points.
type Line struct {
	Points []Point
	Color  Color
	Faint  bool
}

func (l Line) extend(x, y *extent) { extendBy(l.Points, x, y) }

func (l Line) draw(c *canvas) {
	var d strings.Builder
	stretches(l.Points, func(from, to int) {
		d.WriteString("M")
		c.trace(&d, l.Points[from:to])
		d.WriteString("h0") // so that a lone point shows
	})
	weight := `stroke-width="1.4"`
	if l.Faint {
		weight = `stroke-opacity=".4"`
	}
	c.tag("path", l.Color, stroked+weight+` stroke-linejoin="round" stroke-linecap="round" d="`+d.String()+`"`, "")
}

const washed = `fill-opacity=".22" `

// A Band fills between two lines that have the same gaps.
type Band struct {
	Low, High []Point
	Color     Color
	Faint     bool // as one of several
}

func (b Band) extend(x, y *extent) {
	extendBy(b.Low, x, y)
	extendBy(b.High, x, y)
}

func (b Band) draw(c *canvas) {
	var d strings.Builder
	stretches(b.High, func(from, to int) {
		d.WriteString("M")
		c.trace(&d, b.High[from:to])
		back := slices.Clone(b.Low[from:to])
		slices.Reverse(back)
		c.trace(&d, back)
		d.WriteString("Z")
	})
	fill := washed
	if b.Faint {
		fill = `fill-opacity=".06" `
	}
	// The outline keeps a peak in sight that is thinner than a pixel.
	const outline = `stroke="currentColor" stroke-opacity=".3" stroke-width=".6" stroke-linejoin="round" `
	c.tag("path", b.Color, fill+outline+`d="`+d.String()+`"`, "")
}

// A Cloud is many small points.
type Cloud struct {
	Points []Point
	Color  Color
}

func (l Cloud) extend(x, y *extent) { extendBy(l.Points, x, y) }

func (l Cloud) draw(c *canvas) {
	var d strings.Builder
	for _, p := range l.Points {
		if p.known() {
			d.WriteString("M" + c.place(p) + "h0")
		}
	}
	c.tag("path", l.Color, stroked+`stroke-width="5.5" stroke-opacity=".7" stroke-linecap="round" d="`+d.String()+`"`, "")
}

// A Dot is one point, with a bar across each side of Interval that has a length.
type Dot struct {
	Point
	Interval      Box
	Color         Color
	Hollow, Small bool
	Label         string
	Tip           string
}

func (d Dot) extend(x, y *extent) {
	extendBy([]Point{d.Point}, x, y)
	if d.Interval.X0 < d.Interval.X1 {
		x.add(d.Interval.X0, d.Interval.X1)
	}
	if d.Interval.Y0 < d.Interval.Y1 {
		y.add(d.Interval.Y0, d.Interval.Y1)
	}
}

func (d Dot) draw(c *canvas) {
	if !d.known() {
		return
	}
	const bar = `stroke-opacity=".6" stroke-width="1.2" `
	x, y := c.x.at(d.X), c.y.at(d.Y)
	b := d.Interval
	if b.X0 < b.X1 {
		c.line(c.x.within(b.X0), y, c.x.within(b.X1), y, d.Color, bar)
	}
	if b.Y0 < b.Y1 {
		c.line(x, c.y.within(b.Y0), x, c.y.within(b.Y1), d.Color, bar)
	}
	c.dot(x, y, d)
	if d.Label != "" {
		c.label(x, y, Ink, d.Label)
	}
}

// A Box is a rectangle, with X0 <= X1 and Y0 <= Y1.
type Box struct{ X0, Y0, X1, Y1 float64 }

// Boxes is a set of filled rectangles. None is drawn too thin to see.
type Boxes struct {
	Boxes []Box
	Color Color
}

func (b Boxes) extend(x, y *extent) {
	for _, one := range b.Boxes {
		x.add(one.X0, one.X1)
		y.add(one.Y0, one.Y1)
	}
}

func (b Boxes) draw(c *canvas) {
	var d strings.Builder
	for _, one := range b.Boxes {
		left := c.x.within(one.X0)
		bottom := c.y.within(one.Y0)
		d.WriteString(box(left, bottom, max(left+0.8, c.x.within(one.X1)-0.8), min(bottom-1, c.y.within(one.Y1))))
	}
	if d.Len() > 0 {
		c.tag("path", b.Color, `fill-opacity=".85" d="`+d.String()+`"`, "")
	}
}

// Headroom draws nothing, and makes the Y axis reach a value.
type Headroom struct{ Y float64 }

func (r Headroom) extend(_, y *extent) { y.add(r.Y) }

func (Headroom) draw(*canvas) {}

// A Rule is a dashed line across the panel: level, or else upright.
type Rule struct {
	At      float64
	Upright bool
	Color   Color
}

func (r Rule) extend(x, y *extent) {
	if r.Upright {
		x.add(r.At)
	} else {
		y.add(r.At)
	}
}

func (r Rule) draw(c *canvas) {
	if r.Upright {
		c.line(c.x.within(r.At), c.y.from, c.x.within(r.At), c.y.to, r.Color, dashed)
	} else {
		c.line(c.x.from, c.y.within(r.At), c.x.to, c.y.within(r.At), r.Color, dashed)
	}
}
