//go:build unix

package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// phaseSecondsOfLlamaCpp is the time that its slots have spent on prompts and on replies.
func phaseSecondsOfLlamaCpp(t *testing.T, url string) (prompts, replies float64) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	testbench.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	testbench.Must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	testbench.Must(t, err)
	read := func(name string) float64 {
		found := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\S+)`).FindSubmatch(page)
		seconds, err := strconv.ParseFloat(string(found[1]), 64)
		testbench.Must(t, err)
		return seconds
	}
	return read("prompt_seconds_total"), read("tokens_predicted_seconds_total")
}

// The card's power is flat, so prefill's true share is that of the slots' time.
func TestRealLlamaCppsQueueIsNotCalledPrefill(t *testing.T) {
	engine := testbench.LlamaCpp(t) // which has two slots
	const lengths = " --isl 300 --synthetic-input-tokens-stddev 150 --osl 150 --output-tokens-stddev 50 --output-tokens-mean-deterministic "
	res := profile(t, nil, engine, "-m tiny --endpoint-type completions --streaming --concurrency 10 -p 10000"+lengths+serve(t).metrics).wait(0).result()
	prompts, replies := phaseSecondsOfLlamaCpp(t, engine)
	truth := prompts / (prompts + replies)
	beforeFirstToken := res.LatencyMS.TTFT.Avg / res.LatencyMS.Request.Avg
	prefill := res.Energy.Attribution.PrefillJ.Per(res.Energy.TotalJ.Estimate.Value)
	t.Logf("%.2f of a request's time is before its first token; prefill is %.3f by the server, and %+v by the result %s", beforeFirstToken, truth, prefill.Estimate, prefill.Reason)
	if prefill.Estimate == nil {
		wantNull(t, prefill, "waiting")
		return
	}
	if prefill.Estimate.Value > (truth+beforeFirstToken)/2 {
		t.Error("that is nearer to the wait than to the server's figure")
	}
}
