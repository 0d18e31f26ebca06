package bill

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const kWh = energy.JoulesPerKWh

// hour counts from the start of December 2026.
func hour(n float64) time.Time {
	return time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC).Add(energy.Duration(n * 3600))
}

func exactly(joules float64) figures.Figure { return figures.Known(energy.Exactly(joules)) }

func work(model, tenant string, joules float64) result.Usage {
	account := result.Account{Kind: result.Work, Model: model, Tenant: tenant, Namespace: "prod", Replica: model + "-0"}
	return result.Usage{Account: account, Requests: 10, InputTokens: 2000, OutputTokens: 1000, Seconds: 900, TotalJ: exactly(joules)}
}

func idle(model string, joules, seconds float64) result.Usage {
	return result.Usage{Account: result.Account{Kind: result.Idle, Model: model, Namespace: "prod", Replica: model + "-0"}, Seconds: seconds, TotalJ: exactly(joules)}
}

func untold(model string) result.Usage {
	u := work(model, "", 0)
	u.Kind = result.Untold
	u.TotalJ = figures.Null("name its cards")
	return u
}

func ownerless(kind result.UsageKind, joules float64) result.Usage {
	return result.Usage{Account: result.Account{Kind: kind}, TotalJ: exactly(joules)}
}

// anHour is a period of a host with one card.
func anHour(host string, from float64, usage ...result.Usage) *result.Result {
	total := exactly(0)
	for _, u := range usage {
		if u.TotalJ.Estimate != nil {
			total = total.Plus(u.TotalJ)
		}
	}
	res := &result.Result{Format: result.Format, Status: journal.Complete, Usage: usage}
	res.Window = result.Window{Start: new(hour(from)), Seconds: new(3600.0)}
	res.Setup.Setup = journal.Setup{Command: "proxy", Host: host}
	res.Energy = figures.Energy{
		Scope: []sensor.Kind{sensor.GPU}, Basis: new(sensor.Measured), TotalJ: total,
		Devices: []figures.Device{{ID: "GPU-" + host, Host: host, Kind: sensor.GPU, TotalJ: total}},
	}
	return res
}

// stored writes periods, each in a folder of its host's.
func stored(t testing.TB, periods ...*result.Result) (root string) {
	t.Helper()
	root = t.TempDir()
	for i, res := range periods {
		dir := filepath.Join(root, res.Setup.Host, "results", fmt.Sprint(i))
		testbench.Must(t, os.MkdirAll(dir, 0o777))
		var text bytes.Buffer
		testbench.Must(t, store.EncodeJSON(&text, res))
		testbench.Must(t, os.WriteFile(filepath.Join(dir, "result.json"), text.Bytes(), 0o666))
	}
	return root
}

// billOf also checks that the rows add up.
func billOf(t *testing.T, q Query, roots ...string) *Bill {
	t.Helper()
	if q.By == nil {
		q.By = []Key{Model}
	}
	b, err := FromFolders(t.Context(), roots, q)
	testbench.Must(t, err)
	joules, tokens := 0.0, 0
	for _, r := range b.Rows {
		joules += size(r)
		tokens += r.OutputTokens
	}
	wantValue(t, b.TotalJ, joules)
	wantEqual(t, b.OutputTokens, tokens)
	return b
}

func wantRefusal(t *testing.T, q Query, root, text string) {
	t.Helper()
	_, err := FromFolders(t.Context(), []string{root}, q)
	wantError(t, err, text)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// rowNamed takes the row's keys, joined by slashes, and for one that is not work its kind.
func rowNamed(t *testing.T, b *Bill, name string) Row {
	t.Helper()
	var seen []string
	for _, r := range b.Rows {
		var parts []string
		for _, key := range b.By {
			parts = append(parts, r.Name(key))
		}
		own := strings.TrimSuffix(strings.Join(parts, "/")+":"+string(r.Kind), ":work")
		if own == name {
			return r
		}
		seen = append(seen, own)
	}
	t.Fatalf("no row is %q, among %q", name, seen)
	return Row{}
}

func wantValue(t *testing.T, f figures.Figure, want float64) {
	t.Helper()
	if f.Estimate == nil {
		t.Fatalf("got null (%s), want %g", f.Reason, want)
	}
	wantClose(t, f.Estimate.Value, want)
}

func wantClose(t *testing.T, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6*math.Abs(want)) {
		t.Errorf("got %g, want %g", got, want)
	}
}

func wantNull(t *testing.T, f figures.Figure, text string) {
	t.Helper()
	if f.Estimate != nil || !strings.Contains(f.Reason, text) {
		t.Errorf("got %v (%s), want null with %q", f.Estimate, f.Reason, text)
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantWarning(t *testing.T, b *Bill, code notice.Code, text string) {
	t.Helper()
	for _, w := range b.Warnings {
		if w.Code == code && strings.Contains(w.Message, text) {
			return
		}
	}
	t.Errorf("no warning is %s with %q, among %v", code, text, b.Warnings)
}
