package watch

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A node is simulated replicas, each on a card of its own, that are reached in memory. The pod
// NAME has its server at http://NAME and its card at an address that ends in ?NAME. Make it inside
// synctest.Test.
type node struct {
	t       *testing.T
	refresh time.Duration
	dir     string // of the periods

	mu       sync.Mutex
	sims     map[string]*sim.Simulator
	handlers map[string]http.Handler
	failures map[string]error
	cards    []string
}

func newNode(t *testing.T, dir string, refresh time.Duration) *node {
	return &node{t: t, dir: dir, refresh: refresh, sims: map[string]*sim.Simulator{}, handlers: map[string]http.Handler{}, failures: map[string]error{}}
}

// add starts a pod in the namespace "team".
func (n *node) add(pod, model string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	o := sim.DefaultOptions()
	o.Model = model
	o.Pod = pod
	o.Namespace = "team"
	o.Index = uint(len(n.sims))
	o.Seed = uint64(len(n.sims) + 1)
	o.Refresh = n.refresh
	s := sim.Start(o)
	n.t.Cleanup(s.Close)
	n.sims[pod] = s
	n.handlers[pod] = s.Handler()
	n.cards = append(n.cards, "http://127.0.0.1:1/metrics?"+pod)
}

// fail makes a host's requests fail so, or with nil work again.
func (n *node) fail(host string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failures[host] = err
}

func (n *node) RoundTrip(r *http.Request) (*http.Response, error) {
	n.mu.Lock()
	handler := n.handlers[cmp.Or(r.URL.RawQuery, r.URL.Host)]
	failure := n.failures[r.URL.Host]
	n.mu.Unlock()
	if failure != nil {
		return nil, failure
	}
	if handler == nil {
		return nil, syscall.ECONNREFUSED
	}
	return testbench.InProcess{Handler: handler}.RoundTrip(r)
}

// load has a client send a pod requests, with pauses of that mean, until stop is called.
func (n *node) load(pod string, meanPause time.Duration) (stop func()) {
	handler := n.handlers[pod]
	random := rand.New(rand.NewPCG(uint64(meanPause), uint64(len(pod))))
	return service.InBackground(n.t.Context(), func(ctx context.Context) {
		for meter.Sleep(ctx, time.Duration(random.ExpFloat64()*float64(meanPause))) == nil {
			body := fmt.Sprintf(`{"prompt": "%d", "max_tokens": %d}`, random.Int(), 100+random.IntN(400))
			request := httptest.NewRequestWithContext(n.t.Context(), http.MethodPost, "/v1/completions", strings.NewReader(body))
			handler.ServeHTTP(httptest.NewRecorder(), request)
		}
	})
}

func (n *node) options(specs ...string) Options {
	o := Options{Transport: n, Service: service.Options{
		Settings: spec.Service{Listen: "127.0.0.1:0", ResultsDir: n.dir, MaxLabels: 10, Roll: 10 * time.Minute, Drain: time.Second},
		Choice:   meter.Choice{Measurement: meter.Measurement{MetricsURLs: n.cards}, Transport: n},
		Log:      func(line string) { n.t.Log(time.Now().Format(time.TimeOnly), line) },
		Progress: func(string) {},
	}}
	for _, text := range specs {
		parsed, err := replica.Parse(text)
		testbench.Must(n.t, err)
		parsed.URL += "/metrics"
		o.Replicas = append(o.Replicas, replica.Server{Spec: parsed})
	}
	return o
}

// watch returns once it counts. stop gives the last period.
func (n *node) watch(o Options) (stop func() *result.Result) {
	ready := make(chan struct{})
	o.Ready = sync.OnceFunc(func() { close(ready) })
	var last *result.Result
	var err error
	end := service.InBackground(n.t.Context(), func(ctx context.Context) {
		defer o.Ready()
		last, err = Run(ctx, testbench.NewPort(1), o)
	})
	<-ready
	return func() *result.Result {
		end()
		testbench.Must(n.t, err)
		return last
	}
}

// kill leaves, in a new folder, what kill -9 would: the periods as they stand on the disk.
func (n *node) kill(stop func() *result.Result, newDir string) {
	synctest.Wait()
	testbench.Must(n.t, os.CopyFS(newDir, os.DirFS(n.dir)))
	n.dir = newDir
	stop()
}

func (n *node) truth(pod string, res *result.Result) sim.Truth {
	start := *res.Window.Start
	return n.sims[pod].Truth(start, start.Add(time.Duration(*res.Window.Seconds*float64(time.Second))))
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, what string, got figures.Figure, truth float64) {
	t.Helper()
	if got.Estimate == nil {
		t.Errorf("%s is null: %s", what, got.Reason)
	} else if truth < got.Estimate.Low || truth > got.Estimate.High {
		t.Errorf("%s: %+v does not hold %g", what, *got.Estimate, truth)
	}
}

func nullFor(t *testing.T, what string, got figures.Figure, reason string) {
	t.Helper()
	if !strings.Contains(got.Reason, reason) {
		t.Errorf("%s: got %+v, %q; want null for %q", what, got.Estimate, got.Reason, reason)
	}
}
