//go:build unix

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A proxied is a running proxy, or watch.
type proxied struct {
	*run
	url string
}

func startProxy(t testing.TB, env []string, upstream, flags string) proxied {
	t.Helper()
	return startService(t, env, "proxy --upstream "+upstream+" "+flags)
}

// startService runs a proxy or a watch, and waits for its routes.
func startService(t testing.TB, env []string, command string) proxied {
	t.Helper()
	address := fmt.Sprint("127.0.0.1:", testbench.FreePort(t))
	if !strings.Contains(command, "--roll") { // or a test that met the turn of an hour would have two periods
		command += " --roll 7d"
	}
	p := proxied{start(t, env, strings.Fields(command+" --json --listen "+address)...), "http://" + address}
	eventually(t, "its routes", func() bool {
		resp, err := p.do(t.Context(), "GET", "/wattmark/status", "")
		return err == nil && resp.Body.Close() == nil
	})
	return p
}

// do takes headers as names and values in turn.
func (p proxied) do(ctx context.Context, method, path, body string, headers ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, p.url+path, strings.NewReader(body))
	testbench.Must(p.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	return (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(req)
}

// An exchanged is a whole reply.
type exchanged struct {
	status int
	header http.Header
	body   string
	err    error // of reading the body
}

func (e exchanged) id() string { return e.header.Get("X-Wattmark-Request-Id") }

func (p proxied) send(method, path, body string, headers ...string) exchanged {
	resp, err := p.do(p.t.Context(), method, path, body, headers...)
	if err != nil {
		return exchanged{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return exchanged{resp.StatusCode, resp.Header, string(data), err}
}

const chatPath = "/v1/chat/completions"

func chatOf(model string, input, output int) string {
	return fmt.Sprintf(`{"model":%q,"stream":true,"max_tokens":%d,"messages":[{"role":"user","content":"private %d%s"}]}`, model, output, time.Now().UnixNano()%1e6, strings.Repeat(" word", input))
}

func (p proxied) chat(tenant string, input, output int) exchanged {
	return p.send("POST", chatPath, chatOf("sim", input, output), "X-Tenant", tenant, "Authorization", "Bearer sk-of-the-client")
}

func (p proxied) own(path string) gjson.Result {
	return gjson.Parse(p.send("GET", "/wattmark/"+path, "").body)
}

// sums adds up each counter and gauge, by its name alone and with each label, as in name{tenant=a}.
func (p proxied) sums() map[string]float64 {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(p.send("GET", "/wattmark/metrics", "").body))
	testbench.Must(p.t, err)
	sums := map[string]float64{}
	for name, family := range families {
		name = strings.TrimPrefix(name, "wattmark_")
		for _, m := range family.GetMetric() {
			value := m.GetCounter().GetValue() + m.GetGauge().GetValue()
			sums[name] += value
			for _, label := range m.GetLabel() {
				sums[fmt.Sprintf("%s{%s=%s}", name, label.GetName(), label.GetValue())] += value
			}
		}
	}
	return sums
}

// stop ends the proxy as a service manager would, and returns its periods in order.
func (p proxied) stop() (periods []*result.Result) {
	p.t.Helper()
	testbench.Must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.wait(0).result()
	dirs, _ := filepath.Glob(filepath.Join(p.cmd.Dir, "results", "*-"+p.cmd.Args[1]+"*"))
	for _, dir := range dirs {
		res, err := store.Read(dir)
		testbench.Must(p.t, err)
		periods = append(periods, res)
	}
	return periods
}
