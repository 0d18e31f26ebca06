package proxy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestOnlyUsageIsStrippedHoweverTheBytesAreCut(t *testing.T) {
	events := map[string]bool{ // whether it goes
		`data: {"choices":[{"delta":{"content":"\"usage\""}}],"usage":null}`: false,
		`data: {"choices":[{"text":"a"}],"usage":{"completion_tokens":1}}`:   false,
		`data: {"choices":[],"prompt_filter_results":[],"usage":null}`:       false,
		`data: {"error":"x","usage":{}}`:                                     false,
		": ping":                                                             false,
		"data: [DONE]":                                                       false,
		`data: {"choices":[],"usage":{"completion_tokens":1}}`:               true,
		"event: message\ndata:{\ndata:" + `"usage":{"completion_tokens":1}}`: true,
	}
	testbench.Property(t, func(t *rapid.T) {
		var sent, want strings.Builder
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		for _, event := range rapid.SliceOf(rapid.SampledFrom(slices.Sorted(maps.Keys(events)))).Draw(t, "events") {
			framed := strings.ReplaceAll(event+"\n\n", "\n", lineEnd)
			if sent.WriteString(framed); !events[event] {
				want.WriteString(framed)
			}
		}
		s := stripper{drops: onlyUsage}
		var got []byte
		for rest := sent.String(); rest != ""; {
			n := min(len(rest), rapid.IntRange(1, 90).Draw(t, "piece"))
			got, rest = s.filter(got, []byte(rest[:n])), rest[n:]
		}
		if string(got) != want.String() {
			t.Fatalf("got %q before any flush, want %q", got, want.String())
		}
		if torn := string(s.flush(s.filter(nil, []byte("data: {")))); torn != "data: {" {
			t.Fatalf("a torn event came as %q", torn)
		}
	})
}

func TestAnEndlessEventIsNotHeld(t *testing.T) {
	s := stripper{drops: onlyUsage}
	line := "data: " + strings.Repeat("x", maxHeldBytes)
	if got := s.filter(s.filter(nil, []byte(line)), []byte("y")); string(got) != line+"y" {
		t.Errorf("%d of %d bytes passed", len(got), len(line)+1)
	}
}
