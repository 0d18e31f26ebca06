package importer

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/table"
)

// A log is refused as bad input and leaves nothing, which load checks, or gives a figure within its own interval.
func FuzzPowerLog(f *testing.F) {
	f.Add("timestamp, index, power.draw [W], temperature.gpu\n" + rows(6, func(i int) string { return fmt.Sprintf("%s, %d, 5%d.25 W, 40", stamp(i/2*100), i%2, i) }))
	f.Add("t [s];Energy (kWh);P/kW\n0;1,0;0,5\n1;1,5;N/A\n2;2,5;0,7\n")
	f.Add("10:00:00 5\n10:00:00 6\n10:00:01 7\n10:00:01 7\n10:00:02 6\n10:00:02 5\n")
	f.Fuzz(func(t *testing.T, power string) {
		res, err := load(t, power, "", spec.Import{})
		if err != nil {
			if !strings.Contains(err.Error(), "power.csv") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		if e := res.Energy.TotalJ.Estimate; *res.Window.Seconds <= 0 || e != nil && (e.Value < 0 || e.Low > e.Value || e.High < e.Value) {
			t.Fatalf("got %+v in %g s", e, *res.Window.Seconds)
		}
	})
}

// No row is lost or made up, and each request's times are in order.
func FuzzRequestLog(f *testing.F) {
	f.Add("start_s,first_token_s,end_s,input_tokens,ok\n12,13,17,1000,true\n21,,,,false\n")
	f.Add("Timestamp;TTFT (ms);Latency (s);Prompt tokens;Status\n2024-04-05T08:00:12+02:00;1000;5;1.000;200\n")
	f.Add(`{"start":1712296821,"latency_s":7e9,"error":"x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := table.New("log", strings.NewReader(text))
		var log *requestLog
		if err == nil {
			log, err = readRequests(s, table.Locale{Zone: time.UTC})
		}
		if err != nil {
			if !strings.HasPrefix(err.Error(), "log") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		if s.Whole && len(log.requests) != len(s.Head) {
			t.Fatalf("got %d requests from %d rows", len(log.requests), len(s.Head))
		}
		for _, r := range log.requests {
			first := *cmp.Or(r.FirstToken, &r.Start)
			if first-r.Start < 0 || *cmp.Or(r.End, &first)-r.Start < first-r.Start || *cmp.Or(r.InputTokens, new(0)) < 0 {
				t.Fatalf("got %+v", r)
			}
		}
	})
}
