package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// checkTypedRoutes sends one conversation through chat, Responses and Messages, streamed and not. A
// server renders it alike for each, so all must count the same input, though all but the first find
// it in the cache. It returns the tokens of them all.
func checkTypedRoutes(t *testing.T, url string) (sum tokens) {
	const requests, limit = 2, 8
	file := fileOf(t, "talk.jsonl", `{"temperature":0,"messages":[{"role":"system","content":"Answer at great length."},{"role":"user","content":"Is the sea salty?"},`+
		`{"role":"assistant","content":"It is."},{"role":"user","content":"Write a long story about why."}]}`)
	var want tokens
	for _, api := range []string{"chat", "responses", "responses --streaming", "messages", "messages --streaming"} {
		flags := fmt.Sprintf("--endpoint-type %s -m chat --sensor none --repeat-prompts --request-count %d --osl %d", api, requests, limit)
		res := profile(t, nil, url, flags, "--input-file", file).wait(0).result()
		got := tokensOf(res)
		if api == "chat" {
			want = tokens{got.In, requests * limit}
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", api, got, want)
		}
		wantEqual(t, *res.Requests.TokenSource, "usage")
		wantEqual(t, warning(res, "other_clients"), "")
		// The first of eight tokens comes well before the end.
		first, whole := res.LatencyMS.TTFT, res.LatencyMS.Request
		if (first != nil) != strings.HasSuffix(api, "--streaming") || first != nil && first.P50 >= whole.P50 {
			t.Errorf("%s: the first token came after %+v ms of %+v", api, first, whole)
		}
		cached := 0
		if res.Requests.CachedTokens != nil {
			cached = *res.Requests.CachedTokens
		}
		t.Logf("%s: %+v, %d cached; in %.0f ms", api, got, cached, whole.P50)
		sum.In += got.In
		sum.Out += got.Out
	}
	return sum
}
