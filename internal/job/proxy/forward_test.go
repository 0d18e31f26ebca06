package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// exchange sends raw bytes through a forwarder to that upstream, and returns the heads of the replies as they come.
func exchange(t *testing.T, upstream http.HandlerFunc, request string) (*ledger, func() (int, http.Header)) {
	f, address := forwarding(t, upstream)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(address, "http://"))
	testbench.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, strings.ReplaceAll(request, "\n", "\r\n"))
	replies := bufio.NewReader(conn)
	return f.ledger, func() (int, http.Header) {
		resp, err := http.ReadResponse(replies, nil)
		testbench.Must(t, err)
		resp.Body.Close()
		return resp.StatusCode, resp.Header
	}
}

func TestTheIDIsOnTheFinalReply(t *testing.T) {
	l, next := exchange(t, func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set(idHeader, "the upstream's own")
		w.Header()["Date"] = nil
	}, "POST /v1/completions HTTP/1.1\nHost: localhost\nExpect: 100-continue\nContent-Length: 2\n\n{}")
	var got []any
	for status := 0; status < http.StatusOK; {
		var header http.Header
		status, header = next()
		got = append(got, status, header[idHeader], header["Date"])
	}
	if want := "[100 [] [] 103 [] [] 200 [" + l.prefix + "0] []]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAnOpenWebSocketIsNoQuiet(t *testing.T) {
	l, next := exchange(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			io.Copy(io.Discard, conn)
		}
	}, "GET /v1/realtime HTTP/1.1\nHost: localhost\nConnection: Upgrade\nUpgrade: websocket\n\n")
	status, _ := next()
	if _, quiet := l.Quiet(); quiet || status != http.StatusSwitchingProtocols {
		t.Errorf("got %d, and quiet is %t", status, quiet)
	}
}

func TestTrailersPass(t *testing.T) {
	for _, c := range []struct{ path, body string }{
		{"/unmetered", "{}"},
		{"/v1/completions", "{}"},
		{"/v1/completions", `{"stream":true}`},
		{"/v1/completions", strings.Repeat(" ", 2*smallBytes)}, // which finds no room
	} {
		f, url := forwarding(t, func(w http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			io.WriteString(w, r.Trailer.Get("X-Sum"))
		})
		f.budget.size = 0
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+c.path, io.MultiReader(strings.NewReader(c.body)))
		testbench.Must(t, err)
		req.Trailer = http.Header{"X-Sum": {"7"}}
		resp, err := http.DefaultClient.Do(req)
		testbench.Must(t, err)
		if got, _ := io.ReadAll(resp.Body); string(got) != "7" {
			t.Errorf("%s with %.20q: the upstream saw %q", c.path, c.body, got)
		}
		resp.Body.Close()
	}
}

// forwarding serves a forwarder to that upstream.
func forwarding(t *testing.T, upstream http.HandlerFunc) (f *forwarder, address string) {
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	target, err := url.Parse(server.URL)
	testbench.Must(t, err)
	options := Options{Proxy: spec.Proxy{AskUsage: true}, Log: func(string) {}}
	s, l := unstored(t, options)
	f = newForwarder(target, options, s, l, true)
	front := httptest.NewServer(f)
	t.Cleanup(front.Close)
	return f, front.URL
}

// unstored gives a ledger whose recorder has neither sensors nor a sink, and its service, which does not meter.
func unstored(t *testing.T, o Options) (*service.Service, *ledger) {
	recorder, err := meter.Start(journal.Header{}, nil, nil)
	testbench.Must(t, err)
	t.Cleanup(recorder.Stop)
	o.MaxLabels = 10
	s, l := newService(o, nil)
	l.RecordTo(recorder)
	return s, l
}
