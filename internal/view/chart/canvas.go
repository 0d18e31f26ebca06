package chart

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A Color is a place in the palette.
type Color int

// The first eight tell series apart, also to most of the colour-blind.
const (
	Blue Color = iota
	Orange
	Green
	Purple
	Red
	Sky
	Olive
	Pink
	Ink
	Muted
	Grid
)

// Series is the colour of the nth series.
func Series(n int) Color { return Color(n) % Ink }

func (c Color) attributes() string {
	palette := [...]string{"#1f66b0", "#c96a00", "#0b8563", "#7b52b8", "#c8322f", "#2a9bc7", "#80781a", "#c4549a", "#1c2128", "#5f6975", "#e3e6ea"}
	return fmt.Sprintf(`class="c%d" color="%s"`, c, palette[c])
}

const (
	middle = `text-anchor="middle"`
	// Each element says this itself, as some editors would hand down the root's black.
	filled  = `fill="currentColor" `
	stroked = `fill="none" stroke="currentColor" `
	dashed  = `stroke-dasharray="5 3" `
)

// A canvas is the SVG so far, and the scales of the panel being drawn.
type canvas struct {
	strings.Builder
	x, y     scale
	labelled []Box // in pixels
}

// escape also drops what XML forbids, or a saved chart would not open.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text))
}

func width(text string) float64 { return letter * float64(uniseg.StringWidth(text)) }

// clip shortens text in its middle, since names that begin alike often end apart.
func clip(text string, pixels float64) string {
	if width(text) <= pixels {
		return text
	}
	runes := []rune(text)
	keep := max(1, int(float64(len(runes))*(pixels-letter)/width(text)/2))
	return string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
}

func wrap(text string, pixels float64) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		n := len(lines) - 1
		if n >= 0 && width(lines[n]+" "+word) <= pixels {
			lines[n] += " " + word
		} else {
			lines = append(lines, clip(word, pixels))
		}
	}
	return lines
}

func px(v float64) string { return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64) }

func box(x0, y0, x1, y1 float64) string {
	return "M" + px(x0) + " " + px(y0) + "H" + px(x1) + "V" + px(y1) + "H" + px(x0) + "Z"
}

// tag writes an element, with a tip that shows under the pointer.
func (c *canvas) tag(name string, color Color, attributes, tip string) {
	if tip != "" {
		tip = "<title>" + escape(tip) + "</title>"
	}
	if !strings.HasPrefix(attributes, stroked) {
		attributes = filled + attributes
	}
	fmt.Fprintf(c, "<%s %s %s>%s</%[1]s>", name, color.attributes(), attributes, tip)
}

func (c *canvas) text(x, y float64, color Color, attributes, text string) {
	if text != "" {
		fmt.Fprintf(c, `<text x="%s" y="%s" %s %s>%s</text>`, px(x), px(y), color.attributes(), filled+attributes, escape(text))
	}
}

func (c *canvas) line(x0, y0, x1, y1 float64, color Color, attributes string) {
	c.tag("path", color, fmt.Sprintf(`%s%sd="M%s %sL%s %s"`, stroked, attributes, px(x0), px(y0), px(x1), px(y1)), "")
}

func (c *canvas) dot(x, y float64, d Dot) {
	radius := 3.5
	if d.Small {
		radius = 2.2
	}
	attributes := fmt.Sprintf(`cx="%s" cy="%s" r="%g"`, px(x), px(y), radius)
	if d.Hollow {
		attributes += ` stroke="currentColor" stroke-width="1.4" fill-opacity="0"`
	}
	c.tag("circle", d.Color, attributes, d.Tip)
}

// label writes text beside a point, at the first place that is inside the panel and
// clear of other labels. With no such place it writes nothing.
func (c *canvas) label(x, y float64, color Color, text string) {
	w := width(text) * 11 / 12
	centred := min(max(x-w/2, c.x.from), c.x.to-w)
	for _, corner := range []Point{{x + 5, y - 16}, {x - 5 - w, y - 16}, {x + 5, y + 3}, {x - 5 - w, y + 3}, {centred, y - 18}, {centred, y + 6}} {
		b := Box{corner.X, corner.Y, corner.X + w, corner.Y + 12}
		overlaps := func(o Box) bool { return b.X0 < o.X1 && o.X0 < b.X1 && b.Y0 < o.Y1 && o.Y0 < b.Y1 }
		inside := b.X0 >= c.x.from && b.X1 <= c.x.to && b.Y0 >= c.y.to-2 && b.Y1 <= c.y.from
		if !inside || slices.ContainsFunc(c.labelled, overlaps) {
			continue
		}
		c.labelled = append(c.labelled, b)
		if corner.X > x {
			c.text(b.X0, b.Y1-2, color, `font-size="11"`, text)
		} else {
			c.text(b.X1, b.Y1-2, color, `font-size="11" text-anchor="end"`, text)
		}
		return
	}
}

func (c *canvas) key(k Key, x, y float64) {
	switch k.Shape {
	case Stroke:
		c.line(x, y, x+16, y, k.Color, `stroke-width="2" `)
	case Dashes:
		c.line(x, y, x+16, y, k.Color, dashed)
	case Patch:
		c.tag("path", k.Color, `d="`+box(x, y-4, x+16, y+4)+`"`, "")
	case Wash:
		c.tag("path", k.Color, washed+`d="`+box(x, y-5, x+16, y+5)+`"`, "")
	case Disc, Ring:
		c.dot(x+11, y, Dot{Color: k.Color, Hollow: k.Shape == Ring})
	}
}

// xLabels leaves out those that would run into the one before.
func (c *canvas) xLabels(y float64) {
	free := math.Inf(-1)
	for _, t := range c.x.ticks {
		text := t.text
		if c.x.named {
			text = clip(text, max(8*letter, (c.x.to-c.x.from)/float64(len(c.x.ticks))-4))
		}
		half := width(text) / 2
		x := min(c.x.at(t.value), c.x.to+margin-half)
		if x-half >= free {
			c.text(x, y, Muted, middle, text)
			free = x + half + 3
		}
	}
}
