//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A cachingServer spends nearly half of a request's time on its prompt, unless it has seen its
// start. It does not report cache hits, as vLLM by default does not.
type cachingServer struct {
	seen  *sync.Map
	card  *sim.Card
	watts float64

	mu       sync.Mutex
	inFlight int
}

func (s *cachingServer) busy(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight += change
	if s.inFlight > 0 {
		s.card.Draw(s.watts)
	} else {
		s.card.Rest()
	}
}

func (s *cachingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const prefill, decode = 900 * time.Millisecond, 1100 * time.Millisecond
	if r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // a part of one has no prompt
	prompt := gjson.GetBytes(body, "messages.0.content").Str
	s.busy(1)
	defer s.busy(-1)
	if _, cached := s.seen.LoadOrStore(fmt.Sprintf("%.64s", prompt), true); !cached {
		time.Sleep(prefill)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"}}]}`+"\n\n")
	_ = http.NewResponseController(w).Flush() // a client that has gone fails the run
	time.Sleep(decode)
	fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"b"},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":128}}`+"\n\ndata: [DONE]\n\n", wordsIn(prompt))
}

// Were the second study's prompts answered from the cache, that would hide the regression.
func TestTheManualsGateCatchesARegressionOnAServerThatCaches(t *testing.T) {
	t.Parallel()
	testbench.SlowProgram(t, "jq") // in fifteen runs of two seconds
	script := strings.Replace(scripts(t, scriptForCI)[0], "--request-count 200", "--request-count 8 --baseline 0 --input-file "+tideFile(t, 8), 1)
	measuring, _, _ := strings.Cut(script, "wattmark compare")
	var seen sync.Map
	dir := t.TempDir()
	build := func(script string, watts float64) *run {
		gpu := serve(t)
		server := httptest.NewServer(&cachingServer{seen: &seen, card: gpu.Card, watts: watts})
		t.Cleanup(server.Close)
		env := []string{"URL=" + server.URL, "WATTMARK_DCGM_URL=" + gpu.url + "/metrics", "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
		return runIn(t, t.TempDir(), env, testbench.Program(t, "bash"), "-c", script)
	}
	baseline := filepath.Join(dir, "baseline")
	build(measuring+`cp -r "$dir" `+baseline, 250).wait(0)

	script = strings.Replace(script, "compare baseline", "compare "+baseline, 1)
	unchanged, regressed := build(script, 250), build(script, 300)
	unchanged.wait(0).prints("j_per_output_token is within its limit of +5 %")
	regressed.wait(3).says("j_per_output_token changed by +")
}
