package httpurl

import (
	"strings"
	"testing"
)

func TestComplete(t *testing.T) {
	for raw, want := range map[string]string{
		"localhost:9400":         "http://localhost:9400/metrics",
		" HTTPS://node/dcgm ":    "https://node/dcgm",
		"[::1]:9400/":            "http://[::1]:9400/metrics",
		"":                       "",
		"grpc://node:8001":       "",
		"node:99999":             "",
		"http://me:pass word@ho": "",
	} {
		got, err := Complete("--flag", raw, "/metrics")
		if got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "pass") {
			t.Errorf("%q: got %q, %v; want %q", raw, got, err, want)
		}
	}
}
