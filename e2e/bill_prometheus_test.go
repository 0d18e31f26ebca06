//go:build unix

package e2e

import (
	"encoding/pem"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var october = time.Date(2025, 10, 1, 0, 0, 0, 0, time.UTC)

func (h *history) bill(t testing.TB, status int, more ...string) *run {
	args := []string{"bill", "--json", "--prometheus", h.writer.url, "--from", h.from.Format(time.RFC3339), "--to", h.to.Format(time.RFC3339)}
	return start(t, nil, append(args, more...)...).wait(status)
}

// worstError is the furthest that a model's energy or tokens, or the total, is from the truth, in percent.
func (h *history) worstError(t testing.TB, b *bill.Bill) (worst float64) {
	t.Helper()
	joules, tokens := map[string]float64{}, map[string]float64{}
	for _, r := range b.Rows {
		if r.TotalJ.Estimate != nil {
			joules[r.Name(bill.Model)] += r.TotalJ.Estimate.Value
		}
		tokens[r.Name(bill.Model)] += float64(r.OutputTokens)
	}
	total := 0.0
	for model, truth := range h.joules {
		total += truth
		if model != "" {
			t.Logf("%s %q: energy %+.3f %%, tokens %+.3f %%", b.Source, model, 100*(joules[model]/truth-1), 100*(tokens[model]/h.tokens[model]-1))
			worst = max(worst, math.Abs(joules[model]/truth-1), math.Abs(tokens[model]/h.tokens[model]-1))
		}
	}
	return 100 * max(worst, math.Abs(b.TotalJ.Estimate.Value/total-1))
}

func TestRealPrometheusIsBilledWithinOnePercent(t *testing.T) {
	// The limit makes it refuse the queries as they are first asked.
	url := testbench.EmptyPrometheus(t, "--query.max-samples=5000")
	h := writeHistory(t, url, 2, october, october.Add(24*time.Hour), 5*time.Hour)
	for _, series := range []string{"dcgm", "wattmark"} {
		b := h.bill(t, 0, "--series", series).bill()
		wantBelow(t, h.worstError(t, b), 1)
		wantAbove(t, b.Coverage, 0.98)
		wantAbove(t, len(b.MostlyIdle), 0)
		wantEqual(t, len(b.Nodes), 2)
	}
	wantEqual(t, h.bill(t, 0).bill().Source, "wattmark")

	one := h.bill(t, 0, "--series", "dcgm", "--match", "Hostname=node-1", "--by", "namespace").bill()
	wantEqual(t, len(one.Nodes), 1)
	wantEqual(t, one.Rows[0].Name(bill.Namespace), "serving")

	// As PromQL, this value would match every series.
	wantText(t, h.bill(t, 2, "--match", `job=x"} or {job=~".+`).stderr.String(), "has no energy from")
	empty := start(t, nil, "bill", "--json", "--prometheus", url, "--month", "2025-06").wait(2)
	wantText(t, empty.stderr.String(), "has no energy from 2025-06-01 00:00:00 UTC to 2025-07-01 00:00:00 UTC")
	wantEqual(t, empty.stdout.Len(), 0)
}

func TestRealPrometheusAndAProxysFoldersGiveTheSameBill(t *testing.T) {
	s := serve(t)
	began := time.Now().Add(-time.Second)
	p := startProxy(t, nil, s.url, s.metrics+"--baseline 0")
	url := testbench.Prometheus(t, strings.TrimPrefix(p.url, "http://"), "/wattmark/metrics")
	p.chat("search", 20, 300)
	p.chat(`a "team"`, 20, 150)
	var scraped *bill.Bill
	eventually(t, "both requests in Prometheus", func() bool {
		time.Sleep(time.Second)
		r := start(t, nil, "bill", "--json", "--by", "tenant", "--prometheus", url, "--from", began.Format(time.RFC3339))
		if r.cmd.Wait() != nil {
			return false
		}
		scraped = r.bill()
		return scraped.OutputTokens == 450
	})
	p.stop()
	stored := start(t, nil, "bill", "--json", "--by", "tenant", filepath.Join(p.cmd.Dir, "results")).wait(0).bill()
	wantEqual(t, scraped.Basis, stored.Basis)
	wantEqual(t, scraped.Nodes[0].Host, stored.Nodes[0].Host)
	joules := map[string]float64{}
	for _, r := range scraped.Rows {
		joules[r.Name(bill.Tenant)] = r.TotalJ.Estimate.Value
	}
	for _, r := range stored.Rows {
		if r.Name(bill.Tenant) != "" {
			wantNear(t, joules[r.Name(bill.Tenant)]/r.TotalJ.Estimate.Value, 1, 0.1)
		}
	}
	wantEqual(t, len(stored.Rows), 3)
}

func TestAPrometheusThatDoesNotAnswerGivesNoBill(t *testing.T) {
	t.Parallel()
	const token = "s3cret-of-the-bill"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.Split(r.URL.Path, "/")[1] {
		case "denying":
			http.Error(w, "no such key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case "failing":
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprintf(w, `{"status":"error","errorType":"execution","error":"no store for %s"}`, token)
		case "moved":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case "dying":
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprint(w, "<html>Sign in</html>")
		}
	}))
	defer server.Close()
	for url, fix := range map[string]string{
		fmt.Sprint("127.0.0.1:", testbench.FreePort(t)): "check that it is running",
		server.URL + "/dying":                           "check that it is running",
		server.URL + "/denying":                         "WATTMARK_PROMETHEUS_TOKEN",
		server.URL + "/failing":                         "no store for REDACTED",
		server.URL + "/moved":                           "redirects",
		server.URL + "/page":                            "shows a page",
	} {
		r := start(t, []string{"WATTMARK_PROMETHEUS_TOKEN=" + token}, "bill", "--json", "--prometheus", url, "--month", "2025-10").wait(1)
		wantText(t, r.stderr.String(), fix)
		wantNoText(t, r.stderr.String(), token)
		wantEqual(t, r.stdout.Len(), 0)
	}
}

func TestPrometheusGetsItsCredentialsOverTLS(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		isKnown := r.Header.Get("Authorization") == "Bearer key" || user+":"+password == "ann:word"
		if !isKnown || r.Header.Get("X-Scope-OrgID") != "gpu" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"matrix","result":[]}}`)
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	testbench.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	args := []string{"bill", "--month", "2025-10", "--prometheus-tenant", "gpu", "--prometheus", server.URL}
	wantText(t, start(t, nil, args...).wait(1).stderr.String(), "--prometheus-ca")

	args = append(args, "--prometheus-ca", authority)
	wantText(t, start(t, nil, args...).wait(1).stderr.String(), "401")
	for _, env := range [][]string{{"WATTMARK_PROMETHEUS_TOKEN=key\n"}, {"WATTMARK_PROMETHEUS_USER=ann", "WATTMARK_PROMETHEUS_PASSWORD=word"}} {
		wantText(t, start(t, env, args...).wait(2).stderr.String(), "has no energy")
	}

	inURL := start(t, nil, "bill", "--month", "2025-10", "--prometheus", strings.Replace(server.URL, "//", "//ann:hunter2@", 1)).wait(2)
	wantText(t, inURL.stderr.String(), "WATTMARK_PROMETHEUS_PASSWORD")
	wantNoText(t, inURL.stderr.String(), "hunter2")
}
