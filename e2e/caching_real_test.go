//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// cachedShare is how much of the runs' input the server says that it had cached, beyond
// the tokens that its template puts before each prompt.
func cachedShare(t *testing.T, template int, runs ...*result.Result) float64 {
	t.Helper()
	var input, cached, requests int
	for _, r := range runs {
		if r.Requests.Failed > r.Requests.CutOff {
			t.Fatalf("requests failed: %v", r.Requests.Errors)
		}
		for _, row := range requestRows(t, r.Dir) {
			if row.InputTokens == nil { // the window's end cut it off
				continue
			}
			if row.CachedTokens == nil {
				t.Fatalf("the server did not count the cached tokens of request %d", row.ID)
			}
			input += *row.InputTokens - template
			cached += max(0, *row.CachedTokens-template)
			requests++
		}
	}
	t.Logf("%d requests had %d tokens beyond the template, of which %d were cached", requests, input, cached)
	return float64(cached) / float64(input)
}

// checkCache sends four prompts many times over to a server of the real chat model.
func checkCache(t *testing.T, url string) {
	// SmolLM2's default system message, and the start of the user's turn.
	const template = 24
	var lines []string
	for _, sea := range []string{"North", "Baltic", "Red", "Black"} {
		lines = append(lines, fmt.Sprintf("%s%s Why is the %s Sea salty?", preamble, strings.Repeat("Rivers carry salt from the rocks. ", 5), sea))
	}
	file := fileOf(t, "seas.txt", lines...)
	settings := "engine=endpoint endpoint.url=" + url + " task.model=chat task.max_output_tokens=2 measurement.sensors=[none] task.dataset.source=" + file
	flags := "-m chat -u " + url + " --endpoint-type chat --sensor none --baseline 0 --osl 2 --request-count 6 --input-file " + file

	t.Run("a server run", func(t *testing.T) {
		const traffic = " serving_mode=server server.traffic.concurrency=2 server.traffic.window_requests=12 server.warmup.duration_seconds=1"
		if share := cachedShare(t, template, runSettings(t, nil, settings+traffic).wait(0).result()); !(share < 0.05) {
			t.Errorf("%.1f %% was cached", 100*share)
		}
	})
	t.Run("a sweep of three cycles", func(t *testing.T) {
		s := start(t, nil, strings.Fields("analyze --json --sweep-list 1,2 --cycles 3 "+flags)...).wait(0).study()
		runs := mapped(s.Runs, func(run aggregate.StudyRun) *result.Result {
			r, err := store.Read(filepath.Join(s.Dir, *run.Dir))
			testbench.Must(t, err)
			r.Dir = filepath.Join(s.Dir, *run.Dir)
			return r
		})
		if share := cachedShare(t, template, runs...); !(share < 0.05) {
			t.Errorf("%.1f %% was cached", 100*share)
		}
	})
	t.Run("exact repeats, to show that it caches", func(t *testing.T) {
		res := start(t, nil, strings.Fields("profile --json --repeat-prompts "+flags)...).wait(0).result()
		if share := cachedShare(t, template, res); !(share > 0.3) {
			t.Errorf("only %.1f %% was cached", 100*share)
		}
	})
}

func TestRealLlamaCppCachesNoPrompt(t *testing.T) { checkCache(t, testbench.ChatLlamaCpp(t)) }

func TestRealVLLMCachesNoPrompt(t *testing.T) { checkCache(t, testbench.VLLM(t)) }
