package requestlog

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/table"
)

// No row is lost or made up, and each request's times are in order.
func FuzzRequestLog(f *testing.F) {
	f.Add("start_s,first_token_s,end_s,input_tokens,ok\n12,13,17,1000,true\n21,,,,false\n")
	f.Add("Timestamp;TTFT (ms);Latency (s);Prompt tokens;Status\n2024-04-05T08:00:12+02:00;1000;5;1.000;200\n")
	f.Add(`{"start":1712296821,"latency_s":7e9,"error":"x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := table.New("log", strings.NewReader(text))
		var log *Log
		if err == nil {
			log, err = readTable(s, nil, table.Locale{Zone: time.UTC})
		}
		if err != nil {
			if !strings.HasPrefix(err.Error(), "log") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		requests := log.Benchmarks[0].Requests
		if s.Whole && len(requests) != len(s.Head) {
			t.Fatalf("got %d requests from %d rows", len(requests), len(s.Head))
		}
		for _, r := range requests {
			first := *cmp.Or(r.FirstToken, &r.Start)
			if first-r.Start < 0 || *cmp.Or(r.End, &first)-r.Start < first-r.Start || *cmp.Or(r.InputTokens, new(0)) < 0 {
				t.Fatalf("got %+v", r)
			}
		}
	})
}
