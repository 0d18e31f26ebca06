package sim

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// cacheTokens is about what 60 GB of key-value cache holds of the model.
const cacheTokens = 480_000

// engineMetrics is what the server counts of itself. As in vLLM, a prompt is counted with its
// first token, and each output token as it is made.
type engineMetrics struct {
	mu                              sync.Mutex
	requests, input, cached, output int
	inFlight, heldTokens            int
}

func (m *engineMetrics) begin(j *job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight++
	m.heldTokens += j.input
}

// token counts the job's nth.
func (m *engineMetrics) token(j *job, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.output++
	m.heldTokens++
	if n == 1 {
		m.input += j.input
		m.cached += j.cached
	}
}

func (m *engineMetrics) end(j *job, made int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight--
	m.heldTokens -= j.input + made
	if made == j.output {
		m.requests++
	}
}

// write gives them under vLLM's names.
func (m *engineMetrics) write(w io.Writer, model string, started time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	metric := func(name, kind, help string, value float64) {
		fmt.Fprintf(w, "# HELP vllm:%s %s\n# TYPE vllm:%[1]s %[3]s\nvllm:%[1]s{engine=\"0\",model_name=%[4]s} %[5]s\n",
			name, help, kind, quoteLabel(model), strconv.FormatFloat(value, 'f', -1, 64))
	}
	running := min(m.inFlight, maxBatch)
	metric("request_success_total", "counter", "Requests that ran to their end.", float64(m.requests))
	metric("prompt_tokens_total", "counter", "Input tokens, cached or not.", float64(m.input))
	metric("prefix_cache_hits_total", "counter", "Input tokens from the cache.", float64(m.cached))
	metric("generation_tokens_total", "counter", "Output tokens.", float64(m.output))
	metric("num_preemptions_total", "counter", "Requests put out of the batch, which none is.", 0)
	metric("num_requests_running", "gauge", "Requests in the batch.", float64(running))
	metric("num_requests_waiting", "gauge", "Requests in the queue.", float64(m.inFlight-running))
	metric("kv_cache_usage_perc", "gauge", "The share of the key-value cache in use.", min(1, float64(m.heldTokens)/cacheTokens))
	fmt.Fprintf(w, "# HELP process_start_time_seconds When it started.\n# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %.3f\n",
		float64(started.UnixMilli())/1000)
}

// quoteLabel writes a label's value as Prometheus's text format does.
func quoteLabel(value string) string {
	return `"` + labelEscapes.Replace(value) + `"`
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
