//go:build unix

package e2e

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheProxyChargesEachRequestAndTenant(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 1.5s --roll 4s --record chat")
	eventually(t, "idle power", func() bool { return p.own("status").Get("idle_w.value").Num > 0 })
	var mu sync.Mutex
	var receipts []gjson.Result
	var clients sync.WaitGroup
	for client := range 3 {
		clients.Go(func() {
			var ids []string
			for i := range 8 {
				ids = append(ids, p.chat([]string{"red", "blue"}[client%2], 50+300*i, 40+20*i+client).id())
			}
			for _, id := range ids {
				receipt := p.own("requests/" + id)
				mu.Lock()
				receipts = append(receipts, receipt)
				mu.Unlock()
			}
		})
	}
	clients.Wait()

	truth := map[int64]float64{}
	for _, c := range s.soFar().Charges {
		truth[int64(c.OutputTokens)] = c.AboveIdleJ
	}
	var red, off float64
	for _, r := range receipts {
		wantEqual(t, r.Get("status").Str, "done")
		wantEqual(t, r.Get("basis").Str, "simulated")
		wantEqual(t, r.Get("token_source").Str, "usage")
		if off += math.Abs(r.Get("above_idle_j").Num/truth[r.Get("output_tokens").Int()]-1) / 24; r.Get("tenant").Str == "red" {
			red += r.Get("total_j").Num
		}
	}
	sums := p.sums()
	t.Logf("a request is %.1f %% off on average", 100*off)
	total := sums["energy_joules_total"]
	wantAtMost(t, off, 0.15)
	wantNear(t, sums["request_energy_joules_total"]+sums["unattributed_energy_joules_total"], total, 1e-6)
	wantNear(t, sums["request_energy_joules_total{tenant=red}"], red, 1e-6)
	wantEqual(t, sums["requests_total{outcome=ok}"], 24)
	wantEqual(t, sums["output_tokens_total"], float64(s.soFar().OutputTokens))
	wantNear(t, sums["idle_power_watts"], 75, 5)
	eventually(t, "an estimate", func() bool {
		return p.own("estimate?input_tokens=900&output_tokens=100").Get("energy_j.value").Num > 50
	})
	if got := p.send("GET", "/wattmark/estimate?input_tokens=1&output_tokens=1&model=another", ""); got.status != 404 {
		t.Errorf("for another model, got %+v", got)
	}

	// What was booked live is held against the card at a moment that the page gives.
	status := p.own("status")
	periods := p.stop()
	began := *periods[0].Window.Start
	booked, want := status.Get("total_j").Num, s.Card.Energy(began, status.Get("power.@reverse.0.at").Time())
	t.Logf("%.0f J were booked, of a true %.0f", booked, want)
	if math.Abs(booked/want-1) > 0.02 {
		t.Error("want them within 2 %")
	}
	var joules, requests float64
	for i, res := range periods {
		checkTables(t, res)
		joules, requests = joules+res.Energy.TotalJ.Estimate.Value, requests+res.Requests.InWindow
		if i > 0 && res.Window.Start.Sub(windowEnd(periods[i-1])).Abs() > time.Microsecond {
			t.Errorf("period %d does not begin where the last ended", i)
		}
	}
	want = s.Card.Energy(began, windowEnd(periods[len(periods)-1]))
	wantAtLeast(t, len(periods), 2)
	wantNear(t, joules/want, 1, 0.02)
	wantNear(t, requests, 24, 1e-6)
	busiest := slices.MaxFunc(periods, func(a, b *result.Result) int { return a.Requests.OK - b.Requests.OK })
	if rows := requestRows(t, busiest.Dir); *rows[0].Tenant != "red" && *rows[0].Tenant != "blue" {
		t.Errorf("got %+v", rows[0])
	}
	if said := start(t, nil, "record", "one", "--json", "--from", busiest.Dir).wait(0).stdout.String(); !strings.Contains(said, `"model": "sim"`) {
		t.Errorf("a period's only model is not the profile's: %s", said)
	}
	if said := start(t, nil, "record", "other", "-m", "another", "--from", busiest.Dir).wait(2).stderr.String(); !strings.Contains(said, "was of sim") {
		t.Errorf("for a model that it never saw: %s", said)
	}
}

// An echo is an upstream that keeps the last request, and answers as it is told.
type echo struct {
	mu     sync.Mutex
	seen   []*http.Request
	bodies []string
}

func (e *echo) serve(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		e.seen, e.bodies = append(e.seen, r), append(e.bodies, string(body))
		e.mu.Unlock()
		answer(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (e *echo) last() (*http.Request, string, int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.seen[len(e.seen)-1], e.bodies[len(e.bodies)-1], len(e.seen)
}

const (
	tokenEvent = "data: {\"choices\":[{\"delta\":{\"content\":\"a private reply\"}}]}\r\n\r\n"
	usageEvent = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":5,\"completion_tokens\":7}}\r\n\r\n"
	doneEvent  = "data: [DONE]\r\n\r\n"
)

func TestWhatPassesThroughTheProxy(t *testing.T) {
	t.Parallel()
	var upstream echo
	proceed, cancelled := make(chan struct{}), make(chan struct{})
	url := upstream.serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		asked := strings.Contains(body, `"include_usage":true`)
		switch model := gjson.Get(body, "model").Str; {
		case r.URL.Path != chatPath:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(http.StatusFound)
			return
		case model == "refuses", model == "strict" && asked:
			http.Error(w, "no, to "+body+r.Header.Get("Authorization"), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		io.WriteString(w, tokenEvent)
		if w.(http.Flusher).Flush(); strings.Contains(body, "waits") {
			select {
			case <-proceed:
			case <-r.Context().Done():
				close(cancelled)
			}
		}
		io.WriteString(w, map[bool]string{true: usageEvent}[asked]+doneEvent)
	})
	p := startProxy(t, nil, url+"/v1", "--sensor none --max-labels 3")

	got := p.send("PUT", "/a%2Fb//c?x=1;y=sk-of-the-client", "as it is", "X-Forwarded-For", "someone", "Authorization", "Bearer sk-of-the-client")
	r, body, count := upstream.last()
	wantEqual(t, got.status, http.StatusFound)
	wantEqual(t, got.id(), "")
	wantEqual(t, count, 1)
	wantEqual(t, r.RequestURI, "/v1/a%2Fb//c?x=1;y=sk-of-the-client")
	wantEqual(t, body, "as it is")
	wantEqual(t, r.Header.Get("X-Forwarded-For"), "someone")
	wantEqual(t, r.Header.Get("Authorization"), "Bearer sk-of-the-client")
	wantEqual(t, r.Header.Get("Accept-Encoding"), "")
	if got := p.send("GET", "/x/../../y", ""); got.status != http.StatusBadRequest {
		t.Errorf("a path above the upstream's gave %+v", got)
	}

	got = p.chat("a", 1, 1)
	receipt := p.own("requests/" + got.id())
	wantEqual(t, got.body, tokenEvent+doneEvent)
	wantEqual(t, receipt.Get("output_tokens").Int(), 7)
	wantEqual(t, receipt.Get("total_j").Raw, "null")
	wantText(t, receipt.Get("reason").Str, "--sensor none")
	asking := `{"model": "sim", "stream": true, "stream_options": {"include_usage":true}}`
	if got := p.send("POST", chatPath, asking); got.body != tokenEvent+usageEvent+doneEvent {
		t.Errorf("a client that asked for usage got %q", got.body)
	} else if _, body, _ := upstream.last(); body != asking {
		t.Errorf("its request became %s", body)
	}

	// The first event comes while the upstream holds the rest, and hanging up reaches that.
	open := func() *http.Response {
		resp, err := p.do(t.Context(), "POST", chatPath, chatOf("waits", 1, 1))
		testbench.Must(t, err)
		first := make([]byte, len(tokenEvent))
		_, err = io.ReadFull(resp.Body, first)
		testbench.Must(t, err)
		return resp
	}
	resp := open()
	resp.Body.Close()
	<-cancelled
	if receipt := p.own("requests/" + resp.Header.Get("X-Wattmark-Request-Id")); receipt.Get("error").Str != "the client hung up" {
		t.Errorf("got %s", receipt.Raw)
	}

	if got := p.send("POST", chatPath, chatOf("refuses", 1, 1), "Authorization", "Bearer sk-of-the-client"); got.status != http.StatusBadRequest || strings.Contains(got.body, "include_usage") {
		t.Errorf("a refusal came as %+v", got)
	}
	if got := p.send("POST", chatPath, chatOf("strict", 1, 1)); got.body != tokenEvent+doneEvent || p.own("requests/"+got.id()).Get("token_source").Str != "chunks" {
		t.Errorf("from a server that takes no stream_options, got %+v", got)
	}
	for _, tenant := range []string{"b", "c", "d", "e"} {
		p.own("requests/" + p.chat(tenant, 1, 1).id())
	}
	if sums := p.sums(); sums["requests_total{tenant=other}"] != 2 || sums["requests_total{outcome=cancelled}"] != 1 || sums["requests_total{model=refuses}"] != 0 || sums["sensor_up"] != 0 {
		t.Errorf("got %v", sums)
	} else if _, given := sums["energy_joules_total"]; given {
		t.Error("with no sensor, there is a figure")
	}

	eventually(t, "word of the counts and the labels", func() bool {
		return strings.Count(p.stderr.String(), "no longer asked") == 1 && strings.Count(p.stderr.String(), "--max-labels 3 is used up") == 1
	})

	// A stream that is open when the proxy is stopped runs to its end.
	resp = open()
	defer resp.Body.Close()
	testbench.Must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "new connections to be refused", func() bool { return p.send("GET", "/wattmark/status", "").err != nil })
	close(proceed)
	if rest, err := io.ReadAll(resp.Body); err != nil || string(rest) != doneEvent {
		t.Errorf("the rest came as %q, %v", rest, err)
	}
	res := p.wait(0).result()
	if res.Requests.Sent != 10 || res.Requests.Failed != 2 {
		t.Errorf("got %+v", res.Requests)
	}
	kept := fmt.Sprint(files(t, res.Dir), p.stderr.String(), start(t, nil, "export", res.Dir, "requests").wait(0).stdout.String())
	if strings.Contains(kept, "private") || strings.Contains(kept, "sk-of") {
		t.Error("a prompt, a reply or a key was kept")
	}
}

func TestTheProxysOwnRoutesAreGuarded(t *testing.T) {
	t.Parallel()
	var upstream echo
	url := upstream.serve(t, func(http.ResponseWriter, *http.Request, string) {})
	if r := start(t, nil, "proxy", "--upstream", url, "--listen", "0.0.0.0:0").wait(2); !strings.Contains(r.stderr.String(), "WATTMARK_PROXY_TOKEN") {
		t.Error(&r.stderr)
	}
	own := fmt.Sprint("127.0.0.1:", testbench.FreePort(t))
	for flags, want := range map[string]string{
		"--listen " + own + " --upstream " + own: "own address",
		"--upstream http://me:sk-1@127.0.0.1:1":  "takes no user", "--upstream " + url + " --tenant-header X-Api-Key": "holds a credential",
		"--upstream " + url + " --sensor dcgm": "--sensor dcgm", "": "--upstream",
	} {
		if !strings.Contains(flags, "--listen") {
			flags += " --listen 127.0.0.1:0"
		}
		if said := start(t, nil, strings.Fields("proxy "+flags)...).wait(2).stderr.String(); !strings.Contains(said, want) || strings.Contains(said, "sk-1") {
			t.Errorf("%s: %s", flags, said)
		}
	}

	open := startProxy(t, nil, url, "--sensor none --no-ask-usage")
	if got := open.send("GET", "/wattmark/status", "", "Host", "rebound.example"); got.status != http.StatusForbidden {
		t.Errorf("under a foreign name, got %+v", got)
	}
	open.send("POST", chatPath, chatOf("m", 1, 1), "Host", "rebound.example")
	if r, body, _ := upstream.last(); r.Host != "rebound.example" || strings.Contains(body, "usage") {
		t.Errorf("the upstream saw %s and %s", r.Host, body)
	}
	open.stop()

	p := startProxy(t, []string{"WATTMARK_PROXY_TOKEN=hush"}, url, "--sensor none")
	for _, path := range []string{"", "metrics", "status", "requests/x", "estimate", "page.js"} {
		for given, admitted := range map[string]bool{"": false, "Bearer wrong": false, "Bearer hush": true, "Basic eDpodXNo": true} {
			if got := p.send("GET", "/wattmark/"+path, "", "Authorization", given); (got.status != http.StatusUnauthorized) != admitted {
				t.Errorf("%s with %q gave %d", path, given, got.status)
			}
		}
	}
	if got := p.send("GET", "/v1/models", ""); got.status != http.StatusOK {
		t.Errorf("traffic needs no token, but got %+v", got)
	}
	if periods := p.stop(); strings.Contains(fmt.Sprint(files(t, periods[0].Dir), p.stderr.String()), "hush") {
		t.Error("the token was kept")
	}
}

func TestTheProxysHealthRoutesNeedNoTokenAndItsLogHasTimes(t *testing.T) {
	t.Parallel()
	p := startProxy(t, []string{"WATTMARK_PROXY_TOKEN=hush"}, serve(t).url, "--sensor none --tenant-from key")
	for _, route := range []string{"healthz", "readyz"} {
		wantEqual(t, p.send("GET", "/wattmark/"+route, "").status, http.StatusOK)
	}
	p.send("POST", chatPath, chatOf("sim", 5, 5), "Authorization", "Bearer abc")
	rows := p.stop()[0].Usage
	wantEqual(t, rows[0].Tenant, "key-ba7816bf8f01")
	if !regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:]{8}Z Traffic flows`).MatchString(p.stderr.String()) {
		t.Errorf("it logged %s", p.stderr.String())
	}
}
