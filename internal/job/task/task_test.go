package task

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheLastLineIsFoundHoweverItIsWritten(t *testing.T) {
	for _, text := range []string{"12", "a\n12\n", "7\r\n 12 \r\n\r\n", "50%\r12\n", strings.Repeat("x", 5000) + "\n12"} {
		var last lastLine
		for i := range text {
			io.WriteString(&last, text[i:i+1])
		}
		if got := last.String(); got != "12" {
			t.Errorf("%.20q gives %q", text, got)
		}
	}
}

func TestPromptsSpreadOverBothLengthsAndNeverRepeat(t *testing.T) {
	p, err := NewPrompts(Lengths{Runs: 20, Repetitions: 2, MaxInput: 1000, MaxOutput: 200}, "", 1)
	testbench.Must(t, err)
	lengths, starts := map[[2]int]int{}, map[string]bool{}
	for run := range p.Runs {
		prompt := p.prompt(run)
		words := strings.Fields(strings.TrimSuffix(prompt.Texts[0], instruction))
		lengths[[2]int{len(words), prompt.MaxTokens}]++
		starts[strings.Join(words[:4], " ")] = true
	}
	for _, corner := range [][2]int{{16, 8}, {16, 200}, {1000, 8}, {1000, 200}} {
		if lengths[corner] != 2 || len(lengths) != 10 || len(starts) != 20 {
			t.Errorf("want %v twice among 10 pairs, and 20 starts; got %v and %d", corner, lengths, len(starts))
		}
	}
}

func TestColdAndFailedRequestsAreSkippedAndSaidSo(t *testing.T) {
	var load time.Duration
	status := http.StatusOK
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"response":"a","done":true,"prompt_eval_count":5,"eval_count":7,"load_duration":%d}`, load)
	}))
	defer server.Close()
	prompts, err := NewPrompts(Lengths{Runs: 3, Repetitions: 1, MaxInput: 20, MaxOutput: 20}, "", 1)
	testbench.Must(t, err)
	r, err := NewRequests(Server{URL: server.URL, Model: "m", Type: "ollama"}, prompts)
	testbench.Must(t, err)
	defer r.Close()
	var sizes [3]estimate.Size
	for run, change := range []func(){func() { load = 2 * time.Second }, func() { load = 0 }, func() { status = http.StatusBadRequest }} {
		change()
		sizes[run], err = r.Run(t.Context(), run)
		testbench.Must(t, err)
	}
	var o record.Outcome
	if r.Explain(&o); sizes != [3]estimate.Size{1: {Input: 5, Output: 7}} || len(o.Warnings) != 2 {
		t.Errorf("got %v and %v", sizes, o.Warnings)
	}
}

func TestAModelThatTheServerDoesNotListIsWarnedOf(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"small"}]}`)
			return
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`)
	}))
	defer server.Close()
	for model, want := range map[string]bool{"small": false, "large": true} {
		prompts, err := NewPrompts(Lengths{Runs: 1, Repetitions: 1, MaxInput: 20, MaxOutput: 20}, "", 1)
		testbench.Must(t, err)
		r, err := NewRequests(Server{URL: server.URL, Model: model, Type: "chat"}, prompts)
		testbench.Must(t, err)
		testbench.Must(t, r.Prepare(t.Context()))
		r.Close()
		var o record.Outcome
		if r.Explain(&o); strings.Contains(fmt.Sprint(o.Warnings), "It lists: small.") != want {
			t.Errorf("%s: got %v", model, o.Warnings)
		}
	}
}
