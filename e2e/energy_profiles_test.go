//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A profileFile is one that commands share, in a folder of its own.
type profileFile struct {
	t    *testing.T
	path string
	env  []string
}

func newProfileFile(t *testing.T, env ...string) profileFile {
	return profileFile{t, filepath.Join(t.TempDir(), "p.toml"), env}
}

// start takes a command and its flags split at spaces, and then further arguments.
func (f profileFile) start(line string, more ...string) *run {
	return start(f.t, f.env, append(strings.Fields(line+" --profiles "+f.path), more...)...)
}

func (f profileFile) beside(name, text string) string {
	path := filepath.Join(filepath.Dir(f.path), name)
	testbench.Must(f.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (f profileFile) rows(name string) []estimate.Row {
	book, err := estimate.Load(f.path)
	testbench.Must(f.t, err)
	p, err := book.Profile(name)
	testbench.Must(f.t, err)
	return p.Rows()
}

func printed[Document any](r *run) (document Document) {
	r.t.Helper()
	testbench.Must(r.t, json.Unmarshal(r.wait(0).stdout.Bytes(), &document))
	return document
}

func (r *run) refuses(status int, text string) {
	r.t.Helper()
	r.wait(status)
	if !strings.Contains(r.stderr.String(), text) {
		r.t.Errorf("%v: want %q; got %s", r.cmd.Args[1:], text, &r.stderr)
	}
}

// ollamaOnACard is the real Ollama, behind a proxy that loads a simulated card while it
// generates. A model of this machine's CPU would count the other tests too.
func ollamaOnACard(t *testing.T) (address, exporter string) {
	engine, err := url.Parse(testbench.Ollama(t))
	testbench.Must(t, err)
	s, proxy := serve(t), httputil.NewSingleHostReverseProxy(engine)
	proxy.ModifyResponse = func(resp *http.Response) error { // it also says that the model is on that card
		if resp.Request.URL.Path != "/api/ps" {
			return nil
		}
		page, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		resp.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(page), `"size_vram":0`, `"size_vram":1e12`)))
		resp.Header.Del("Content-Length")
		return err
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			s.Card.Draw(400)
			defer s.Card.Draw(75)
			time.Sleep(50 * time.Millisecond) // the tiny model alone can be too quick for the sensor
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.Listener.Addr().String(), "WATTMARK_DCGM_URL=" + s.url
}

func TestTheThreeStepsOnRealOllama(t *testing.T) {
	t.Parallel()
	address, exporter := ollamaOnACard(t)
	f := newProfileFile(t, exporter, "WATTMARK_API_KEY=hunter2hunter2")
	idle := printed[record.IdleOutcome](f.start("idle --json --interval 1s --batches 1 --repetitions 1"))
	if e := idle.IdleW.Estimate; math.Abs(e.Value/75-1) > 0.15 {
		t.Errorf("idle power is %+v", e)
	}
	// Ollama breaks off a reply that repeats one token 30 times, as the random model's may.
	o := printed[record.Outcome](f.start("record chat --json -m tiny --batches 8 --repetitions 1 --max-input-tokens 200 --max-output-tokens 28 --max-concurrency 0 -u " + address))
	p := o.Profile
	wantAtLeast(t, o.Added, estimate.MinRows)
	wantEqual(t, *o.IdleW.Estimate, *idle.IdleW.Estimate)
	wantEqual(t, p.Setup.Model, "tiny")
	wantEqual(t, p.Setup.Concurrency, 1)
	wantAtLeast(t, p.Largest.Input, 2*p.Smallest.Input)
	wantAtLeast(t, p.Largest.Output, 2*p.Smallest.Output)
	a := printed[estimate.Answer](f.start("estimate chat --json --input-tokens 100 --output-tokens 16"))
	e := a.EnergyJ.Estimate
	wantKnown(t, e)
	wantAtLeast(t, e.Value, 5)
	wantBelow(t, e.Low, e.Value)
	wantAbove(t, e.High, e.Value)
	wantEqual(t, a.Basis, "modelled")
	wantEqual(t, a.Setup.Basis, "simulated")
	if text := files(t, filepath.Dir(f.path))["p.toml"]; strings.Contains(text, "hunter2") || strings.Contains(text, address) {
		t.Errorf("the file holds the key or the address:\n%s", text)
	}
}

// The program is the library's own example, as its documentation offers it.
func TestTheThreeStepsFromAModuleOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	address, exporter := ollamaOnACard(t)
	dir, set := t.TempDir(), token.NewFileSet()
	source, err := parser.ParseFile(set, filepath.Join(testbench.Root(), "example_ollama_test.go"), nil, parser.ParseComments)
	testbench.Must(t, err)
	var text strings.Builder
	testbench.Must(t, format.Node(&text, set, doc.Examples(source)[0].Play))
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(text.String()), 0o600))
	for _, name := range []string{"go.mod", "go.sum"} { // so that nothing need be fetched
		data, err := os.ReadFile(filepath.Join(testbench.Root(), name))
		testbench.Must(t, err)
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	execute := func(env []string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, env
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
		}
		return string(out)
	}
	const module = "github.com/wattmark/wattmark"
	offline := append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	execute(offline, "go", "mod", "edit", "-module=example.com/app", "-require="+module+"@v0.0.0", "-replace="+module+"="+testbench.Root())
	execute(offline, "go", "build", "-o", "app", ".")
	out := execute(append(apart(dir), exporter, "OLLAMA_HOST="+address, "MODEL=tiny"), "./app")

	var watts, joules, low, high float64
	var rows, skipped int
	_, err = fmt.Sscanf(out, "idle: %f W (simulated)\nrecorded: %d rows, and skipped %d runs\nestimate: %f J (%f to %f), modelled from simulated rows", &watts, &rows, &skipped, &joules, &low, &high)
	testbench.Must(t, err)
	wantNear(t, watts/75, 1, 0.15)
	wantAtLeast(t, rows, estimate.MinRows)
	wantAtLeast(t, joules, 5)
	wantBelow(t, low, joules)
	wantAbove(t, high, joules)
	t.Log(out)
	f := profileFile{t, filepath.Join(dir, estimate.DefaultFile), []string{exporter}}
	if a := printed[estimate.Answer](f.start("estimate generate --json --input-tokens 60 --output-tokens 20")); math.Abs(a.EnergyJ.Estimate.Value-joules) > 0.051 {
		t.Errorf("the command gives %+v, and the library %g", a.EnergyJ.Estimate, joules)
	}
}

func TestRecordingACommand(t *testing.T) {
	t.Parallel()
	s := serve(t)
	f := newProfileFile(t, "WATTMARK_DCGM_URL="+s.url, "PATH="+os.Getenv("PATH"))
	const quick = "record job --baseline 1s --batches 1 "
	failing := f.start(quick, "--", "sh", "-c", "echo 5; exit 3")
	wordy := f.start(quick, "--", "sh", "-c", "echo done")
	o := printed[record.Outcome](f.start(quick+"--json --repetitions 2", "--", "sh", "-c", "sleep 0.2; echo working; test -e once && echo 2.5 || echo 0; touch once"))
	failing.refuses(1, "exited with status 3, so nothing was recorded")
	wordy.refuses(1, `printed is "done"`)
	rows := f.rows("job")
	wantEqual(t, o.Added, 1)
	wantEqual(t, o.Skipped, 1)
	wantEqual(t, len(rows), 1)
	wantEqual(t, rows[0].Magnitude, 2.5)
	wantNull(t, printed[estimate.Answer](f.start("estimate job 2.5 --json")).EnergyJ, "too few rows")
}

func TestAProfileOfNVIDIAsCardsIsRefusedOnAMDs(t *testing.T) {
	_, nvidia := standIns(t, testbench.NVML{Cards: 2}, nil)
	card := quickCard()
	amd := sysfs(t, func() map[string]string {
		const dir = "class/drm/card0/device/"
		return map[string]string{
			dir + "uevent": "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0", dir + "hwmon/hwmon0/power1_input": fmt.Sprintf("%.0f", 1e6*card.Read(time.Now()).InstantW),
		}
	})
	path := "PATH=" + os.Getenv("PATH")
	f := newProfileFile(t, append([]string{path, "CUDA_VISIBLE_DEVICES=1"}, nvidia...)...)
	onAMD, onBoth := profileFile{t, f.path, append(amd, path)}, profileFile{t, f.path, nvidia}
	const flags = " --json --baseline 1s --batches 1 --repetitions 1"
	for sensor, r := range map[string]*run{
		"nvml": f.start("record green"+flags, "--", "sh", "-c", "sleep 0.3; echo 1"),
		"amd":  onAMD.start("record red"+flags, "--", "sh", "-c", "sleep 0.3; echo 1"),
	} {
		if setup := printed[record.Outcome](r).Profile.Setup; len(setup.Devices) != 1 || setup.Devices[0].Sensor != sensor || setup.Basis != "measured" {
			t.Errorf("%s: got %+v", sensor, setup)
		}
	}
	f.start("estimate green 1").wait(0)
	onAMD.start("estimate red 1").wait(0)
	onAMD.start("estimate green 1").refuses(2, "hardware: ")
	onBoth.start("estimate green 1").refuses(2, "not 2 × ")
}

func TestAResultBecomesAProfileThatKnowsItsSetup(t *testing.T) {
	t.Parallel()
	s, f := serve(t), newProfileFile(t)
	res := profile(t, nil, s.url, s.metrics+"--streaming --baseline 1s --concurrency 6 --request-count 36 --isl 300 --synthetic-input-tokens-stddev 100 --osl 30 --output-tokens-stddev 10").wait(0).result()
	o := printed[record.Outcome](f.start("record served --json --from " + res.Dir))
	setup := o.Profile.Setup
	wantEqual(t, o.Added, 36)
	wantAtLeast(t, setup.Concurrency, 5)
	wantAtMost(t, setup.Concurrency, 6)
	wantEqual(t, setup.Method, estimate.Attributed)
	wantEqual(t, setup.Model, "sim")
	// Its own requests, as a trace, cost what the run did.
	trace := f.beside("trace.csv", start(t, nil, "export", res.Dir, "requests").wait(0).stdout.String())
	a := printed[estimate.Answer](f.start("estimate served --json --trace " + trace + s.metrics))
	e, want := a.EnergyJ.Estimate, res.Energy.AboveIdleJ.Estimate.Value
	wantEqual(t, a.Tasks, 36)
	wantEqual(t, a.Extrapolated, false)
	wantNear(t, e.Value/want, 1, 0.03)
	f.start("estimate served 300 --concurrency 1").refuses(2, "concurrency: ")
	if _, err := os.Stat("/proc/stat"); err == nil {
		f.start("estimate served 300 --sensor cpu-model").refuses(2, "hardware: Simulated H100, not ")
	}
	for flags, code := range map[string]string{"--concurrency 1 --any-setup": "other_setup", "": "setup_unchecked"} {
		if a := printed[estimate.Answer](f.start("estimate served 300 --json " + flags)); a.EnergyJ.Estimate == nil || !strings.Contains(fmt.Sprint(a.Warnings), code) {
			t.Errorf("%q: got %+v", flags, a)
		}
	}
	f.start("record served --from "+f.beside("t.csv", "input_tokens,output_tokens,energy_j\n1,2,3\n4,5,6\n")).refuses(2, "basis: simulated, not unstated")
}

func TestAnImportedLogTakesAModelsNameAndOwnsUpToEqualShares(t *testing.T) {
	t.Parallel()
	f := newProfileFile(t)
	power, requests := "time_s,power_w\n", "start_s,end_s,input_tokens,output_tokens\n"
	for i := range 150 {
		watts := 70 + i%2
		if i >= 50 && i < 120 {
			watts += 200
		}
		power += fmt.Sprintf("%.1f,%d\n", float64(i)/10, watts)
	}
	for i := range 6 {
		requests += fmt.Sprintf("5,12,%d,%d\n", 100+50*i, 10+5*i)
	}
	res := start(t, nil, "import", "--json", "--baseline", "3s", "-o", t.TempDir(), "--power", f.beside("p.csv", power), "--requests", f.beside("r.csv", requests)).wait(0).result()
	o := printed[record.Outcome](f.start("record served --json -m llama --from " + res.Dir))
	wantEqual(t, o.Added, 6)
	wantEqual(t, o.Profile.Setup.Model, "llama")
	wantText(t, fmt.Sprint(o.Warnings), "equal_share")
}

func linearTable(first, rows int) string {
	var text strings.Builder
	text.WriteString("magnitude,energy_j\n")
	for m := first; m < first+rows; m++ {
		fmt.Fprintf(&text, "%d,%d\n", m, 5+2*m)
	}
	return text.String()
}

func TestTwentyRecordsAtOnceLoseNoRow(t *testing.T) {
	t.Parallel()
	f, other := newProfileFile(t), newProfileFile(t)
	var runs []*run
	for i := range 20 {
		runs = append(runs, f.start("record p --from "+f.beside(fmt.Sprint(i, ".csv"), linearTable(1+5*i, 5))))
	}
	for _, r := range runs {
		r.wait(0)
	}
	seen := map[float64]bool{}
	for _, row := range f.rows("p") {
		seen[row.Magnitude] = true
	}
	other.start("profiles merge", f.path, f.path).wait(0)
	a := printed[estimate.Answer](other.start("estimate p 50.5 --json"))
	wantEqual(t, len(seen), 100)
	wantEqual(t, a.Rows, 100)
	wantEqual(t, a.Fit.Form, "linear")
	wantNear(t, a.EnergyJ.Estimate.Value, 106, 1e-6)
	if shown := other.start("profiles show p").wait(0).stdout.String(); !strings.Contains(shown, "linear, J = 5 + 2*magnitude") {
		t.Errorf("got %s", shown)
	}
	other.start("profiles remove p q").refuses(2, `no profile "q"`)
	if listed := other.start("profiles remove p").wait(0).stdout.String(); !strings.Contains(strings.Join(strings.Fields(listed), " "), "0 profiles") {
		t.Errorf("got %s", listed)
	}
}

func TestAKillMidWriteLeavesTheOldProfilesWhole(t *testing.T) {
	t.Parallel()
	f := newProfileFile(t)
	f.start("record p --from " + f.beside("old.csv", linearTable(1, 10))).wait(0)
	before := files(t, filepath.Dir(f.path))["p.toml"]

	// A pipe where the new content goes holds the writer in the middle of it.
	partial, table := f.path+".partial", f.beside("new.csv", linearTable(11, 5000))
	testbench.Must(t, syscall.Mkfifo(partial, 0o600))
	pipe, err := os.OpenFile(partial, os.O_RDWR, 0)
	testbench.Must(t, err)
	defer pipe.Close()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // not every system has one for a pipe
	r, written := f.start("record p --from "+table), make([]byte, 1000)
	_, err = io.ReadFull(pipe, written)
	testbench.Must(t, err)
	testbench.Must(t, r.cmd.Process.Kill())
	r.wait(-1)
	testbench.Must(t, os.Remove(partial))
	f.beside(filepath.Base(partial), string(written))

	if after := files(t, filepath.Dir(f.path))["p.toml"]; after != before {
		t.Errorf("the file is now:\n%s", after)
	}
	f.start("record p --from " + table).wait(0)
	if len(f.rows("p")) != 5010 {
		t.Errorf("the next record leaves %d rows", len(f.rows("p")))
	}
}

func TestProfileCommandsRefuseWhatTheyCannotUse(t *testing.T) {
	t.Parallel()
	f := newProfileFile(t)
	table := f.beside("t.csv", linearTable(1, 10))
	f.start("profiles").refuses(0, "does not exist")
	f.start("record p --from " + table).wait(0)
	f.start("estimate p 5 --gpus 7").refuses(0, "not compared")
	for line, want := range map[string]string{
		"record p":                                      "one source",
		"record p true":                                 "any command after --",
		"record p -u " + noExporter:                     "give it with -m",
		"record p --batches 2 --from " + table:          "--batches does nothing with --from",
		"idle --batches 0":                              "1 or more",
		"idle --sensor none":                            "energy cannot be measured",
		"estimate p":                                    "one size",
		"estimate p 1,200":                              "not a magnitude",
		"estimate p NaN":                                "cannot be",
		"estimate p --input-tokens 5":                   "go together",
		"estimate p --input-tokens 5 --output-tokens 5": "recorded by magnitude",
		"estimate q 5":                                  `name one of its 1, such as ["p"]`,
		"profiles merge " + f.path + ".other":           "does not exist",
	} {
		f.start(line).refuses(2, want)
	}
	good := files(t, filepath.Dir(f.path))["p.toml"]
	for text, want := range map[string]string{"[llama]\nmean = 3.2\n": "is not a file of wattmark's profiles", good[:len(good)-30]: "is damaged at line"} {
		f.beside("p.toml", text)
		for _, line := range []string{"record p --reset --from " + table, "estimate p 5", "profiles remove p"} {
			f.start(line).refuses(2, want)
		}
		if after := files(t, filepath.Dir(f.path))["p.toml"]; after != text {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestAnEstimateIsPricedOnlyAtTheUsersRates(t *testing.T) {
	t.Parallel()
	f := newProfileFile(t)
	f.start("record job --from " + f.beside("t.csv", "magnitude,energy_kj\n1,3600\n2,7200\n3,10800\n4,14400\n5,18000\n")).wait(0)
	if a := printed[loads.Answer](f.start("estimate job 2 --json")); a.Footprint != nil {
		t.Errorf("with no rate, got %+v", a.Footprint)
	}
	// It takes 2 kWh.
	got := printed[loads.Answer](f.start("estimate job 2 --json --price 0.25 --pue 1.5")).Footprint
	wantNear(t, got.Cost.Estimate.Value, 0.75, 1e-3)
	wantEqual(t, got.CO2G.Estimate, nil)
	wantEqual(t, *got.Basis, "modelled")
	if out := f.start("estimate job 2 --carbon-intensity 100").wait(0).stdout.String(); !strings.Contains(out, "CO2") || !strings.Contains(out, "200") {
		t.Errorf("got %s", out)
	}
}
