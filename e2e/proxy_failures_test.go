//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// during fails something once a stream has begun, and returns what its client got.
func (p proxied) during(tokens int, fail func()) exchanged {
	resp, err := p.do(p.t.Context(), "POST", chatPath, chatOf("sim", 10, tokens))
	testbench.Must(p.t, err)
	defer resp.Body.Close()
	body := bufio.NewReader(resp.Body)
	_, err = body.Peek(1)
	testbench.Must(p.t, err)
	fail()
	data, err := io.ReadAll(body)
	return exchanged{resp.StatusCode, resp.Header, string(data), err}
}

func (p proxied) wantMetered() {
	p.t.Helper()
	eventually(p.t, "metering to resume", func() bool { return p.own("requests/"+p.chat("", 10, 30).id()).Get("total_j").Num > 20 })
}

func TestAStreamThatOutlastsTheDrainIsCutOff(t *testing.T) {
	t.Parallel()
	p := startProxy(t, nil, serve(t).url, "--sensor none --drain 0.1s")
	got := p.during(5000, func() { testbench.Must(t, p.cmd.Process.Signal(syscall.SIGTERM)) })
	if res := p.wait(0).result(); got.err == nil || res.Requests.CutOff != 1 {
		t.Errorf("the stream ended with %v, and as %+v", got.err, res.Requests)
	}
}

func TestTheProxyOutlivesItsUpstream(t *testing.T) {
	t.Parallel()
	s := serve(t)
	address := fmt.Sprint("127.0.0.1:", testbench.FreePort(t))
	raise := func() (fell func()) {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		testbench.Must(t, err)
		server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: time.Minute}
		go server.Serve(listener) //nolint:errcheck // it ends when it is closed
		return func() { server.Close() }
	}
	fell := raise()
	p := startProxy(t, nil, address, s.metrics+"--baseline 0")
	got := p.during(5000, fell)
	if receipt := p.own("requests/" + got.id()); got.err == nil || receipt.Get("error").Str != "the upstream's reply broke off" {
		t.Errorf("a broken stream ended with %v, and as %s", got.err, receipt.Raw)
	}
	got = p.chat("", 1, 1)
	wantEqual(t, got.status, http.StatusBadGateway)
	wantText(t, gjson.Get(got.body, "error.message").Str, "no connection")
	wantOther(t, got.id(), "")
	defer raise()()
	p.wantMetered()
	p.stop()
}

func TestTheProxyOutlivesItsSensor(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var dead atomic.Bool
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dead.Load() {
			panic(http.ErrAbortHandler)
		}
		s.Handler().ServeHTTP(w, r)
	}))
	defer exporter.Close()
	dead.Store(true) // even at the start
	p := startProxy(t, nil, s.url, "--baseline 0 --server-metrics-urls "+exporter.URL)
	dead.Store(false)
	p.wantMetered()

	got := p.during(250, func() { dead.Store(true) })
	receipt := p.own("requests/" + got.id())
	testbench.Must(t, got.err)
	wantEqual(t, strings.Count(got.body, " tok"), 250)
	wantEqual(t, receipt.Get("total_j").Raw, "null")
	wantOther(t, receipt.Get("reason").Str, "")
	sums := p.sums()
	wantEqual(t, sums["sensor_up"], 0)
	wantAtLeast(t, sums["unmetered_seconds_total"], 2)
	wantOther(t, p.own("status").Get("unmetered").Str, "")
	dead.Store(false)
	p.wantMetered()
	periods := p.stop()
	wantEqual(t, periods[0].Energy.TotalJ.Estimate, nil)
	wantKnown(t, periods[len(periods)-1].Energy.TotalJ.Estimate)
	wantText(t, p.stderr.String(), "Metering has resumed")
}

func TestTheProxyOutlivesItsDisk(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 0")
	results := filepath.Dir(p.dir())
	got := p.during(250, func() {
		testbench.Must(t, os.Rename(results, results+".gone"))
		testbench.Must(t, os.WriteFile(results, nil, 0o600))
	})
	receipt := p.own("requests/" + got.id())
	testbench.Must(t, got.err)
	wantEqual(t, strings.Count(got.body, " tok"), 250)
	wantAtLeast(t, receipt.Get("total_j").Num, 500)
	eventually(t, "the gap to be reported", func() bool {
		sums := p.sums()
		return sums["recording_up"] == 0 && sums["unrecorded_seconds_total"] > 0
	})
	testbench.Must(t, os.Remove(results))
	eventually(t, "recording to resume", func() bool { return p.sums()["recording_up"] == 1 })
	p.wantMetered()
	res := p.stop()[0]
	wantWarning(t, res, "recording_gap", "nothing could be written")
	if res.Requests.OK == 0 || res.Energy.TotalJ.Estimate == nil {
		t.Errorf("got %+v", res)
	}
}

func TestTheProxyRelearnsIdlePowerAndDropsOldPeriods(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 1.5s --roll 1s --keep 2s")
	first := p.dir()
	foreign := filepath.Join(filepath.Dir(first), "20200101-000000-proxy-notes")
	testbench.Must(t, os.Mkdir(foreign, 0o700))
	s.Card.Draw(120)
	eventually(t, "the new idle power", func() bool { return math.Abs(p.own("status").Get("idle_w.value").Num-120) < 5 })
	eventually(t, "the first period to go", func() bool { _, err := os.Stat(first); return err != nil })
	testbench.Must(t, os.Remove(foreign)) // which must still be there
	p.stop()
}
