package experiment

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// benchURL is never dialled: a bench's transport takes every request.
const benchURL = "http://127.0.0.1:1"

// A bench is a simulator that whole runs reach in memory. Start it inside synctest.Test.
type bench struct {
	*sim.Simulator
	t    *testing.T
	host launch.Host
	// front, if set, may answer a request in the simulator's place.
	front func(http.ResponseWriter, *http.Request) (answered bool)
}

func noVariables(string) string { return "" }

func startBench(t *testing.T, seed uint64, faults ...string) *bench {
	options := sim.DefaultOptions()
	options.Seed = seed
	b := &bench{Simulator: sim.Start(options), t: t}
	t.Cleanup(b.Close)
	parsed, err := sim.ParseFaults(faults)
	testbench.Must(t, err)
	b.SetFaults(parsed)

	handler := b.Handler()
	transport := serveInMemory(t, func(w http.ResponseWriter, r *http.Request) {
		if b.front == nil || !b.front(w, r) {
			handler.ServeHTTP(w, r)
		}
	})
	b.host = launch.Host{
		Getenv:    noVariables,
		CacheDir:  t.TempDir(),
		LockDir:   t.TempDir(),
		Downloads: io.Discard,
		Transport: &delayed{next: transport, random: rand.New(rand.NewPCG(seed, 1))},
		// Real CPU time means nothing beside virtual time.
		Usage: func() (cpu, waited *time.Duration) { return nil, nil },
	}
	return b
}

func serveInMemory(t *testing.T, handler http.HandlerFunc) http.RoundTripper {
	port := testbench.NewPort(1)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	transport := &http.Transport{DialContext: port.Dial, MaxIdleConnsPerHost: 1 << 10}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(port) }) // it ends with an error when it is closed
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		testbench.Must(t, server.Close())
		serving.Wait()
	})
	return transport
}

// delayed takes about a millisecond each way, and now and then several, as loopback does.
type delayed struct {
	next   http.RoundTripper
	mu     sync.Mutex
	random *rand.Rand
}

func (d *delayed) RoundTrip(r *http.Request) (*http.Response, error) {
	d.wait()
	defer d.wait()
	return d.next.RoundTrip(r)
}

func (d *delayed) wait() {
	d.mu.Lock()
	milliseconds := d.random.ExpFloat64()
	d.mu.Unlock()
	time.Sleep(duration(milliseconds / 1000))
}

// profileSettings is 24 streamed requests, 4 at a time, which take over five seconds.
func profileSettings() spec.Experiment {
	return spec.Experiment{
		Command:     "profile",
		Model:       "sim",
		Endpoint:    spec.Endpoint{Type: "chat", Streaming: true, RequestTimeoutSeconds: 600, StallTimeoutSeconds: 2},
		Workload:    spec.Workload{InputTokens: workload.Length{Mean: 550}, OutputTokens: workload.Length{Mean: 115}, FreshSeed: true},
		Traffic:     spec.Traffic{Concurrency: 4, Requests: 24},
		Measurement: meter.Measurement{BaselineSeconds: 1},
	}
}

// simSettings is those of `run -e sim`, under some lines of a file.
func simSettings(t *testing.T, lines ...string) spec.Experiment {
	text := "engine: sim\nserving_mode: server\n" + strings.Join(lines, "\n")
	file, err := llem.ReadFile(writeFile(t, "run.yaml", text))
	testbench.Must(t, err)
	cfg, err := file.Experiment(noVariables)
	testbench.Must(t, err)
	cfg.Endpoint.Type = engine.Lookup(cfg.Engine).EndpointType
	return cfg
}

func writeFile(t *testing.T, name string, lines ...string) string {
	path := filepath.Join(t.TempDir(), name)
	testbench.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}

// aim points settings at the bench. No process can start on a virtual clock, so it is a
// server that is already running.
func (b *bench) aim(cfg spec.Experiment) spec.Experiment {
	cfg.Engine = engine.Endpoint
	cfg.Endpoint.URL = benchURL
	cfg.Measurement.MetricsURLs = []string{benchURL + "/metrics"}
	cfg.ResultsDir = b.t.TempDir()
	return cfg
}

func (b *bench) run(ctx context.Context, cfg spec.Experiment) *result.Result {
	b.t.Helper()
	res, err := Run(ctx, b.aim(cfg), Options{Host: b.host})
	testbench.Must(b.t, err)
	return res
}

// runVirtually makes one run on a bench of its own. Its folder outlasts the virtual clock, on
// which tables cannot be read: their decoders are shared with other tests.
func runVirtually(t *testing.T, seed uint64, cfg spec.Experiment) (res *result.Result, truth sim.Truth) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		b := startBench(t, seed)
		aimed := b.aim(cfg)
		aimed.ResultsDir = dir
		var err error
		res, err = Run(t.Context(), aimed, Options{Host: b.host})
		testbench.Must(t, err)
		truth = b.truth(res)
	})
	return res, truth
}

// truth is that of a result's window.
func (b *bench) truth(res *result.Result) sim.Truth {
	start := *res.Window.Start
	return b.Truth(start, start.Add(duration(*res.Window.Seconds)))
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// measured is a result's measured requests, in the order in which they were due. Their
// Start and End count from the window's start.
func measured(t *testing.T, res *result.Result) []journal.Request {
	run, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	var requests []journal.Request
	for _, r := range run.Log.Requests.All() {
		r.Start -= run.Origin
		r.End = new(*r.End - run.Origin)
		requests = append(requests, r)
	}
	slices.SortStableFunc(requests, func(a, b journal.Request) int { return cmp.Compare(a.Start, b.Start) })
	return requests
}

func wantWarning(t *testing.T, res *result.Result, code notice.Code) {
	t.Helper()
	if !res.Warnings.Has(code) {
		t.Errorf("no %s among %v", code, res.Warnings)
	}
}

func wantText(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("no %q in %q", part, text)
	}
}
