package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		want      string
	}{
		{Axis{Zero: true}, 76, 668, "[0 200 400 600 800]"},
		{Axis{}, 0.2591, 0.2598, "[0.2590 0.2592 0.2594 0.2596 0.2598]"},
		{Axis{Whole: true}, 2, 2, "[1 2 3]"},
		{Axis{From: -2.7, To: 5.2}, 0, 100, "[-2 0 2 4]"},
		{Axis{Log: true}, 0.04, 3, "[0.05 0.1 0.2 0.5 1 2]"},
		{Axis{Log: true}, 0, 40, "[0 10 20 30 40]"},
	} {
		var got []string
		for _, tick := range c.axis.fit(extent{c.low, c.high, true}, 4.4).ticks {
			got = append(got, tick.text)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%g to %g: got %v, want %s", c.low, c.high, got, c.want)
		}
	}
}

func TestAnyTextAndValuesGiveSoundSVG(t *testing.T) {
	const hostile = "</text><a href=\"x\">&\x00\uFFFE\xff"
	values := []float64{0, -3, 1e-12, 5, 1e15, math.NaN(), math.Inf(1)}
	for _, a := range values {
		for _, b := range values {
			points := []Point{{a, b}, {b, a}}
			svg := Chart{
				Title: hostile, Subtitle: hostile, Width: 400, X: Axis{Label: hostile, Log: true}, Legend: []Key{{Name: hostile}},
				Panels: []Panel{
					{Title: hostile, Height: 100, Y: Axis{Label: hostile, Log: true}, Marks: []Mark{Line{Points: points}, Cloud{Points: points}, Dot{Point: points[0], Label: hostile, Tip: hostile}}},
					{Height: 100, Y: Axis{Names: []string{strings.Repeat(hostile, 20)}}},
				},
			}.SVG()
			var parsed struct {
				Text []string `xml:"text"`
			}
			testbench.Must(t, xml.Unmarshal([]byte(svg), &parsed))
			if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || strings.Contains(svg, "<a ") || !strings.HasPrefix(parsed.Text[0], `</text><a href="x">&`) {
				t.Fatalf("%g and %g gave %s", a, b, svg)
			}
		}
	}
}
