package served

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestPromptsSpreadOverBothLengthsAndNeverRepeat(t *testing.T) {
	p, err := newPrompts(Spread{Runs: 20, Repetitions: 2, MaxInput: 1000, MaxOutput: 200, Seed: 1})
	testbench.Must(t, err)
	lengths := map[[2]int]int{}
	starts := map[string]bool{}
	for run := range p.Runs {
		item := p.item(run)
		words := strings.Fields(strings.TrimSuffix(item.Prompt, instruction))
		lengths[[2]int{len(words), item.OutputTokens}]++
		starts[strings.Join(words[:4], " ")] = true
	}
	for _, corner := range [][2]int{{16, 8}, {16, 200}, {1000, 8}, {1000, 200}} {
		if lengths[corner] != 2 {
			t.Errorf("want %v twice; got %v", corner, lengths)
		}
	}
	if len(lengths) != 10 {
		t.Errorf("want 10 pairs of lengths; got %v", lengths)
	}
	if len(starts) != 20 {
		t.Errorf("want 20 starts; got %d", len(starts))
	}
}

// connect is three runs against that handler.
func connect(t *testing.T, endpointType, model string, handler http.HandlerFunc) *Requests {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r, err := New(protocol.Target{URL: server.URL, Model: model, Type: endpointType}, Spread{Runs: 3, Repetitions: 1, MaxInput: 20, MaxOutput: 20})
	testbench.Must(t, err)
	t.Cleanup(r.Close)
	return r
}

func codes(warnings notice.List) string {
	var all []string
	for _, w := range warnings {
		all = append(all, string(w.Code))
	}
	return strings.Join(all, " ")
}

func TestColdAndFailedRequestsAreSkippedAndSaidSo(t *testing.T) {
	loads := make(chan time.Duration, 2)
	loads <- 2 * time.Second
	loads <- 0
	close(loads)
	r := connect(t, "ollama", "m", func(w http.ResponseWriter, _ *http.Request) {
		load, more := <-loads
		if !more {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprintf(w, `{"response":"a","done":true,"prompt_eval_count":5,"eval_count":7,"load_duration":%d}`, load)
	})
	for run, want := range []estimate.Size{{}, {Input: 5, Output: 7}, {}} {
		size, err := r.run(t.Context(), run)
		testbench.Must(t, err)
		if size != want {
			t.Errorf("run %d: got %v, want %v", run, size, want)
		}
	}
	if got := codes(r.Warnings()); got != "requests_failed cold_start" {
		t.Errorf("got the warnings %s", got)
	}
}

func TestAnotherModelThanWasAskedForIsWarnedOf(t *testing.T) {
	for name, c := range map[string]struct {
		asked     string
		answering []string
		want      string
	}{
		"the one listed": {"small", []string{"small"}, ""},
		"one not listed": {"large", []string{"small"}, "model_not_listed"},
		"a mixture":      {"small", []string{"small", "tiny"}, "model_varied"},
	} {
		t.Run(name, func(t *testing.T) {
			var replies atomic.Int64
			r := connect(t, "chat", c.asked, func(w http.ResponseWriter, request *http.Request) {
				if request.Method == http.MethodGet {
					fmt.Fprint(w, `{"data":[{"id":"small"}]}`)
					return
				}
				model := c.answering[int(replies.Add(1))%len(c.answering)]
				fmt.Fprintf(w, `{"model":%q,"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, model, request.ContentLength/5)
			})
			testbench.Must(t, r.prepare(t.Context()))
			for run := range 3 {
				_, err := r.run(t.Context(), run)
				testbench.Must(t, err)
			}
			if got := codes(r.Warnings()); got != c.want {
				t.Errorf("got %v, want %q", r.Warnings(), c.want)
			}
		})
	}
}
