//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A witness stands between wattmark and an engine, and keeps what the engine sent.
type witness struct {
	url     string
	mu      sync.Mutex
	replies []*bytes.Buffer
	server  *httptest.Server
}

func watch(t *testing.T, engineURL string) *witness {
	target, err := url.Parse(engineURL)
	testbench.Must(t, err)
	w := &witness{}
	w.server = httptest.NewServer(&httputil.ReverseProxy{
		// The body is passed on whole, and no connection is kept: a proxy that is
		// still sending when the engine answers would add failures of its own.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if body, _ := io.ReadAll(r.In.Body); len(body) > 0 {
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
		},
		Transport: &http.Transport{DisableKeepAlives: true},
		ModifyResponse: func(resp *http.Response) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			kept := new(bytes.Buffer)
			w.replies = append(w.replies, kept)
			resp.Body = struct {
				io.Reader
				io.Closer
			}{io.TeeReader(resp.Body, kept), resp.Body}
			return nil
		},
	})
	t.Cleanup(w.server.Close)
	w.url = w.server.URL
	return w
}

// counted closes the witness, and adds up the engine's own counts. llama.cpp's are
// taken from its timings, which wattmark does not read.
func (w *witness) counted() (input, output int) {
	w.server.Close()
	for _, reply := range w.replies {
		for line := range strings.Lines(reply.String()) {
			var doc struct {
				PromptEvalCount int `json:"prompt_eval_count"`
				EvalCount       int `json:"eval_count"`
				Usage           struct {
					Prompt     int `json:"prompt_tokens"`
					Completion int `json:"completion_tokens"`
				}
				Timings *struct {
					Cache     int `json:"cache_n"`
					Prompt    int `json:"prompt_n"`
					Predicted int `json:"predicted_n"`
				}
			}
			if json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &doc) != nil {
				continue
			}
			if timings := doc.Timings; timings != nil {
				input, output = input+timings.Cache+timings.Prompt, output+timings.Predicted
			} else {
				input, output = input+doc.PromptEvalCount+doc.Usage.Prompt, output+doc.EvalCount+doc.Usage.Completion
			}
		}
	}
	return input, output
}

// checkCounts profiles an engine on real prompts, streamed and not.
func checkCounts(t *testing.T, engineURL, flags string) {
	for _, streaming := range []string{" --streaming", ""} {
		t.Run(flags+streaming, func(t *testing.T) {
			w := watch(t, engineURL)
			res := profile(t, nil, w.url, flags+streaming+" -m tiny --sensor cpu-model --baseline 0 --concurrency 2 --request-count 6 --osl 16",
				"--input-file", testbench.Data(t, "prompts/aienergyscore.jsonl")).wait(0).result()
			input, output := w.counted()
			c := res.Requests
			t.Logf("wattmark counts %d in and %d out; the engine, %d and %d", *c.InputTokens, *c.OutputTokens, input, output)
			wantEqual(t, c.OK, 6)
			wantEqual(t, *c.InputTokens, input)
			wantEqual(t, *c.OutputTokens, output)
			wantEqual(t, output, 6*16)
			wantEqual(t, *c.TokenSource, "usage")
			wantEqual(t, res.LatencyMS.TTFT != nil, streaming != "")
			wantKnown(t, res.Energy.JPerOutputToken.Estimate)
			wantEqual(t, warning(res, "model_not_listed"), "")
		})
	}
}

func checkCalibration(t *testing.T, res *result.Result) {
	t.Helper()
	got := float64(*res.Requests.InputTokens) / float64(res.Requests.OK)
	t.Logf("prompts of 300 tokens came to %.1f", got)
	if math.Abs(got-300) > 6 || res.Requests.Failed > 0 {
		t.Errorf("want them within 2 %%; got %+v", res.Requests)
	}
}

func generatedByLlamaCpp(t *testing.T, engineURL string) int {
	return counterOf(t, engineURL, "llamacpp:tokens_predicted_total")
}

// counterOf is the one series of that name in an engine's metrics.
func counterOf(t *testing.T, engineURL, name string) int {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, engineURL+"/metrics", nil)
	testbench.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testbench.Must(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	testbench.Must(t, err)
	n, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\d+)`).FindSubmatch(page)[1]))
	testbench.Must(t, err)
	return n
}

// The engines take whole cores, so these two tests run before the parallel ones.

func TestRealLlamaCpp(t *testing.T) {
	t.Parallel()
	engine := testbench.LlamaCpp(t)
	checkCounts(t, engine, "--endpoint-type chat")
	checkCounts(t, engine, "--endpoint-type completions")

	t.Run("directly, against its metrics", func(t *testing.T) {
		before := generatedByLlamaCpp(t, engine)
		res := profile(t, nil, engine, prompts(t)+"-m tiny --streaming --concurrency 2 --request-count 60 --osl 20 --output-tokens-stddev 5 --output-tokens-mean-deterministic").wait(0).result()
		c, generated := res.Requests, generatedByLlamaCpp(t, engine)-before
		wantEqual(t, c.OK, 60)
		wantEqual(t, *c.OutputTokens, generated)
		wantEqual(t, *c.AskedOutputTokens, generated)
		shows(t, "tagged", res.Setup.Prompts)
	})
	t.Run("synthetic prompts", func(t *testing.T) {
		checkCalibration(t, profile(t, nil, engine, "-m tiny --sensor none --isl 300 --osl 2").wait(0).result())
	})
	t.Run("its timings, where no usage is asked for", func(t *testing.T) {
		c := profile(t, nil, engine, prompts(t)+"-m tiny --streaming --osl 16 --extra-inputs stream_options:null").wait(0).result().Requests
		shows(t, "usage 160 true", *c.TokenSource, *c.OutputTokens, c.InputTokens != nil)
	})
	t.Run("its tokenizer, as its usage covers one reply of several", func(t *testing.T) {
		res := profile(t, nil, engine, prompts(t)+"-m tiny --streaming --osl 8 --extra-inputs n:2").wait(0).result()
		// Reading text back may add a token for the leading space.
		c := res.Requests
		wantEqual(t, *c.TokenSource, "tokenizer")
		wantAtLeast(t, *c.OutputTokens, 150)
		wantAtMost(t, *c.OutputTokens, 170)
		wantKnown(t, c.InputTokens)
	})
	t.Run("a prompt past its context", func(t *testing.T) {
		if res := profile(t, nil, engine, "-m tiny --sensor none --streaming --isl 60000").wait(1).result(); !strings.Contains(res.Error, "context") {
			t.Errorf("got %q", res.Error)
		}
	})
}

func TestRealOllama(t *testing.T) {
	t.Parallel()
	// Left to itself, this Ollama would unload the model within the baseline.
	engine := testbench.Ollama(t, "OLLAMA_KEEP_ALIVE=1s")
	t.Run("stays loaded through the baseline", func(t *testing.T) {
		w := watch(t, engine)
		res := profile(t, nil, w.url, "--endpoint-type ollama -m tiny --sensor cpu-model --baseline 2s --osl 4 --request-count 2",
			"--input-file", testbench.Data(t, "prompts/aienergyscore.jsonl")).wait(0).result()
		if _, output := w.counted(); res.Requests.Cold != 0 || output != 8 {
			t.Errorf("got %+v; it generated %d", res.Requests, output)
		}
	})
	for _, d := range dialects {
		checkCounts(t, engine, d.flags)
	}
	t.Run("synthetic prompts", func(t *testing.T) {
		checkCalibration(t, profile(t, nil, engine, "--endpoint-type ollama -m tiny --sensor none --isl 300 --osl 2").wait(0).result())
	})
	t.Run("an unknown model", func(t *testing.T) {
		for _, d := range dialects {
			if res := profile(t, nil, engine, d.flags+" -m absent --sensor none").wait(1).result(); !strings.Contains(res.Error, "not found); give a model") {
				t.Errorf("%s: got %q", d.name, res.Error)
			}
		}
	})
	t.Run("a cold request is flagged", func(t *testing.T) {
		res := profile(t, nil, engine, prompts(t)+"--endpoint-type ollama -m tiny --osl 2 --request-count 2 --extra-inputs keep_alive:0 --request-rate 0.5").wait(0).result()
		if row := requestRows(t, res.Dir)[1]; !row.Cold {
			t.Errorf("the load took %g s", *row.ModelLoadS)
		}
		wantWarning(t, res, "cold_start", "waited for the model")
	})
}
