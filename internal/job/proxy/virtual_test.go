package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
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
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A virtualProxy is a whole proxy before the simulator, on a virtual clock.
type virtualProxy struct {
	t       *testing.T
	options Options
	sim     *sim.Simulator // the first of sims
	sims    []*sim.Simulator
	// upstream answers in their place, if it is set.
	upstream http.Handler
	client   *http.Client
	// exporterDown makes the sensor unreachable.
	exporterDown atomic.Bool
	cancel       context.CancelFunc
	running      sync.WaitGroup

	mu     sync.Mutex
	logged []string
}

// onVirtualClock calls test with a proxy that it can set up, and must then start.
func onVirtualClock(t *testing.T, test func(*testing.T, *virtualProxy)) {
	onVirtualNode(t, []sim.Options{sim.DefaultOptions()}, test)
}

// onVirtualNode is onVirtualClock with a server for each card, at the ports from 9000 on. The
// upstream is a gateway to them.
func onVirtualNode(t *testing.T, cards []sim.Options, test func(*testing.T, *virtualProxy)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := &virtualProxy{t: t}
		var exporters []string
		for i, card := range cards {
			card.Index = uint(i)
			card.Seed = uint64(i)
			p.sims = append(p.sims, sim.Start(card))
			defer p.sims[i].Close()
			exporters = append(exporters, fmt.Sprintf("http://127.0.0.1:%d/metrics", firstPort+i))
		}
		p.sim = p.sims[0]
		upstream := testbench.NewPort(8000)
		server := &http.Server{Handler: p.network(cards)}
		go func() { _ = server.Serve(upstream) }() // it ends with Close
		defer server.Close()
		p.options = Options{
			Proxy: spec.Proxy{
				Upstream: "http://127.0.0.1:8000", TenantHeader: "X-Tenant", TenantFrom: []string{"header"}, AskUsage: true,
				Service: spec.Service{Listen: "127.0.0.1:8080", ResultsDir: t.TempDir(), MaxLabels: 10, Baseline: 3 * time.Second, Roll: time.Hour, Drain: time.Minute},
			},
			Choice:   meter.Choice{Measurement: meter.Measurement{MetricsURLs: exporters, Names: notice.Names{runsetting.Replica: "--replica"}}, Transport: p},
			Dial:     upstream.Dial,
			Log:      p.log,
			Progress: func(string) {},
		}
		defer p.stop()
		test(t, p)
	})
}

const firstPort = 9000

func (p *virtualProxy) simAt(host string) *sim.Simulator {
	_, port, _ := net.SplitHostPort(host)
	number, _ := strconv.Atoi(port)
	if number < firstPort {
		return nil
	}
	return p.sims[number-firstPort]
}

// network is all the servers. The gateway sends a request to the first that has its model, or else to the first of all.
func (p *virtualProxy) network(cards []sim.Options) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if p.upstream != nil {
			p.upstream.ServeHTTP(w, r)
			return
		}
		server := p.simAt(r.Host)
		if server == nil {
			body, _ := io.ReadAll(r.Body) // the server refuses one that is cut
			r.Body = io.NopCloser(bytes.NewReader(body))
			hasModel := func(card sim.Options) bool { return card.Model == gjson.GetBytes(body, "model").Str }
			server = p.sims[max(0, slices.IndexFunc(cards, hasModel))]
		}
		server.Handler().ServeHTTP(w, r)
	}
}

// RoundTrip reaches the simulators' exporters.
func (p *virtualProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.exporterDown.Load() {
		return nil, errors.New("the exporter is down")
	}
	return testbench.InProcess{Handler: p.simAt(r.URL.Host).Handler()}.RoundTrip(r)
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

func (p *virtualProxy) send(method, path, tenant, body string, headers ...string) (id, reply string) {
	request, err := http.NewRequestWithContext(p.t.Context(), method, "http://localhost"+path, strings.NewReader(body))
	testbench.Must(p.t, err)
	request.Header.Set("X-Tenant", tenant)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := p.client.Do(request)
	testbench.Must(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbench.Must(p.t, err)
	return response.Header.Get(idHeader), string(text)
}

// chat streams one reply, and returns the request's id.
func (p *virtualProxy) chat(tenant string, words, outputTokens int) string {
	id, _ := p.send(http.MethodPost, chatPath, tenant, chatBody("sim", words, outputTokens))
	return id
}

const chatPath = "/v1/chat/completions"

func chatBody(model string, words, outputTokens int) string {
	const form = `{"model":%q,"stream":true,"max_tokens":%d,"ignore_eos":true,"messages":[{"role":"user","content":%q}]}`
	return fmt.Sprintf(form, model, outputTokens, strings.Repeat("the ", words))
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
