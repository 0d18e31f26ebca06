//go:build unix && browser

package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"iter"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

const powerChart = `[data-name="Power over time"]`

// loggedWatts is a card's reading at a tenth of a second. No two near each other are alike, so
// neither a mean nor a neighbour can pass for it.
func loggedWatts(card, tenth int) float64 {
	return float64(2000+500*card+tenth/6000%3*900+tenth*(379+card)%1009) / 10
}

// twoHours imports a log of two cards, the second of which is silent for a minute from 6000 s.
func twoHours(t *testing.T) string {
	var log strings.Builder
	log.WriteString("timestamp, index, name, basis, power.draw.instant [W]\n")
	for tenth := range 72_001 {
		stamp := time.Date(2024, 4, 5, 0, 0, 0, 0, time.UTC).Add(time.Duration(tenth) * time.Second / 10).Format("2006/01/02 15:04:05.000")
		for card := range 2 {
			if card == 0 || tenth <= 60_000 || tenth >= 60_600 {
				fmt.Fprintf(&log, "%s, %d, Simulated H100, simulated, %.2f W\n", stamp, card, loggedWatts(card, tenth))
			}
		}
	}
	return start(t, nil, "import", "--json", "--timezone", "UTC", "--power", fileOf(t, "two-hours.csv", log.String())).wait(0).result().Dir
}

// wantLogged holds a readout to the log, and returns its time.
func wantLogged(t *testing.T, readout string, near, within float64, cards ...int) float64 {
	t.Helper()
	parts := regexp.MustCompile(`^([\d.]+) s.*\n.*: ([\d.]+) W`).FindStringSubmatch(readout)
	if parts == nil {
		t.Fatalf("near %g s it reads %q", near, readout)
	}
	at := numberIn(t, parts[1])
	var watts float64
	for _, card := range cards {
		watts += loggedWatts(card, int(math.Round(10*at)))
	}
	if math.Abs(at-near) > within || parts[2] != fmt.Sprintf("%.1f", watts) {
		t.Errorf("near %g s it reads %q, where the log has %.1f W", near, readout, watts)
	}
	return at
}

// wantDrawn reads each dot of a zoomed chart off its axes, as a reader would, and holds it to the log.
func wantDrawn(t *testing.T, b *tab, figure string, least, most int, cards ...int) {
	t.Helper()
	dots := strings.Split(b.Eval(`(svg => {
		const texts = [...svg.querySelectorAll("text")], number = (e, name) => Number(e.getAttribute(name));
		const scale = ticks => at => ticks[0].value + (at - ticks[0].at) * (ticks.at(-1).value - ticks[0].value) / (ticks.at(-1).at - ticks[0].at);
		const time = scale(texts.filter(e => /^\d+:\d\d:/.test(e.textContent))
			.map(e => ({at: e.previousSibling.getBBox().x, value: e.textContent.split(":").reduce((sum, part) => 60 * sum + Number(part))})));
		const watts = scale(texts.filter(e => e.getAttribute("text-anchor") === "end").map(e => ({at: number(e, "y") - 4, value: Number(e.textContent)})));
		return [...svg.querySelectorAll("circle")].map(e => time(number(e, "cx")) + " " + watts(number(e, "cy")));
	})(`+find(figure+" .zoomed")+")"), ",")
	if len(dots) < least || len(dots) > most {
		t.Fatalf("%d readings are drawn; want %d to %d", len(dots), least, most)
	}
	for _, dot := range dots {
		at, watts, _ := strings.Cut(dot, " ")
		tenths := 10 * numberIn(t, at)
		missed := numberIn(t, watts)
		for _, card := range cards {
			missed -= loggedWatts(card, int(math.Round(tenths)))
		}
		if math.Abs(tenths-math.Round(tenths)) > 0.1 || math.Abs(missed) > 1 {
			t.Errorf("a dot at %s s and %s W is %.1f W off the log", at, watts, missed)
		}
	}
}

// wantStandingAlone opens a saved chart on a dark screen, where it needs its own ground.
func wantStandingAlone(t *testing.T, b *tab, name, svg, source string) {
	t.Helper()
	b.Open(fileOf(t, "chart.svg", svg))
	b.Eval(`document.documentElement.style.background = "black"`)
	b.Snapshot(name)
	picture, err := png.Decode(bytes.NewReader(ask(b, chromedp.CaptureScreenshot())))
	testbench.Must(t, err)
	red, green, blue, _ := picture.At(2, 2).RGBA()
	wantEqual(t, red&green&blue, 0xffff)
	wantText(t, b.Eval(`[...document.querySelectorAll("text")].filter(e => e.getBoundingClientRect().width).map(e => e.textContent)`), source)
}

func TestTwoHoursZoomToTwoSeconds(t *testing.T) {
	t.Parallel()
	const at, second = 4321.0, `[data-name="Power of GPU 1"]`
	b, dir := chromium(t), twoHours(t)
	start(t, nil, "report", dir).wait(0)
	whole := stretch{0, 7200}

	b.Resize(laptop)
	if strings.Contains(view(t, b, "hours-laptop", pageIn(dir)), "thinned") {
		t.Error("two hours are thinned")
	}
	wantLogged(t, b.PointAt(powerChart, whole, at), at, 10, 0, 1)
	b.Snapshot("hours-laptop-pointed-at")
	wantText(t, b.PointAt(powerChart, whole, 6030), "no reading")
	wantLogged(t, b.PointAt(`[data-name="Power of GPU 0"]`, whole, 6030), 6030, 20, 0)

	shown := b.Drag(powerChart, whole, stretch{at - 60, at + 60})
	b.Snapshot("hours-laptop-two-minutes")
	shown = b.Drag(powerChart, shown, stretch{at - 1.05, at + 1.05})
	wantDrawn(t, b, powerChart, 19, 23, 0, 1)
	wantDrawn(t, b, second, 19, 23, 1)
	wantLogged(t, b.PointAt(second, shown, at+0.3), at+0.3, 0.11, 1)
	pointed := wantLogged(t, b.PointAt(powerChart, shown, at), at, 0.11, 0, 1)
	b.Snapshot("hours-laptop-two-seconds")

	b.Run(chromedp.KeyEvent(kb.ArrowRight))
	wantLogged(t, b.Readout(powerChart), pointed+0.1, 1e-6, 0, 1)
	b.Run(chromedp.KeyEvent(strings.Repeat(kb.ArrowLeft, 21))) // past the edge
	wantLogged(t, b.Readout(powerChart), pointed-2, 1e-6, 0, 1)
	b.Run(chromedp.KeyEvent("-"))
	wantDrawn(t, b, powerChart, 76, 92, 0, 1)
	_, saved := b.Download(powerChart + " [data-save=svg]")
	wantText(t, saved, "(h:mm:ss)")
	b.Press(powerChart + " .plot")
	b.Run(chromedp.KeyEvent(kb.Escape))
	wantEqual(t, b.Eval(find(".zoomed")), "null")
	_, complaints := b.Heard()
	wantEqual(t, fmt.Sprint(complaints), "[]")
	wantStandingAlone(t, b, "hours-saved-zoomed", saved, filepath.Base(dir))

	b.Resize(phone)
	view(t, b, "hours-phone", pageIn(dir))
	axis := b.Axis(powerChart)
	x := whole.pixel(axis, at)
	b.Touch(axis.middle, []float64{x - 60}, []float64{x - 30}, []float64{x})
	touched := wantLogged(t, b.Readout(powerChart), at, 30, 0, 1)
	b.Snapshot("hours-phone-touched")
	for range 6 { // each shows a quarter, which leaves 1.76 s
		b.Press(powerChart + ` [aria-label="Zoom in"]`)
	}
	wantDrawn(t, b, powerChart, 17, 18, 0, 1)
	b.Touch(b.Axis(powerChart).middle, []float64{x})
	wantLogged(t, b.Readout(powerChart), touched, 0.11, 0, 1)
	b.Snapshot("hours-phone-two-seconds")
	b.Touch(b.Axis(powerChart).middle, []float64{100, 300}, []float64{125, 275}, []float64{150, 250})
	wantDrawn(t, b, powerChart, 35, 36, 0, 1)
	_, complaints = b.Heard()
	wantEqual(t, fmt.Sprint(complaints), "[]")
}

func TestADayIsThinnedToFitAndKeepsItsPeak(t *testing.T) {
	t.Parallel()
	const card = `[data-name="Power of GPU 5"]`
	day := serving{length: 24 * time.Hour, readEvery: time.Second, telemetryEvery: 30 * time.Second, requests: 90_000}
	b, dir := chromium(t), day.store(t)
	start(t, nil, "report", dir).wait(0)
	size := len(files(t, dir)[store.ReportFile])
	if size > 5e6 {
		t.Errorf("the page has %d bytes", size)
	}
	b.Resize(laptop)
	wantText(t, view(t, b, "thinned", pageIn(dir)), "the zoom is thinned", "lowest and highest reading of each 3.24 s", "the fewest and the most of each")

	var shown stretch // the window begins with the first request, a minute in
	shown.from = day.readEvery.Seconds() - 60
	shown.to = day.length.Seconds() - 60
	peakAt := day.peakAt().Seconds() - 60
	wantText(t, b.PointAt(card, shown, peakAt), " to 987.0 nearby")
	for _, reach := range []float64{3000, 200, 15} {
		shown = b.Drag(card, shown, stretch{peakAt - reach, peakAt + reach})
	}
	wantText(t, b.PointAt(card, shown, peakAt), fmt.Sprintf("%.0f.00", peakAt), "GPU 5: 987.0 W")
	wantText(t, b.Eval(find(card+" .zoomed")+".textContent"), "thinned to the extremes of each 3.2 s")
	b.Snapshot("thinned-zoomed-to-its-peak")
	wantText(t, b.PointAt(powerChart, shown, peakAt), "W (mean)", "in flight nearby")
	b.Snapshot("thinned-zoomed-sum")
}

// wantExported holds the readout of a run of one card to that run's tables.
func wantExported(t *testing.T, readout, dir string) {
	t.Helper()
	const rounding = 0.00051 // seconds
	parts := regexp.MustCompile(`^(\S+) s\n.*: ([\d.]+) W.*\nRequests: (\d+) in flight`).FindStringSubmatch(readout)
	if parts == nil {
		t.Fatalf("it reads %q", readout)
	}
	at := numberIn(t, parts[1])
	rows := func(table string) iter.Seq[string] {
		return strings.Lines(start(t, nil, "export", "--format", "jsonl", dir, table).wait(0).stdout.String())
	}
	watts := math.NaN()
	for row := range rows("power") {
		if gjson.Get(row, "time_s").Num <= at+rounding {
			watts = gjson.Get(row, "power_w").Num
		}
	}
	var surely, perhaps float64
	for row := range rows("requests") {
		inside := min(at-gjson.Get(row, "start_s").Num, gjson.Get(row, "end_s").Num-at)
		if inside > rounding {
			surely++
		}
		if inside > -rounding {
			perhaps++
		}
	}
	if at < rounding { // before the window, where requests that were not measured may be in flight
		perhaps = math.Inf(1)
	}
	inFlight := numberIn(t, parts[3])
	if !(math.Abs(numberIn(t, parts[2])-watts) < 0.051) || inFlight < surely || inFlight > perhaps {
		t.Errorf("it reads %q, where the tables have %g W and %g to %g requests", readout, watts, surely, perhaps)
	}
}

func TestARankingLeadsToItsRuns(t *testing.T) {
	t.Parallel()
	s, b := serve(t), chromium(t)
	dir := start(t, nil, strings.Fields("analyze --json -m sim --endpoint-type chat --streaming --baseline 0 --osl 60 --sweep-list 1,4,8 --request-count 8 -u "+s.url+s.metrics)...).wait(0).dir()
	study, err := aggregate.ReadStudy(dir)
	testbench.Must(t, err)
	// Only the one file is there, so no link can lead out of it.
	path := filepath.Join(t.TempDir(), "moved.html")
	figures := filepath.Join(t.TempDir(), "figures")
	start(t, nil, "report", "--html", path, "--svg", figures, dir).wait(0)

	follow := func(row int) (run string) {
		t.Helper()
		link := fmt.Sprintf(`[data-name=Experiments] tr:nth-child(%d) a`, row)
		name := b.Eval(find(link) + ".textContent")
		b.Press(link)
		for i, e := range study.Experiments {
			if e.Name != name {
				continue
			}
			res, err := store.Read(filepath.Join(dir, *study.Runs[i].Dir))
			testbench.Must(t, err)
			joules, _ := report.FormatEstimate(*res.Energy.JPerOutputToken.Estimate)
			onScreen := b.Eval(`document.elementFromPoint(innerWidth / 2, 100).closest("article").innerText`)
			wantText(t, onScreen, name+", run ", *study.Runs[i].Dir, joules+" J", "Power over time")
			return filepath.Join(dir, *study.Runs[i].Dir)
		}
		t.Fatalf("no experiment is named %q", name)
		return ""
	}
	for _, on := range []screen{laptop, phone} {
		b.Resize(on)
		view(t, b, "sweep-"+on.name, path)
		dots := `[...document.querySelectorAll("[data-name='Energy per output token'] circle")].map(e => e.getBoundingClientRect())`
		wantEqual(t, b.Eval(dots+".filter(r => r.width && r.left > 0 && r.right < innerWidth).length"), "3")
		for row := range 3 {
			follow(row + 1)
			b.Snapshot(fmt.Sprint("sweep-", on.name, "-run-of-row-", row+1))
			b.Press(":target nav a")
			wantEqual(t, b.Eval(`[...document.querySelectorAll("article")].filter(e => e.offsetHeight).length`), "1")
		}
	}

	b.Resize(laptop)
	first := follow(1)
	b.Press(":target " + powerChart + ` [aria-label="Zoom in"]`)
	wantExported(t, b.PointAt(":target "+powerChart, stretch{0, 1}, 0.5), first)
	b.Snapshot("sweep-laptop-run-zoomed")

	svg, err := os.ReadFile(filepath.Join(figures, filepath.Base(dir)+"-energy-against-latency.svg"))
	testbench.Must(t, err)
	wantText(t, string(svg), "concurrency=1</text>")
	wantStandingAlone(t, b, "sweep-chart-from-the-command-line", string(svg), filepath.Base(dir))

	_, err = chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	testbench.Must(t, err)
	b.Open(path)
	wantEqual(t, b.Eval("document.body.className"), "")
	follow(2)
	b.Snapshot("sweep-laptop-run-without-scripts")
}
