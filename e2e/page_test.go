//go:build unix

package e2e

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func pageIn(dir string) string { return filepath.Join(dir, store.ReportFile) }

// dayPeak is one reading's, in a day of others under 500 W.
const dayPeak = 987.0

// dayOfEightCards imports what nvidia-smi would log in 24 hours, a row for each card so often.
func dayOfEightCards(t testing.TB, every time.Duration) string {
	path := filepath.Join(t.TempDir(), "day.csv")
	file, err := os.Create(path)
	testbench.Must(t, err)
	defer file.Close()
	w, rounds, random := bufio.NewWriter(file), int(24*time.Hour/every), rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(w, "timestamp, index, name, basis, power.draw.instant [W], utilization.gpu [%], temperature.gpu, memory.used [MiB], clocks.sm [MHz]")
	for round := range rounds + 1 {
		at := time.Duration(round) * every
		stamp := time.Date(2024, 4, 5, 0, 0, 0, 0, time.UTC).Add(at).Format("2006/01/02 15:04:05.000")
		for card := range 8 {
			load := (0.55 - 0.35*math.Cos(at.Hours()/24*2*math.Pi) - 0.02*float64(card)) * (0.8 + 0.3*random.Float64())
			watts := 70 + 420*load
			if card == 5 && round == rounds/7 {
				watts = dayPeak
			}
			if card != 2 || at < 9*time.Hour || at > 10*time.Hour {
				fmt.Fprintf(w, "%s, %d, Simulated H100, simulated, %.2f W, %.0f %%, %.0f, %d MiB, %.0f MHz\n", stamp, card, watts, 100*load, 35+40*load, 60000+1500*card, 1980-200*load)
			}
		}
	}
	testbench.Must(t, w.Flush())
	return start(t, nil, "import", "--json", "--timezone", "UTC", "--power", path).wait(0).result().Dir
}

func TestWhereAPageGoes(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, s.metrics+endless)
	s.awaitRequests(t, 3+16)
	dir, elsewhere := r.dir(), filepath.Join(t.TempDir(), "live.html")
	wantText(t, start(t, nil, "report", dir).wait(0).stderr.String(), "add --html FILE")
	start(t, nil, "report", "--json", "--html", elsewhere, dir).wait(0).result()
	wantText(t, files(t, filepath.Dir(elsewhere))["live.html"], "The run was still going when")
	r.signal(syscall.SIGKILL)
	r.wait(-1)
	start(t, nil, "report", "--json", dir).wait(0)
	before := files(t, dir)
	shows(t, "", before[store.ReportFile])

	start(t, nil, "report", dir).wait(0)
	after := files(t, dir)
	wantText(t, after[store.ReportFile], "The run was interrupted, and the figures cover only a part of it.")
	wantText(t, after[store.ReportFile], "Power over time")
	delete(after, store.ReportFile)
	if !maps.Equal(before, after) {
		t.Error("more than the page was written")
	}

	wantText(t, start(t, nil, "report", "--html", filepath.Join(dir, "result.json"), dir).wait(2).stderr.String(), "ends in .html")
	wantText(t, start(t, nil, "report", "--html", filepath.Join(dir, "absent", "a.html"), dir).wait(1).stderr.String(), "a.html cannot be written")
	testbench.Must(t, os.Truncate(filepath.Join(dir, "telemetry.parquet"), 100))
	start(t, nil, "report", dir).wait(0)
	wantText(t, files(t, dir)[store.ReportFile], "telemetry.parquet cannot be read")

	// Root may write to a read-only folder, but nobody can put a file in place of a folder.
	testbench.Must(t, os.Remove(pageIn(dir)))
	testbench.Must(t, os.Mkdir(pageIn(dir), 0o700))
	refused := start(t, nil, "report", dir).wait(0)
	wantText(t, refused.stderr.String(), "choose another place with wattmark report --html FILE")
	wantText(t, refused.stdout.String(), "J per output token")
	shows(t, fmt.Sprint(len(before)), len(files(t, dir)))
}

func TestAConfigFileAsksForPlots(t *testing.T) {
	t.Parallel()
	file := fileOf(t, "config.yaml", "model_names: m\nendpoint: {type: chat}\noutput: {generate_plots: true}")
	dir := start(t, nil, "config", "-f", file, "--sensor", "none", "--osl", "2", "-u", serve(t).url).wait(0).dir()
	wantText(t, files(t, dir)[store.ReportFile], "Requests over time")
}

func TestChartsAndMethodsForAPaper(t *testing.T) {
	t.Parallel()
	s := serve(t)
	dir := profile(t, nil, s.url, s.metrics+"--baseline 0 --concurrency 2 --request-count 4 --isl 50 --osl 8").wait(0).dir()
	figures := filepath.Join(t.TempDir(), "paper", "figures")
	methods := start(t, nil, "report", "--methods", "--svg", figures, dir, dir).wait(0).stdout.String()
	wantText(t, methods, "The model was sim", "The prompts were synthetic text.", "and 8 output tokens.", "4 requests, with at most 2 in flight")
	if !strings.HasPrefix(methods, "The figures were made with wattmark") || files(t, dir)[store.ReportFile] != "" {
		t.Errorf("it wrote a page, or printed more than the methods: %s", methods)
	}
	charts := files(t, figures)
	name := filepath.Base(dir)
	wantText(t, charts[name+"-power-over-time.svg"], `width="672"`, `fill="#fff"`, name+"</text>", "simulated")
	wantText(t, charts[name+"-power-over-time_2.svg"], "Power over time")
	for _, svg := range charts {
		testbench.Must(t, xml.Unmarshal([]byte(svg), new(struct{})))
	}

	wantText(t, start(t, nil, "report", "--svg", "power.svg", dir).wait(2).stderr.String(), "give a folder")
	wantText(t, start(t, nil, "report", "--svg", filepath.Join(dir, "result.json"), dir).wait(1).stderr.String(), "give --svg another folder")
}
