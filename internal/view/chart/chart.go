// Package chart draws charts as SVG. It knows nothing of energy, and computes nothing
// but where things go.
//
// A chart stands alone: its title, legend, source, colours and white ground are inside it.
// Each colour has a class, as have the ground and the source, by which a page may change them.
package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Chart is panels, one above the other, that share their X axis.
type Chart struct {
	Title, Subtitle string
	// Source names what the figures are of, in a line at the foot.
	Source string
	// Width leaves out the border.
	Width   float64
	X       Axis
	Panels  []Panel
	Regions []Region
	Legend  []Key
}

// A Panel is one plot.
type Panel struct {
	Title  string
	Height float64
	Y      Axis
	Marks  []Mark
}

// A Region is a named stretch of the X axis, shaded through every panel.
type Region struct {
	Name     string
	From, To float64
	Color    Color
}

// A Key is an entry of the legend.
type Key struct {
	Name  string
	Color Color
	Shape Shape
}

// A Shape is how a key is drawn.
type Shape int

// The shapes.
const (
	Stroke Shape = iota
	Dashes
	Patch
	Wash
	Disc
	Ring
)

// Sizes, in pixels.
const (
	letter     = 7.0 // the mean width of one, generously, as the reader's font is not known
	lineHeight = 18
	nameHeight = 13 // of a line of a name over its row
	margin     = 14
	// Border is the bare ground on each side.
	Border = 6
)

// SVG draws the chart.
func (c Chart) SVG() string {
	var xs extent
	ys := make([]scale, len(c.Panels))
	left := 0.0
	for i, p := range c.Panels {
		var own extent
		for _, m := range p.Marks {
			m.extend(&xs, &own)
		}
		ys[i] = p.Y.fit(own, p.Height/30)
		widest := 0.0
		for _, t := range ys[i].ticks {
			widest = max(widest, width(t.text))
		}
		ys[i].namesAbove = ys[i].named && widest > 0.4*c.Width
		if !ys[i].namesAbove {
			left = max(left, min(widest, c.Width/2))
		}
	}
	left += 32
	if len(ys) == 1 && ys[0].namesAbove && c.Panels[0].Y.Label == "" {
		left = margin
	}
	out := &canvas{x: c.X.fit(xs, (c.Width-left)/75)}
	out.x.from = left
	out.x.to = c.Width - margin
	var logs []string
	if out.x.log {
		logs = append(logs, "x")
	}
	if slices.ContainsFunc(ys, func(s scale) bool { return s.log }) {
		logs = append(logs, "y")
	}
	if logs != nil {
		c.Subtitle += "; log " + strings.Join(logs, " and ")
	}
	top := c.heading(out)
	for i, p := range c.Panels {
		if p.Title != "" {
			top += lineHeight
			out.text(left, top-6, Ink, `font-weight="600"`, clip(p.Title, c.Width-left))
		}
		if ys[i].namesAbove {
			row := c.rowUnderName(ys[i].ticks, left)
			p.Height = row * float64(len(ys[i].ticks))
			top += row/2 - margin // a row's line is at its middle, and all of its name above that
		}
		out.y = ys[i]
		out.y.from = top + p.Height
		out.y.to = top
		c.panel(out, p)
		top += p.Height + margin
	}
	out.xLabels(top + 2)
	label := clip(c.X.Label, c.Width)
	out.text(min((out.x.from+out.x.to)/2, c.Width-width(label)/2), top+22, Ink, middle, label)
	return c.frame(out, top+30)
}

// rowUnderName is the height of a row that has room for any of the names.
func (c Chart) rowUnderName(names []tick, left float64) float64 {
	lines := 1
	for _, name := range names {
		lines = max(lines, len(wrap(name.text, c.Width-left)))
	}
	return nameHeight*float64(lines) + lineHeight
}

// frame puts the ground under what is drawn, and the source below it. It notes where the
// X axis begins and ends, for a script that follows the pointer.
func (c Chart) frame(out *canvas, bottom float64) string {
	if c.Source != "" {
		bottom += 12
		out.WriteString(`<g class="source">`)
		out.text(0, bottom-2, Muted, `font-size="10"`, clip(c.Source, c.Width*1.2))
		out.WriteString("</g>")
	}
	size := fmt.Sprintf(`width="%s" height="%s"`, px(c.Width+2*Border), px(bottom+2*Border))
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="%[1]d %[1]d %s %s" %s `, -Border, px(c.Width+2*Border), px(bottom+2*Border), size)
	fmt.Fprintf(&svg, `role="img" aria-label="%s" data-left="%s" data-right="%s" `, escape(c.Title+". "+c.Subtitle), px(out.x.from), px(out.x.to))
	svg.WriteString(`font-family="Helvetica, Arial, sans-serif" font-size="12">`)
	fmt.Fprintf(&svg, `<rect class="ground" x="%[1]d" y="%[1]d" %s fill="#fff"/>%s</svg>`, -Border, size, out.String())
	return svg.String()
}

// heading draws all that is above the panels, and returns where it ends.
func (c Chart) heading(out *canvas) (bottom float64) {
	const corner = 40 // left free, for a page's button
	bottom = 15 - lineHeight
	for _, line := range wrap(c.Title, (c.Width-corner)/1.1) {
		bottom += lineHeight
		out.text(0, bottom, Ink, `font-size="14" font-weight="600"`, line)
	}
	for _, line := range wrap(c.Subtitle, c.Width) {
		bottom += lineHeight - 2
		out.text(0, bottom, Muted, "", line)
	}
	x := math.Inf(1)
	for _, k := range c.Legend {
		name := clip(k.Name, c.Width-24)
		if x+22+width(name) > c.Width {
			x = 0
			bottom += lineHeight + 2
		}
		out.key(k, x, bottom-4)
		out.text(x+22, bottom, Ink, "", name)
		x += 35 + width(name)
	}
	if len(c.Regions) > 0 && c.Regions[0].Name != "" {
		bottom += lineHeight + 4
		free := c.Width // the last region is the one to name, if not all fit
		for _, r := range slices.Backward(c.Regions) {
			half := width(r.Name) / 2
			centre := (out.x.within(r.From) + out.x.within(r.To)) / 2
			at := min(max(centre, half), c.Width-half)
			if at+half <= free {
				out.text(at, bottom+2, r.Color, middle+` font-size="11"`, r.Name)
				free = at - half
			}
		}
		return bottom + 8
	}
	return bottom + margin
}

func (c Chart) panel(out *canvas, p Panel) {
	x, y := out.x, out.y
	for _, r := range c.Regions {
		from := x.within(r.From)
		to := x.within(r.To)
		out.tag("path", r.Color, `fill-opacity=".08" d="`+box(from, y.to, to, y.from)+`"`, r.Name)
	}
	for _, t := range y.ticks {
		out.line(x.from, y.at(t.value), x.to, y.at(t.value), Grid, "")
		if y.namesAbove {
			lines := wrap(t.text, c.Width-x.from)
			for i, line := range lines {
				out.text(x.from, y.at(t.value)-8-nameHeight*float64(len(lines)-1-i), Muted, `font-size="11"`, line)
			}
		} else {
			out.text(x.from-6, y.at(t.value)+4, Muted, `text-anchor="end"`, clip(t.text, c.Width/2))
		}
	}
	for _, t := range x.ticks {
		out.line(x.at(t.value), y.from, x.at(t.value), y.from+4, Muted, "")
	}
	out.line(x.from, y.from, x.to, y.from, Muted, "")
	out.text(0, 0, Ink, fmt.Sprintf(`%s transform="translate(12 %.0f) rotate(-90)"`, middle, (y.from+y.to)/2), p.Y.Label)
	out.labelled = nil
	for _, m := range p.Marks {
		m.draw(out)
	}
}
