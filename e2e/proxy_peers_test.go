//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file has the proxy between programs that others wrote.

// wantSameBytes holds what the clients got against what the server sent. It returns from how
// many replies an event of usage was taken.
func wantSameBytes(t *testing.T, server, clients *witness) (stripped int) {
	clients.server.Close()
	server.server.Close()
	usage := regexp.MustCompile(`data: \{[^\n]*"choices":\[\][^\n]*"usage":\{[^\n]*\n\n`)
	if len(server.replies) != len(clients.replies) || len(server.replies) == 0 {
		t.Fatalf("the server sent %d replies, and the clients got %d", len(server.replies), len(clients.replies))
	}
	for i, sent := range server.replies {
		if got := clients.replies[i].String(); got != sent.String() {
			if stripped++; got != usage.ReplaceAllString(sent.String(), "") {
				t.Errorf("the server sent\n%s\nand the client got\n%s", sent, got)
			}
		}
	}
	return stripped
}

func TestRealClientsAndEnginesThroughTheProxy(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "llama-server")
	ollama := testbench.Program(t, "ollama")
	client := os.Getenv("WATTMARK_TEST_OPENAI_CLIENT")
	if client == "" { // it takes minutes to compile
		testbench.Missing(t, "the program of testdata/openai, built and named in WATTMARK_TEST_OPENAI_CLIENT,")
	}
	for name, engine := range map[string]string{"llama.cpp": testbench.LlamaCpp(t), "Ollama": testbench.Ollama(t)} {
		behind := watch(t, engine)
		p := startProxy(t, nil, behind.url, serve(t).metrics+"--baseline 0")
		before := watch(t, p.url)
		out, err := exec.CommandContext(t.Context(), client, before.url).CombinedOutput()
		if err != nil || bytes.Count(out, []byte("\n")) != 3 {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		for i, line := range strings.Split(strings.TrimSpace(string(out)), "\n") {
			got := gjson.Parse(line)
			receipt := p.own("requests/" + got.Get("ID").Str)
			if (got.Get("Tokens").Int() == 8) != (i != 1) || receipt.Get("output_tokens").Int() != 8 || receipt.Get("token_source").Str != "usage" || receipt.Get("total_j").Num <= 0 {
				t.Errorf("%s: the client got %s, and the proxy says %s", name, line, receipt.Raw)
			}
		}
		if name == "Ollama" {
			home := t.TempDir()
			testbench.Must(t, os.WriteFile(filepath.Join(home, "Modelfile"), []byte("FROM tiny\nPARAMETER num_predict 12\n"), 0o600))
			for _, args := range [][]string{{"create", "brief"}, {"run", "brief", "hello"}, {"list"}} {
				cmd := exec.CommandContext(t.Context(), ollama, args...)
				cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "OLLAMA_HOST=" + before.url, "OLLAMA_NO_CLOUD=1"}
				if out, err = cmd.CombinedOutput(); err != nil {
					t.Fatalf("ollama %v: %v\n%s", args, err, out)
				}
			}
			if sums := p.sums(); !bytes.Contains(out, []byte("brief")) || sums["output_tokens_total{model=brief}"] != 12 {
				t.Errorf("got %s and %v", out, sums)
			}
		}
		if stripped := wantSameBytes(t, behind, before); stripped != 1 {
			t.Errorf("%s: usage was taken from %d replies", name, stripped)
		}
		p.stop()
	}
}

func TestRealPrometheusScrapesTheProxy(t *testing.T) {
	t.Parallel()
	promtool := testbench.SlowProgram(t, "promtool")
	s := serve(t)
	controller, env := serveController(t, s.Card)
	p := startProxy(t, env, s.url, s.metrics+"--baseline 1.5s --meter "+controller)
	prometheus := proxied{p.run, testbench.Prometheus(t, strings.TrimPrefix(p.url, "http://"), "/wattmark/metrics")}
	query := func(expression string) gjson.Result {
		return gjson.Parse(prometheus.send("GET", "/api/v1/query?query="+url.QueryEscape(expression), "").body).Get("data.result.0.value.1")
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	data, err := os.ReadFile(filepath.Join(testbench.Root(), "docs", "grafana-dashboard.json"))
	testbench.Must(t, err)
	testbench.Must(t, json.Unmarshal(data, &dashboard))
	filled := func(expression, model, team string) string {
		return strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h", "$model", model, "$team", team, "$namespace", ".*").Replace(expression)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			eventually(t, "a value of "+target.Expr, func() bool {
				p.chat("a \"quoted\" \\ tenant", 10, 10)
				p.chat("b", 10, 20)
				got := query(filled(target.Expr, ".*", ".*"))
				return got.Exists() && !math.IsNaN(got.Float())
			})
		}
	}
	byModel := dashboard.Panels[0].Targets[0].Expr
	wantAbove(t, query(filled(byModel, "sim", "b")).Float(), 0)
	wantEqual(t, query(filled(byModel, "other", "b")).Exists(), false)
	wantEqual(t, query(filled(byModel, "sim", "c")).Exists(), false)
	wantAbove(t, query("sum(wattmark_wall_power_watts)").Float(), besideTheCardW)
	wantBelow(t, query("sum(wattmark_power_watts)").Float(), besideTheCardW)
	if ratio := query("(sum(wattmark_request_energy_joules_total) + sum(wattmark_unattributed_energy_joules_total)) / sum(wattmark_energy_joules_total)"); math.Abs(ratio.Float()-1) > 1e-9 {
		t.Errorf("the tenants and idle make %s of the total", ratio)
	}
	check := exec.CommandContext(t.Context(), promtool, "check", "metrics")
	check.Stdin = strings.NewReader(p.send("GET", "/wattmark/metrics", "").body)
	if out, err := check.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("promtool: %v\n%s", err, out)
	}
	p.stop()
}

func TestLlamaCppsCountOfOnePromptIsNotABatchs(t *testing.T) {
	t.Parallel()
	p := startProxy(t, nil, testbench.LlamaCpp(t), "--sensor cpu-model --baseline 0")
	reply := p.send("POST", "/v1/completions", `{"max_tokens":4,"prompt":["the fox","the quick brown fox"]}`)
	receipt := p.own("requests/" + reply.id())
	p.stop()
	if got := receipt.Get("[status,input_tokens]").Raw; got != `["done",null]` {
		t.Errorf("got %s", receipt.Raw)
	}
}
