//go:build unix && browser

package e2e

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// markup is text that would be a formula, an element, a link and a cell's end, if it were let.
const markup = `=1+1</title></text></script><img src=x onerror=alert(1)>"'|[a](b)&amp;`

// view opens a page, holds it to what every page must keep to, and returns its text.
func view(t *testing.T, b *tab, name, path string) string {
	t.Helper()
	b.Open(path)
	b.Screenshots(name)
	if requests, errors := b.Heard(); len(requests) != 1 || len(errors) > 0 {
		t.Errorf("%s asked for %q, and complained of %q", name, requests, errors)
	}
	for fault, elements := range map[string]string{
		"elements that are not ours": `[...document.querySelectorAll("img, [onerror], script ~ script")]`,
		"charts with no basis":       `[...document.querySelectorAll("svg")].filter(s => !/measured|modelled|simulated|timed by|from the log/.test(s.ariaLabel))`,
		"axes with no unit":          `[...document.querySelectorAll("svg text[transform]")].filter(s => !/\(.+\)$|^Requests/.test(s.textContent))`,
		"text outside its chart": `[...document.querySelectorAll("svg text")].filter(s => { const a = s.getBoundingClientRect(), b = s.closest("svg").getBoundingClientRect();
			return a.width > 0 && (a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom) })`,
		"charts that do not fit, or are too small to read": `[...document.querySelectorAll("svg")].filter(s => { const r = s.getBoundingClientRect();
			return r.width > 0 && (r.left < 0 || r.right > document.documentElement.clientWidth || r.width < 0.9 * s.viewBox.baseVal.width) })`,
		"links that lead nowhere": `[...document.links].filter(a => !document.getElementById(a.hash.slice(1)))`,
		"a page too wide":         `[document.documentElement].filter(e => e.scrollWidth > e.clientWidth)`,
	} {
		if found := b.Eval(elements + `.map(e => e.outerHTML.slice(0, 200))`); found != "" {
			t.Errorf("%s has %s: %s", name, fault, found)
		}
	}
	text := b.Eval("document.body.innerText")
	for _, slip := range []string{"NaN", "Inf ", "%!", "<nil>"} {
		if strings.Contains(text, slip) {
			t.Errorf("%s says %s:\n%s", name, slip, text)
		}
	}
	return text
}

func savedTable(t *testing.T, b *tab, name string) [][]string {
	t.Helper()
	_, saved := b.Download(`.table[data-name="` + name + `"] [data-save=csv]`)
	rows, err := csv.NewReader(strings.NewReader(saved)).ReadAll()
	testbench.Must(t, err)
	return rows
}

// savedPairs unfolds the table of pairs, and gives each row by its headings.
func savedPairs(t *testing.T, b *tab) (pairs []map[string]string) {
	t.Helper()
	const name = "Change in each pair"
	b.Eval(find(`[data-name="`+name+`"] details`) + ".open = true")
	rows := savedTable(t, b, name)
	for _, row := range rows[1:] {
		pair := map[string]string{}
		for i, heading := range rows[0] {
			pair[heading] = row[i]
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func TestThePageOfARun(t *testing.T) {
	t.Parallel()
	b, s := chromium(t), serve(t, "broken-stream=17")
	r := profile(t, nil, s.url, s.metrics+"--generate-plots --streaming --baseline 3s --warmup-request-count 2 --concurrency 6 --request-count 40 --price 0.3 "+
		"--osl 40 --output-tokens-stddev 15 --isl 600 --synthetic-input-tokens-stddev 200").wait(0)
	res := r.result()
	wantText(t, r.stderr.String(), "Report: "+pageIn(res.Dir))
	text := view(t, b, "run", pageIn(res.Dir))
	wantText(t, text,
		"they describe no real hardware", "Power over time", "idle baseline", "measured window", "failed or cut off", "Time to the first token", "Output length (tokens)",
		warning(res, "requests_failed"), "The run counted 40 requests, with at most 6 in flight; "+strconv.Itoa(res.Requests.OK)+" succeeded.", "A warm-up of 2 requests",
		"from the first measured request to the end of the last", "is a simulator's", "Idle power and failed requests included",
	)

	e := res.Energy.JPerOutputToken.Estimate
	shows(t, fmt.Sprint([]any{"per output token", e.Value, e.Low, e.High, "J", "GPU, simulated"}), savedTable(t, b, "Energy")[1][:6])
	name, svg := b.Download(`figure [data-save=svg]`)
	var picture struct {
		XMLName xml.Name
		Text    []string `xml:"text"`
	}
	testbench.Must(t, xml.Unmarshal([]byte(svg), &picture))
	wantStandingAlone(t, b, "run-saved", svg, filepath.Base(res.Dir))
	shows(t, filepath.Base(res.Dir)+"-power-over-time.svg http://www.w3.org/2000/svg true true", name, picture.XMLName.Space, slices.Contains(picture.Text, "Power (W)"), strings.Contains(picture.Text[1], "simulated"))

	b.Resize(phone)
	view(t, b, "run-phone", pageIn(res.Dir))
	b.Resize(laptop)
	for how, want := range map[look]string{
		lightScreen: "rgb(255, 255, 255),rgb(28, 33, 40),flex", darkScreen: "rgb(20, 23, 28),rgb(230, 233, 237),flex", paper: "rgb(255, 255, 255),rgb(28, 33, 40),none",
	} {
		b.See(how)
		shows(t, want, b.Eval(`[["body", "backgroundColor"], ["svg text", "color"], [".tools", "display"]].map(([s, p]) => getComputedStyle(document.querySelector(s))[p])`))
	}
}

// hundredExperiments lays out a study that was killed just before it could sum up its 300
// runs, whose results are made up. One experiment failed, and one met another card.
func hundredExperiments(t *testing.T) string {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	s := aggregate.Study{Format: aggregate.StudyFormat, Dir: dir, Status: aggregate.Pending, Design: &aggregate.Design{Name: "Batch, length and precision", Cycles: 3, Order: "interleave"}}
	for i := range 100 {
		batch, length, dtype := 1<<(i%5*2), 64<<(i/5%5), []string{"bfloat16", "float32", "fp8", "int4"}[i/25]
		varies := map[string]any{"vllm.engine_params.max_num_seqs": batch, "task.max_output_tokens": length, "vllm.engine_params.dtype": dtype}
		e := aggregate.Experiment{ID: fmt.Sprint("vllm-", i), Name: fmt.Sprintf("vllm dtype=%s max_num_seqs=%d max_output_tokens=%d", dtype, batch, length), Engine: "vllm", Varies: varies}
		s.Experiments = append(s.Experiments, e)
		for cycle := 1; cycle <= 3; cycle++ {
			stepMS := (6.7 + 0.077*float64(batch)) * []float64{1, 2, 0.8, 0.9}[i/25] * (1 + float64(length)/4000) * (1 + 0.02*random.NormFloat64())
			watts, rate := (690-235*math.Exp(-float64(batch)/57))*[]float64{1, 1, 0.95, 0.7}[i/25], 1000*float64(batch)/stepMS
			about := func(v float64) figures.Figure {
				return figures.Known(energy.Estimate{Value: v, Low: 0.997 * v, High: 1.003 * v})
			}
			d := figures.Device{ID: "GPU-0", Name: "Simulated H100", Kind: sensor.GPU, Sensor: "dcgm", Basis: sensor.Simulated, Method: energy.Counter, TotalJ: about(60 * watts)}
			res := result.Result{Format: result.Format, MethodVersion: 3, Status: journal.Complete, Window: result.Window{Seconds: new(60.0)}}
			switch i {
			case 49:
				res.Status, res.Error = journal.Failed, markup
			case 29:
				d.Name, d.Basis, d.SensorAccuracy.Note, watts = "Guessed card", sensor.Modelled, "a made-up rule", 1
			}
			res.Energy = figures.Energy{Scope: []sensor.Kind{sensor.GPU}, Basis: &d.Basis, Devices: []figures.Device{d}, TotalJ: d.TotalJ, MeanW: about(watts), JPerOutputToken: about(watts / rate)}
			res.Setup.Engine, res.Setup.Model, res.Requests.OutputTokensPerSecond, res.LatencyMS.Request = "vllm", "tiny", &rate, &stats.Summary{P50: stepMS * float64(length)}
			s.Runs = append(s.Runs, aggregate.StudyRun{Experiment: e.ID, Cycle: cycle, Status: aggregate.Pending})
			folder := filepath.Join(dir, "runs", fmt.Sprintf("%04d-%s-%d", len(s.Runs), e.ID, cycle), "try-1")
			data, err := json.Marshal(res)
			testbench.Must(t, err)
			testbench.Must(t, os.MkdirAll(folder, 0o700))
			testbench.Must(t, os.WriteFile(filepath.Join(folder, "result.json"), data, 0o600))
		}
	}
	testbench.Must(t, s.Write())
	return dir
}

func TestThePageOfAHundredExperiments(t *testing.T) {
	t.Parallel()
	b, dir := chromium(t), hundredExperiments(t)
	start(t, nil, "report", "--price", "0.3", dir).wait(0)
	text := view(t, b, "study", pageIn(dir))
	wantText(t, text,
		"Ranking: Simulated H100 (simulated)", "Ranking: Guessed card (modelled)", "Pareto front", "At a price of 0.3 a kWh", "vllm.engine_params.dtype\tbfloat16\tfp8", markup,
		"100 experiments, differing in task.max_output_tokens, vllm.engine_params.dtype and vllm.engine_params.max_num_seqs, with 3 cycles planned, in interleave order",
		"297 of 300 runs complete, 3 failed", "was modelled, not measured", "averaged and ranked apart",
	)
	column := func(name string) (values []float64) {
		rows := savedTable(t, b, "Experiments")
		for _, row := range rows[1:] {
			v, err := strconv.ParseFloat(row[slices.Index(rows[0], name)], 64)
			testbench.Must(t, err)
			values = append(values, v)
		}
		return values
	}
	ranked := column("Energy per output token (J)")
	shows(t, "98 true", len(ranked), slices.IsSorted(ranked))
	byLatency := chromedp.Click(chromedp.CSS(`.table[data-name=Experiments] th:nth-child(6) button`))
	b.Run(byLatency)
	up := column("Median latency (ms)")
	b.Run(byLatency)
	down := column("Median latency (ms)")
	slices.Reverse(down)
	shows(t, "true true", slices.IsSorted(up), slices.Equal(up, down))

	// The made-up runs take 0.8 of the time in fp8, at 0.95 of the power.
	var pairs, covered int
	for _, row := range savedPairs(t, b) {
		if row["To"] == "fp8" && row["From"] == "bfloat16" {
			wantEqual(t, strings.Replace(row["From experiment"], "bfloat16", "fp8", 1), row["To experiment"])
			pairs++
			if numberIn(t, row["Energy per output token (%) low"]) < -24 && -24 < numberIn(t, row["Energy per output token (%) high"]) {
				covered++
			}
		}
	}
	if pairs != 25 || covered < 22 {
		t.Errorf("the intervals of %d of %d pairs hold the true change", covered, pairs)
	}
	b.Resize(phone)
	view(t, b, "study-phone", pageIn(dir))
}

func TestThePageOfADayKeepsItsPeak(t *testing.T) {
	t.Parallel()
	b, dir := chromium(t), dayOfEightCards(t, 15*time.Second)
	start(t, nil, "report", dir).wait(0)
	text := view(t, b, "day", pageIn(dir))
	wantText(t, text, "Sum of 8 GPU devices, simulated", "peak 987 W", "Time from the window's start (h)", "Temperature (°C)", "They come from the recorded log day.csv")
	// The band itself must reach the peak's mark, and the hour with no rows must break the line.
	shows(t, "true", b.Eval(`(f => Math.abs(f.querySelector("[fill-opacity='.22']").getBBox().y - f.querySelector("circle").cy.baseVal.value) < 0.2)(document.querySelector("[data-name='Power of GPU 5']"))`))
	shows(t, "1,2", b.Eval(`[1, 2].map(n => document.querySelector("[data-name='Power of GPU " + n + "'] [stroke-width='1.4']").getAttribute("d").match(/M/g).length)`))
}

func TestOnePageOfEveryKindOfResult(t *testing.T) {
	t.Parallel()
	s, b := serve(t), chromium(t)
	runs := []*run{
		profile(t, nil, s.url, s.metrics+"--baseline 0 --osl 8 -m sim", "-m", markup),
		profile(t, nil, s.url, "--sensor none --osl 2"),
		profile(t, nil, noExporter, "--sensor none"),
		start(t, nil, "measure", "--json", "--sensor", "cpu-model", "--baseline", "0", "--name", markup, "--", "/bin/sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"),
		start(t, nil, strings.Fields("measure --json --baseline 0 --repeat 2 --name job"+serve(t).metrics+"-- /bin/sleep 1")...),
		start(t, nil, strings.Fields("analyze --json -m sim --endpoint-type chat --baseline 0 --osl 20 --sweep-list 1,8 --request-count 8 --generate-plots -u "+s.url+s.metrics)...),
	}
	all := filepath.Join(t.TempDir(), "all.html")
	args := []string{"report", "--html", all}
	for i, r := range runs {
		args = append(args, r.wait(map[int]int{2: 1}[i]).dir())
	}
	wantText(t, view(t, b, "sweep", pageIn(runs[5].dir())), "concurrency\t1\t8")
	start(t, nil, args...).wait(0)
	text := view(t, b, "several", all)
	wantText(t, text,
		"6 results", "The energy is not known: no sensor was read", "The run failed: ", "What was measured is the command "+markup, "the command's whole life",
		"was modelled, not measured", "worked out from each step of its energy counter", "Energy of each run", "2 of 2 runs complete",
	)
	shows(t, "GPU, simulated;CPU, modelled;GPU, simulated", b.Eval(`[...document.querySelectorAll("article:first-of-type summary .basis")].map(e => e.textContent).join(";")`))
	if _, written := files(t, runs[0].dir())[store.ReportFile]; written {
		t.Error("--html left a page in a folder too")
	}

	const list = `.table[data-name="Total energy"] `
	wantText(t, savedTable(t, b, "Total energy")[1][0], "'"+markup)
	_, saved := b.Download(list + "[data-save=md]")
	wantText(t, saved, `| =1+1\</title\>\</text\>\</script\>\<img src=x onerror=alert(1)\>"'\|\[a\](b)\&amp; on `)
}

func TestTheLivePageInABrowser(t *testing.T) {
	t.Parallel()
	const tenant, model = `<img src=x onerror="document.title='ran'">`, `</td><script>document.title='ran'</script>`
	browser, s := chromium(t), serve(t)
	upstream := httptest.NewServer(s.Handler())
	defer upstream.Close()
	p := startProxy(t, []string{"WATTMARK_PROXY_TOKEN=hush"}, upstream.URL, s.metrics+"--baseline 1.5s")
	p.send("POST", chatPath, chatOf(model, 100, 200), "X-Tenant", tenant)
	browser.Open(strings.Replace(p.url, "//", "//any:hush@", 1) + "/wattmark/")
	p.chat("search", 100, 50) // which the open page must come to show
	text := func(id string) string { return browser.Eval("document.getElementById('" + id + "').innerText") }
	eventually(t, "both tenants' energy", func() bool { return strings.Count(text("top"), " %") == 2 && text("per-token") != "unknown" })
	browser.Screenshots("proxy")
	top := text("top")
	if !strings.HasPrefix(top, tenant+"\t"+model+"\t1\t0\t200\t") {
		t.Errorf("the page shows %s", browser.Eval("document.body.innerText"))
	}
	wantEqual(t, browser.Eval("document.title"), "wattmark proxy")
	if !regexp.MustCompile(`^\d[\d.]* W$`).MatchString(text("watts")) {
		t.Errorf("the page shows %s", browser.Eval("document.body.innerText"))
	}
	wantEqual(t, text("basis"), "simulated")
	wantEqual(t, browser.Eval("document.querySelector('#chart path').getTotalLength() > 5"), "true")
	requests, complaints := browser.Heard()
	if len(complaints) > 0 || slices.ContainsFunc(requests, func(to string) bool { return !strings.Contains(to, strings.TrimPrefix(p.url, "http://")+"/wattmark/") }) {
		t.Errorf("it asked for %v, and complained of %v", requests, complaints)
	}
	wantText(t, text("rest"), "Idle\tno request in flight")

	upstream.Close()
	eventually(t, "word that the upstream is down", func() bool { return strings.Contains(text("trouble"), "The upstream is down") })
	p.chat("search", 100, 50)
	eventually(t, "the tenant's failure", func() bool { return strings.Contains(text("tenants"), "search\t2\t1\t50\t") })
	browser.Run(chromedp.EmulateViewport(360, 740))
	eventually(t, "a chart that fits a phone", func() bool {
		return strings.Contains(browser.Eval("document.getElementById('chart').textContent"), "−5 min")
	})
	browser.Screenshots("proxy-phone")
	wantEqual(t, browser.Eval("document.documentElement.scrollWidth <= 360"), "true")
	p.stop()
	eventually(t, "word that the figures are old", func() bool { return strings.Contains(text("trouble"), "does not answer") })
}
