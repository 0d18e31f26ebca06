package report

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestIntervalsAreRoundedOutwards(t *testing.T) {
	for e, want := range map[energy.Estimate]string{
		{Value: 812.44, Low: 806.9, High: 818.1}:                "812 (806 to 819)",
		{Value: 1234567.8, Low: 1234000.5, High: 1235000.5}:     "1,234,568 (1,234,000 to 1,235,001)",
		{Value: 0.25912, Low: 0.25901, High: 0.25923}:           "0.2591 (0.2590 to 0.2593)",
		{Value: 0.00004567, Low: 0.00003211, High: 0.000059011}: "0.0000457 (0.0000321 to 0.0000591)",
		{High: 0.3903}: "0.00 (0.00 to 0.40)",
		{High: 0.0038}: "0.0000 (0.0000 to 0.0038)",
		{}:             "0 (0 to 0)",
	} {
		if value, interval := FormatEstimate(e); value+" ("+interval+")" != want {
			t.Errorf("%v: got %s (%s), want %s", e, value, interval, want)
		}
	}
}

func TestTextStaysTextOnATerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\u202Eb"
	r := &result.Result{
		Dir: hostile, Status: journal.Failed, Error: hostile, Window: result.Window{Seconds: new(1.0)},
		Warnings: notice.List{{Message: hostile + " too"}},
		Energy:   figures.Energy{JPerOutputToken: figures.Null("none " + hostile), Devices: []figures.Device{{ID: hostile, Kind: "gpu", Name: hostile}}},
	}
	r.Setup.Model, r.Requests.Sent = hostile, 1
	var plain, colored strings.Builder
	testbench.Must(t, Summary(&plain, r, Style{Width: 80, Verbose: true}))
	testbench.Must(t, Summary(&colored, r, Style{Width: 80, Color: true}))
	if strings.ContainsAny(plain.String(), "\x1b\x07\u202E") || strings.Count(plain.String(), "title") != 7 || !strings.Contains(colored.String(), "\x1b[1m") {
		t.Errorf("got %q", plain.String())
	}
}

func TestCSVKeepsFormulasAsTextAndNullsEmpty(t *testing.T) {
	run := &result.Run{
		Log:    &runlog.Log{Requests: runlog.RequestsOf(journal.Request{Start: time.Second, End: new(3 * time.Second), Error: "=SUM(A1), \"x\"\ny"})},
		Origin: 2 * time.Second,
	}
	export, err := ExportAs("CSV")
	testbench.Must(t, err)
	var out strings.Builder
	testbench.Must(t, export(&out, SheetOfRows(store.RequestRows(run)), nil))
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	testbench.Must(t, err)
	for i, want := range []string{
		"id|start_s|first_token_s|end_s|input_tokens|output_tokens|ok|error|total_j|above_idle_j",
		`0|-1||1|||false|'=SUM(A1), "x" y||`,
	} {
		if got := strings.Join(rows[i][:10], "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
