//go:build unix

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
	// The program is built apart, so this tells go test's cache what it depends on.
	_ "github.com/wattmark/wattmark/internal/cli"
	"github.com/wattmark/wattmark/internal/meter/store"
)

var (
	program string
	// noExporter stands in for every default URL: a server of ours that has no page.
	noExporter string
	schema     *jsonschema.Schema
	// These tests mostly wait, so more can run at once than there are cores.
	atOnce = 16
)

func TestMain(m *testing.M) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	// Real engines and the race detector need several times the CPU, and would starve the sensors' polls.
	switch {
	case race:
		atOnce = 4
	case testbench.Thorough():
		atOnce = 8
	}
	if err := flag.Set("test.parallel", fmt.Sprint(atOnce)); err != nil {
		panic(err)
	}
	// Under nohup, or in a script's background, children would inherit the ignoring of these.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	dir, err := os.MkdirTemp("", "wattmark")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "wattmark")
	args := []string{"build", fmt.Sprint("-race=", race), "-ldflags=-s -w", "-o", program, "github.com/wattmark/wattmark/cmd/wattmark"}
	if out, err := exec.CommandContext(context.Background(), "go", args...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	noExporter = server.URL
	schema = jsonschema.NewCompiler().MustCompile(filepath.Join(testbench.Root(), "docs", "result.schema.json"))
	m.Run()
}

// A run is one start of the program, in a folder of its own.
type run struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr transcript
}

// A transcript may be read while the program still writes to it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// apart keeps a run from this machine's sensors, caches and locks, and from every default URL.
func apart(dir string) []string {
	return []string{
		"WATTMARK_DCGM_URL=" + noExporter, "HF_ENDPOINT=" + noExporter, "WATTMARK_SYSFS=" + dir, "HOME=" + dir,
		"DOCKER_HOST=unix://" + filepath.Join(dir, "no-daemon"), "GORACE=" + os.Getenv("GORACE"),
		"WATTMARK_CACHE=" + filepath.Join(dir, "cache"), "WATTMARK_LOCK_DIR=" + filepath.Join(dir, "locks"), "HF_HOME=" + filepath.Join(dir, "hf"),
	}
}

func start(t testing.TB, env []string, args ...string) *run {
	t.Helper()
	limit := 2 * time.Minute
	if _, benchmark := t.(*testing.B); benchmark {
		limit = time.Hour
	} else if strings.HasPrefix(t.Name(), "TestReal") { // it may download and compile
		limit = 15 * time.Minute
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	r := &run{t: t, cmd: exec.CommandContext(ctx, program, args...)}
	r.cmd.Dir, r.cmd.Stdout, r.cmd.Stderr = t.TempDir(), &r.stdout, &r.stderr
	r.cmd.Env = append(apart(t.TempDir()), env...)
	r.cmd.SysProcAttr = ownGroup(args)
	testbench.Must(t, r.cmd.Start())
	return r
}

// ownGroup lets a test signal a run as a terminal would. One that runs a command gets a session too,
// to keep it from the real terminal. The others must not: Linux shares the CPU out by session, and
// a few busy runs would starve the servers and sensors in this process.
func ownGroup(args []string) *syscall.SysProcAttr {
	if slices.Contains(args, "--") {
		return &syscall.SysProcAttr{Setsid: true}
	}
	return &syscall.SysProcAttr{Setpgid: true}
}

func (r *run) wait(status int) *run {
	r.t.Helper()
	_ = r.cmd.Wait() // the status says it all
	if got := r.cmd.ProcessState.ExitCode(); got != status || strings.Contains(r.stderr.String(), "goroutine ") {
		r.t.Fatalf("%v: exit status %d, want %d\n%s%s", r.cmd.Args[1:], got, status, &r.stdout, &r.stderr)
	}
	if plain := unspeltSetting().FindString(r.stdout.String() + r.stderr.String()); plain != "" {
		r.t.Errorf("%v: %q was not spelt for the user; see notice.Names.Spell\n%s", r.cmd.Args[1:], plain, &r.stderr)
	}
	return r
}

// unspeltSetting matches what a message calls a setting when nothing has told it the user's name for it.
var unspeltSetting = sync.OnceValue(func() *regexp.Regexp {
	var plain []string
	for _, name := range testbench.Settings() {
		plain = append(plain, regexp.QuoteMeta(notice.Setting(name).String()))
	}
	return regexp.MustCompile(strings.Join(plain, "|"))
})

// result is the one JSON document on stdout, checked against the published schema.
func (r *run) result() *result.Result {
	r.t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(r.stdout.Bytes()))
	testbench.Must(r.t, err)
	testbench.Must(r.t, schema.Validate(document))
	var res result.Result
	testbench.Must(r.t, json.Unmarshal(r.stdout.Bytes(), &res))
	return &res
}

// dir waits for the run's result folder to appear.
func (r *run) dir() (dir string) {
	r.t.Helper()
	eventually(r.t, "a result folder", func() bool {
		found, _ := filepath.Glob(filepath.Join(r.cmd.Dir, "results", "*"))
		dir = strings.Join(found, "")
		return len(found) == 1
	})
	return dir
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// profile starts `wattmark profile --json` against url, with flags split at spaces.
func profile(t testing.TB, env []string, url, flags string, more ...string) *run {
	t.Helper()
	if !strings.Contains(flags, "--endpoint-type") {
		flags += " --endpoint-type chat"
	}
	if !strings.Contains(flags, "-m ") {
		flags += " -m sim"
	}
	return start(t, env, append(strings.Fields("profile --json -u "+url+" "+flags), more...)...)
}

// A server is a simulator that the test can look into.
type server struct {
	*sim.Simulator
	url     string
	metrics string // the flag that reads its GPU
}

func serve(t testing.TB, faults ...string) server {
	return serveWith(t, sim.DefaultOptions(), faults...)
}

func serveWith(t testing.TB, options sim.Options, faults ...string) server {
	s := server{Simulator: sim.Start(options)}
	s.switchOn(t, faults...)
	listening := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
		s.Close()
	})
	s.url, s.metrics = listening.URL, " --server-metrics-urls "+listening.URL+"/metrics "
	return s
}

func (s server) switchOn(t testing.TB, faults ...string) {
	parsed, err := sim.ParseFaults(faults)
	testbench.Must(t, err)
	s.SetFaults(parsed)
}

func (s server) soFar() sim.Truth { return s.Truth(time.Now(), time.Now()) }

func (s server) awaitRequests(t testing.TB, n int) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " requests"), func() bool { return s.soFar().Requests >= n })
}

func windowEnd(res *result.Result) time.Time {
	return res.Window.Start.Add(time.Duration(*res.Window.Seconds * float64(time.Second)))
}

// checkEnergy wants a figure within percent of the card's truth, and around it. A busy host
// delays the polls, so the figure may be as far off as its interval then admits, up to a point.
// A 95 % interval must sometimes miss, so this allows it twice its width; how often it holds is
// tested on a virtual clock.
func checkEnergy(t testing.TB, res *result.Result, f figures.Figure, card *sim.Card, percent float64) {
	t.Helper()
	if f.Estimate == nil {
		t.Fatalf("no figure: %s", f.Reason)
	}
	e, truth := *f.Estimate, card.Energy(*res.Window.Start, windowEnd(res))
	off := 100 * (e.Value/truth - 1)
	t.Logf("%.1f J (%.1f to %.1f) over %.1f s; the truth is %.1f J, so it is %+.2f %% off", e.Value, e.Low, e.High, *res.Window.Seconds, truth, off)
	admitted := min(100*(e.High-e.Low)/2/truth, 3*percent)
	wantAtMost(t, math.Abs(off), max(percent, admitted))
	wantAtLeast(t, truth, 2*e.Low-e.Value)
	wantAtMost(t, truth, 2*e.High-e.Value)
}

func warning(res *result.Result, code string) string {
	if i := slices.IndexFunc(res.Warnings, func(w notice.Notice) bool { return string(w.Code) == code }); i >= 0 {
		return res.Warnings[i].Message
	}
	return ""
}

func wantWarning(t testing.TB, res *result.Result, code, text string) {
	t.Helper()
	if message := warning(res, code); message == "" || !strings.Contains(message, text) {
		t.Errorf("want a %s warning with %q; got %v", code, text, res.Warnings)
	}
}

func wantNull(t testing.TB, f figures.Figure, text string) {
	t.Helper()
	if f.Estimate != nil || !strings.Contains(f.Reason, text) {
		t.Errorf("want null because of %q; got %+v, %q", text, f.Estimate, f.Reason)
	}
}

// requestRows is what `wattmark export DIR requests` prints.
func requestRows(t testing.TB, dir string) (rows []store.RequestRow) {
	t.Helper()
	out := start(t, nil, "export", dir, "requests", "--format", "jsonl").wait(0)
	for decoder := json.NewDecoder(&out.stdout); decoder.More(); {
		var row store.RequestRow
		testbench.Must(t, decoder.Decode(&row))
		rows = append(rows, row)
	}
	return rows
}

// files is every file under dir, with its content.
func files(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	testbench.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(data)
		return err
	}))
	return found
}

// runIn starts any program in dir, kept apart as start keeps ours.
func runIn(t *testing.T, dir string, env []string, path string, args ...string) *run {
	t.Helper()
	r := &run{t: t, cmd: exec.CommandContext(t.Context(), path, args...)}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = dir, append(apart(t.TempDir()), env...), &r.stdout, &r.stderr
	testbench.Must(t, r.cmd.Start())
	return r
}

func ownPath() []string { return []string{"PATH=" + os.Getenv("PATH")} }
