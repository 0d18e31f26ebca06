package testbench

import (
	"net/http"
	"net/http/httptest"
	"time"
)

// InProcess reaches a handler with no network, so that a test can run on a virtual clock.
type InProcess struct{ http.Handler }

// RoundTrip takes a few milliseconds, as one on loopback does.
func (p InProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	time.Sleep(time.Millisecond)
	p.ServeHTTP(w, r)
	time.Sleep(2 * time.Millisecond)
	return w.Result(), nil
}
