package proxy

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// post returns the reply to a request for a stream, once its head has come.
func post(t *testing.T, url string, promptBytes int) *http.Response {
	body := io.MultiReader(strings.NewReader(`{"model":"m","stream":true,"prompt":"`), strings.NewReader(strings.Repeat("x", promptBytes)), strings.NewReader(`"}`))
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/completions", body)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return &http.Response{Body: http.NoBody}
	}
	return resp
}

func TestLargeRequestsShareOneRoomAndAllPass(t *testing.T) {
	const large = 16 * smallBytes
	arrived, proceed := make(chan string), make(chan struct{})
	f, url := forwarding(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- fmt.Sprint(strings.Count(string(body), "x"), " ", strings.Contains(string(body), "include_usage"))
		<-proceed
	})
	f.budget.size = 5 * large
	statuses := make(chan int)
	send := func(size int, lookedInto bool) {
		t.Helper()
		go func() {
			resp := post(t, url, size)
			resp.Body.Close()
			statuses <- resp.StatusCode
		}()
		if got, want := <-arrived, fmt.Sprint(size, " ", lookedInto); got != want || f.budget.used.Load() > f.budget.size {
			t.Errorf("the upstream saw %s, want %s, with %d bytes held", got, want, f.budget.used.Load())
		}
	}
	for i := range 6 {
		send(2*large-100, i < 2)
	}
	send(4*smallBytes, true) // those that passed unread keep no room
	close(proceed)
	for range 7 {
		if status := <-statuses; status != http.StatusOK {
			t.Errorf("got %d", status)
		}
	}
	send(2*large-100, true)
	if <-statuses; f.budget.used.Load() != 0 {
		t.Errorf("%d bytes are still held", f.budget.used.Load())
	}
}

func TestAnOpenStreamDoesNotKeepItsPrompt(t *testing.T) {
	const prompt, streams = 2 << 20, 8
	_, url := forwarding(t, func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		testbench.Must(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	for range streams {
		defer post(t, url, prompt).Body.Close() //nolint:bodyclose // it is, at the end
	}
	if kept := heap() - before; kept > streams*prompt/2 {
		t.Errorf("%d streams keep %d bytes", streams, kept)
	}
}
