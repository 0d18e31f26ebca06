//go:build unix && browser

package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file works a page as a reader does, with the browser's own input events.

type screen struct {
	name          string
	width, height int64
	touch         bool
}

var (
	laptop = screen{"laptop", 1280, 800, false}
	phone  = screen{"phone", 375, 740, true}
)

func (b *tab) Resize(s screen) {
	b.t.Helper()
	b.Run(chromedp.EmulateViewport(s.width, s.height))
	_, err := chromedp.Call(b.ctx, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: s.touch})
	testbench.Must(b.t, err)
}

// Snapshot saves what is on the screen, where Screenshots would.
func (b *tab) Snapshot(name string) {
	b.t.Helper()
	dir := os.Getenv("WATTMARK_TEST_SCREENSHOTS")
	if dir != "" {
		testbench.Must(b.t, os.MkdirAll(dir, 0o777))
		testbench.Must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), ask(b, chromedp.CaptureScreenshot()), 0o666))
	}
}

// find is a script's expression for the first element that a CSS selector finds.
func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func numberIn(t testing.TB, text string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(strings.Replace(text, "−", "-", 1), 64)
	testbench.Must(t, err)
	return v
}

// A box is a place on the screen.
type box struct{ left, right, middle float64 }

// BoxOf scrolls to the element that an expression gives.
func (b *tab) BoxOf(element string) (found box) {
	b.t.Helper()
	text := b.Eval(`(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return [r.left, r.right, r.top + r.height / 2].join(" ") })(` + element + ")")
	_, err := fmt.Sscan(text, &found.left, &found.right, &found.middle)
	testbench.Must(b.t, err)
	return found
}

// Axis finds a timeline's by its first grid line as drawn, and not by what the page's script goes by.
func (b *tab) Axis(figure string) box {
	b.t.Helper()
	line := b.BoxOf(fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.getBoundingClientRect().width)`, figure+" path.c10"))
	line.middle = b.BoxOf(find(figure + " .plot")).middle
	return line
}

// A stretch is the seconds that a timeline shows.
type stretch struct{ from, to float64 }

func (s stretch) pixel(axis box, at float64) float64 {
	return math.Round(axis.left + (axis.right-axis.left)*(at-s.from)/(s.to-s.from))
}

func (s stretch) time(axis box, x float64) float64 {
	return s.from + (s.to-s.from)*(x-axis.left)/(axis.right-axis.left)
}

func (b *tab) Readout(figure string) string {
	b.t.Helper()
	return b.Eval(`(e => e.getClientRects().length ? e.innerText : "")(` + find(figure+" output") + ")")
}

// PointAt moves the mouse to a time, and gives what is then read out.
func (b *tab) PointAt(figure string, shown stretch, at float64) string {
	b.t.Helper()
	axis := b.Axis(figure)
	b.Run(chromedp.MouseEvent("mouseMoved", shown.pixel(axis, at), axis.middle))
	return b.Readout(figure)
}

// Drag selects a stretch with the mouse, and returns it as near as whole pixels allow.
func (b *tab) Drag(figure string, shown, wanted stretch) stretch {
	b.t.Helper()
	axis := b.Axis(figure)
	from, to := shown.pixel(axis, wanted.from), shown.pixel(axis, wanted.to)
	b.Run(
		chromedp.MouseEvent("mousePressed", from, axis.middle, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", to, axis.middle, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", to, axis.middle, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
	return stretch{shown.time(axis, from), shown.time(axis, to)}
}

// Touch puts fingers down at the first places across the screen, moves them to each of the next, and lifts them.
func (b *tab) Touch(y float64, places ...[]float64) {
	b.t.Helper()
	kind := input.DispatchTouchEventType("touchStart")
	for _, xs := range append(places, nil) {
		fingers := []*input.TouchPoint{}
		for i, x := range xs {
			fingers = append(fingers, &input.TouchPoint{X: x, Y: y, ID: new(float64(i))})
		}
		if xs == nil {
			kind = "touchEnd"
		}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: fingers})
		testbench.Must(b.t, err)
		kind = "touchMove"
	}
	b.Eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))") // moves come with a frame
}

// Press clicks the middle of what a CSS selector finds. It needs no script in the page.
func (b *tab) Press(selector string) {
	b.t.Helper()
	at := b.BoxOf(find(selector))
	b.Run(chromedp.MouseClickXY((at.left+at.right)/2, at.middle))
}
