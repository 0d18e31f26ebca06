//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file holds a proxy's folders to its traffic: each request is in them, once.

// A volume is some traffic.
type volume struct{ requests, input, output int }

func (p proxied) served() volume {
	sums := p.sums()
	return volume{int(sums["requests_total{outcome=ok}"]), int(sums["input_tokens_total"]), int(sums["output_tokens_total"])}
}

// wantRecorded adds up the periods in a folder as a user would: by their result.json, and by their rows.
func wantRecorded(t *testing.T, results string, want volume) (continued int) {
	t.Helper()
	dirs, err := filepath.Glob(filepath.Join(results, "*"))
	testbench.Must(t, err)
	var inResults, inRows volume
	for _, dir := range dirs {
		res, err := store.Read(dir)
		testbench.Must(t, err)
		inResults.requests += res.Requests.OK
		if c := res.Requests; c.OutputTokens != nil {
			inResults.input += *c.InputTokens
			inResults.output += *c.OutputTokens
		}
		for _, row := range requestRows(t, dir) {
			inRows.input += *row.InputTokens
			inRows.output += *row.OutputTokens
			if row.Continues {
				continued++
			} else {
				inRows.requests++
			}
		}
	}
	if inResults != want {
		t.Errorf("the results hold %+v, want %+v", inResults, want)
	}
	if inRows != want {
		t.Errorf("the rows hold %+v, want %+v", inRows, want)
	}
	return continued
}

func TestARequestThatStraddlesPeriodsCountsOnce(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 0 --roll 1s")
	var clients sync.WaitGroup
	for _, tokens := range []int{7, 151, 333} {
		clients.Go(func() { p.chat("", tokens, tokens) })
	}
	clients.Wait()
	eventually(t, "the requests to be counted", func() bool { return p.served().requests == 3 })
	want := p.served()
	p.stop()
	if wantRecorded(t, filepath.Join(p.cmd.Dir, "results"), want) == 0 {
		t.Error("no request straddled two periods")
	}
}

func TestWorkWithNoTokensToReadIsChargedToItsOwnRequest(t *testing.T) {
	t.Parallel()
	s := serve(t)
	transcriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.Card.Draw(400)
		time.Sleep(time.Second)
		s.Card.Rest()
		fmt.Fprint(w, "plain text")
	}))
	defer transcriber.Close()
	p := startProxy(t, nil, transcriber.URL, s.metrics+"--baseline 0")
	got := p.send("POST", "/v1/audio/transcriptions", "--form--", "X-Tenant", "clinic")
	receipt := p.own("requests/" + got.id())
	shows(t, "plain text clinic true null", got.body, receipt.Get("tenant").Str, receipt.Get("ok").Raw, receipt.Get("output_tokens").Raw)
	if joules := receipt.Get("total_j").Num; joules < 300 {
		t.Errorf("it was charged %g J for a second at 400 W", joules)
	}
	p.stop()
}

func TestAProxyFinishesThePeriodOfOneThatWasKilled(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for name, sensor := range map[string]string{"with a sensor": s.metrics, "with none": " --sensor none "} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			killed := startProxy(t, nil, s.url, sensor+"--baseline 0")
			for range 3 {
				killed.own("requests/" + killed.chat("", 10, 5).id())
			}
			dir, want := killed.dir(), killed.served()
			eventually(t, "the journal to hold them", func() bool {
				so := start(t, nil, "report", dir, "--json").wait(0).result()
				return so.Requests.OK == want.requests && so.Requests.InWindow == float64(want.requests)
			})
			testbench.Must(t, killed.cmd.Process.Kill())
			killed.wait(-1)

			next := startProxy(t, nil, s.url, sensor+"--baseline 0 -o "+filepath.Dir(dir))
			next.stop()
			wantRecorded(t, filepath.Dir(dir), want)
		})
	}
}
