package spec

import (
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestEachAddressCountsOnceAndIsStoredWithoutItsPassword(t *testing.T) {
	given := Settings{"task.models": {Value: "m"}, endpointURLs: {Value: []any{"localhost:1", "http://me:hunter22@localhost:2", "http://localhost:1"}}}
	e, err := given.Profile(nil, func(string) string { return "" })
	testbench.Must(t, err)
	stored := e.Redacted().Endpoint.URLs
	if len(stored) != 2 || strings.Contains(stored[1], "hunter22") {
		t.Errorf("it stores %q", stored)
	}
	if !slices.Equal(e.Endpoint.Addresses(), []string{"http://localhost:1", "http://me:hunter22@localhost:2"}) {
		t.Errorf("it sends to %q", e.Endpoint.Addresses())
	}
	if safe, _ := redact(endpointURLs, given[endpointURLs].Value); strings.Contains(Text(safe), "hunter22") {
		t.Errorf("its settings hold %s", Text(safe))
	}
}
