package proxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A cannedUpstream answers every request alike, with no network, and keeps what it was sent.
type cannedUpstream struct {
	kind, encoding string
	reply          []byte

	host string
	body []byte
}

func (u *cannedUpstream) RoundTrip(r *http.Request) (*http.Response, error) {
	u.host = r.URL.Host
	if r.Body != nil {
		u.body, _ = io.ReadAll(r.Body) // it is in memory
	}
	header := http.Header{"Content-Type": {u.kind}, "Content-Encoding": {u.encoding}}
	body := io.NopCloser(iotest.HalfReader(bytes.NewReader(u.reply)))
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: body, ContentLength: -1, Request: r}, nil
}

// Whatever a client asks and the upstream answers, both pass unchanged but for usage, the
// request is booked once, and the proxy's own routes keep to their token.
func FuzzExchange(f *testing.F) {
	const stream = "data: {\"choices\":[{\"text\":\"a\"}]}\n\ndata: {\"usage\":{\"prompt_tokens\":2,\"completion_tokens\":1}}\r\n\r\ndata: [DONE]\n\n"
	for _, seed := range [][2]string{
		{"POST /v1/chat/completions?a=b HTTP/1.1\nHost: localhost\nX-Tenant: blue", `{"model":"m:latest","stream":true,"stream_options":{"x":1}}`},
		{"POST /v1/completions HTTP/1.1\nHost: example\nAccept-Encoding: gzip\nExpect: 100-continue", `{"stream":true,"stream_options":null}`},
		{"POST http://elsewhere/api/chat HTTP/1.1\nHost: localhost\nConnection: X-Tenant", `{"model":"\ud800"}`},
		{"POST /v1/embeddings HTTP/1.1\nHost: localhost", `[[[`},
		{"GET /wattmark/estimate?profile=p&input_tokens=5&output_tokens=2 HTTP/1.1\nHost: localhost\nAuthorization: Bearer " + fuzzToken, ""},
		{"GET /wattmark/requests/a-1 HTTP/1.1\nHost: [::1]:80\nAuthorization: Basic dTpw", ""},
	} {
		f.Add(seed[0], []byte(seed[1]), "text/event-stream", "", []byte(stream))
	}
	profiles := filepath.Join(f.TempDir(), "profiles.json")
	f.Fuzz(func(t *testing.T, head string, body []byte, kind, encoding string, reply []byte) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(head + "\n\n")))
		if err != nil {
			return // net/http answers it
		}
		reply = reply[:min(len(reply), maxHeldBytes)] // what is stripped of a longer event depends on how it is cut
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		s, l := unstored(t, Options{Proxy: spec.Proxy{Profiles: profiles}, Token: fuzzToken})
		checkForwarding(t, s, l, r.Clone(t.Context()), body, &cannedUpstream{kind: kind, encoding: encoding, reply: reply})
		_, err = s.Registry().Gather()
		testbench.Must(t, err)
		checkOwnRoutes(t, s, r)
	})
}

func checkForwarding(t *testing.T, s *service.Service, l *ledger, r *http.Request, body []byte, upstream *cannedUpstream) {
	options := Options{Proxy: spec.Proxy{AskUsage: true, TenantHeader: "X-Tenant", TenantFrom: []string{"header", "user", "key"}}, Log: func(string) {}}
	forward := newForwarder(&url.URL{Scheme: "canned", Host: "upstream"}, options, s, l, true)
	forward.kept.RegisterProtocol("canned", upstream)
	r.Header.Del(energyHeader) // FuzzCarry has that
	answer := httptest.NewRecorder()
	forward.ServeHTTP(answer, r)

	if _, quiet := l.Quiet(); !quiet {
		t.Fatal("the request is still in flight")
	}
	if held := forward.budget.used.Load(); held != 0 {
		t.Fatalf("%d bytes of room are still held", held)
	}
	for _, c := range l.open {
		if !utf8.ValidString(c.model + c.tenant) {
			t.Fatalf("the labels are %q and %q", c.model, c.tenant)
		}
		_, err := json.Marshal(l.receipt(c))
		testbench.Must(t, err)
	}
	if upstream.host == "" {
		return // it was refused
	}
	if upstream.host != "upstream" {
		t.Fatalf("it went to %q", upstream.host)
	}

	want := upstream.reply
	if !bytes.Equal(upstream.body, body) {
		checkOnlyUsageWasAsked(t, body, upstream.body)
		if upstream.encoding == "" && strings.HasPrefix(strings.ToLower(upstream.kind), "text/event-stream") {
			s := stripper{drops: onlyUsage}
			want = s.flush(s.filter(nil, upstream.reply))
		}
	}
	if !bytes.Contains(upstream.reply, []byte(`"usage"`)) {
		want = upstream.reply
	}
	if !bytes.Equal(answer.Body.Bytes(), want) {
		t.Fatalf("the client got %q, want %q", answer.Body, want)
	}
}

func checkOnlyUsageWasAsked(t *testing.T, sent, passed []byte) {
	if !json.Valid(passed) {
		t.Fatalf("%s became %s, which is not JSON", sent, passed)
	}
	others := func(body []byte) (fields []string) {
		for key, value := range gjson.ParseBytes(body).ForEach {
			if key.Str != "stream_options" {
				fields = append(fields, key.Raw, value.Raw)
			}
		}
		return fields
	}
	if fmt.Sprint(others(sent)) != fmt.Sprint(others(passed)) {
		t.Fatalf("%s became %s", sent, passed)
	}
	if !gjson.GetBytes(passed, "stream_options.include_usage").Bool() {
		t.Fatalf("%s became %s, which asks for no usage", sent, passed)
	}
}

const fuzzToken = "fuzz-token"

func checkOwnRoutes(t *testing.T, own http.Handler, r *http.Request) {
	gone, cancel := context.WithCancel(t.Context())
	cancel() // so that no receipt is waited for
	answer := httptest.NewRecorder()
	own.ServeHTTP(answer, r.WithContext(gone))
	_, password, _ := r.BasicAuth()
	hasToken := password == fuzzToken || strings.HasSuffix(r.Header.Get("Authorization"), " "+fuzzToken)
	isOpen := r.URL.Path == "/wattmark/healthz" || r.URL.Path == "/wattmark/readyz"
	if !hasToken && !isOpen && answer.Code != http.StatusUnauthorized {
		t.Fatalf("got %d with no token", answer.Code)
	}
	if answer.Code >= http.StatusInternalServerError {
		t.Fatalf("got %d: %s", answer.Code, answer.Body)
	}
}
