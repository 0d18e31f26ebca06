package aiperf

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheCommandsThatHaveAIPerfsFlagsAreRewritten(t *testing.T) {
	for _, line := range []string{
		"measure --requests f -- aiperf profile --gpu-telemetry --concurrency 1,2 --url a:1 b:2",
		"profile -m a -- --server-metrics",
		"analyze --concurrency 1,2",
	} {
		args := strings.Fields(line)
		if got := RewriteArgs(args); !slices.Equal(got, args) {
			t.Errorf("%s became %v", line, got)
		}
	}
}

func FuzzRewriteArgs(f *testing.F) {
	f.Add("--gpu-telemetry --concurrency=1,2 --isl-stddev 1.0 -H a:1 b:2 --server-metrics")
	f.Fuzz(func(t *testing.T, line string) {
		got := RewriteArgs(append([]string{"profile"}, strings.Fields(line)...))
		if got[0] != "profile" {
			t.Errorf("got %v", got)
		}
	})
}
