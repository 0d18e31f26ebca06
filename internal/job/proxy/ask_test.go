package proxy

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/protocol"
)

func TestUsageIsAskedForOnlyWhereItIsLacking(t *testing.T) {
	for body, want := range map[string]string{
		`{"model": "m",  "n": 1.0, "stream": true}`:                `{"model": "m",  "n": 1.0, "stream": true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":null}`:                    `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream_options":{"include_usage":false},"stream":true}`: `{"stream_options":{"include_usage":true},"stream":true}`,
		`{"stream":true,"stream_options":{"include_usage":true}}`:  "",
		`{"stream":true,"stream_options":"bad"}`:                   "",
		`{"stream":false}`:                                         "",
		`{"messages":[{"stream":true}]}`:                           "",
		`{"stream":true`:                                           "",
	} {
		route, _ := protocol.RouteOf("/v1/chat/completions")
		a, err := readAsk(httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(body)), &reservation{}, route, true)
		if err != nil || a.withUsage != want || a.body != body {
			t.Errorf("%s became %s (%v)", body, a.withUsage, err)
		}
	}
}

func TestARequestTooLongToLookIntoPassesWhole(t *testing.T) {
	body := `{"stream":true,"prompt":"` + strings.Repeat("x", maxAskBytes) + `"}`
	for _, announced := range []int64{int64(len(body)), -1} {
		r := httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(body))
		r.ContentLength = announced
		a, err := readAsk(r, &reservation{budget: &budget{size: budgetBytes}}, protocol.Route{AsksUsage: true}, true)
		if passed, _ := io.ReadAll(r.Body); err != nil || a.body != "" || a.withUsage != "" || string(passed) != body {
			t.Errorf("%d of %d bytes passed (%v)", len(passed), len(body), err)
		}
	}
}

func TestTheLatestTagIsPassedOnButNotMeteredApart(t *testing.T) {
	const body = `{"model":"llama:latest"}`
	route, _ := protocol.RouteOf("/api/chat")
	a, err := readAsk(httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(body)), &reservation{}, route, true)
	if err != nil || a.model != "llama" || a.body != body {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestADeeplyNestedRequestPassesAsItIs(t *testing.T) {
	route, _ := protocol.RouteOf("/v1/chat/completions")
	for _, opening := range []string{"[", `{"a":`, `{"stream":true,"stream_options":[`} {
		body := strings.Repeat(opening, maxAskBytes/len(opening))
		request := httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(body))
		a, err := readAsk(request, &reservation{budget: &budget{size: budgetBytes}}, route, true)
		if err != nil {
			t.Fatal(err)
		}
		if a.body != body || a.withUsage != "" {
			t.Errorf("a body of %s... was changed", opening)
		}
	}
}
