package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A virtualProxy is a whole proxy before the simulator, on a virtual clock.
type virtualProxy struct {
	t       *testing.T
	options Options
	sim     *sim.Simulator
	client  *http.Client
	// exporterDown makes the sensor unreachable.
	exporterDown atomic.Bool
	cancel       context.CancelFunc
	running      sync.WaitGroup

	mu     sync.Mutex
	logged []string
}

// onVirtualClock calls test with a proxy that it can set up, and must then start.
func onVirtualClock(t *testing.T, test func(*testing.T, *virtualProxy)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := &virtualProxy{t: t, sim: sim.Start(sim.DefaultOptions())}
		defer p.sim.Close()
		upstream := testbench.NewPort(8000)
		server := &http.Server{Handler: p.sim.Handler()}
		go func() { _ = server.Serve(upstream) }() // it ends with Close
		defer server.Close()
		p.options = Options{
			Proxy: spec.Proxy{
				Upstream: "http://127.0.0.1:8000", TenantHeader: "X-Tenant", AskUsage: true,
				Service: spec.Service{Listen: "127.0.0.1:8080", ResultsDir: t.TempDir(), MaxLabels: 10, Baseline: 3 * time.Second, Roll: time.Hour, Drain: time.Minute},
			},
			Choice:   meter.Choice{Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}}, Transport: p},
			Dial:     upstream.Dial,
			Log:      p.log,
			Progress: func(string) {},
		}
		defer p.stop()
		test(t, p)
	})
}

// RoundTrip reaches the simulator's exporter.
func (p *virtualProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.exporterDown.Load() {
		return nil, errors.New("the exporter is down")
	}
	return testbench.InProcess{Handler: p.sim.Handler()}.RoundTrip(r)
}

func (p *virtualProxy) log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logged = append(p.logged, line)
}

func (p *virtualProxy) timesLogged(text string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Count(strings.Join(p.logged, "\n"), text)
}

// start returns when traffic flows.
func (p *virtualProxy) start() {
	front := testbench.NewPort(8080)
	p.client = &http.Client{Transport: &http.Transport{DialContext: front.Dial}}
	ready := make(chan struct{})
	p.options.Ready = func() { close(ready) }
	ctx, cancel := context.WithCancel(p.t.Context())
	p.cancel = cancel
	p.running.Go(func() {
		if _, err := Run(ctx, front, p.options); err != nil {
			p.t.Error(err)
		}
	})
	<-ready
}

func (p *virtualProxy) stop() {
	p.client.CloseIdleConnections()
	p.cancel()
	p.running.Wait()
}

// periods stops the proxy, and returns its results in the order of time.
func (p *virtualProxy) periods() (periods []*result.Result) {
	p.stop()
	dirs, err := filepath.Glob(filepath.Join(p.options.ResultsDir, "*"))
	testbench.Must(p.t, err)
	for _, dir := range dirs {
		res, err := store.Read(dir)
		testbench.Must(p.t, err)
		periods = append(periods, res)
	}
	slices.SortFunc(periods, func(a, b *result.Result) int { return a.Window.Start.Compare(*b.Window.Start) })
	return periods
}

func (p *virtualProxy) send(method, path, tenant, body string) (id, reply string) {
	request, err := http.NewRequestWithContext(p.t.Context(), method, "http://localhost"+path, strings.NewReader(body))
	testbench.Must(p.t, err)
	request.Header.Set("X-Tenant", tenant)
	response, err := p.client.Do(request)
	testbench.Must(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbench.Must(p.t, err)
	return response.Header.Get(idHeader), string(text)
}

// chat streams one reply, and returns the request's id.
func (p *virtualProxy) chat(tenant string, words, outputTokens int) string {
	const form = `{"model":"sim","stream":true,"max_tokens":%d,"ignore_eos":true,"messages":[{"role":"user","content":%q}]}`
	id, _ := p.send(http.MethodPost, "/v1/chat/completions", tenant, fmt.Sprintf(form, outputTokens, strings.Repeat("the ", words)))
	return id
}

// own asks one of the proxy's own routes.
func (p *virtualProxy) own(route string) gjson.Result {
	_, reply := p.send(http.MethodGet, service.Prefix+route, "", "")
	return gjson.Parse(reply)
}

// metrics returns a function that adds up one scrape's series of a name, that have a label.
func (p *virtualProxy) metrics() func(name, label string) float64 {
	_, page := p.send(http.MethodGet, service.Prefix+"metrics", "", "")
	return func(name, label string) (sum float64) {
		for line := range strings.Lines(page) {
			series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			family, labels, _ := strings.Cut(series, "{")
			if family == "wattmark_"+name && strings.Contains(labels, label) {
				number, err := strconv.ParseFloat(value, 64)
				testbench.Must(p.t, err)
				sum += number
			}
		}
		return sum
	}
}

func windowEnd(res *result.Result) time.Time {
	return res.Window.Start.Add(time.Duration(*res.Window.Seconds * float64(time.Second)))
}

// near fails unless got is within that share of want.
func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	isNear := math.Abs(got-want) <= share*math.Abs(want)
	if !isNear {
		t.Errorf("%s is %g; want %g, within %g %%", what, got, want, 100*share)
	}
}
