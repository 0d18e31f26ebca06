package engine

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTransformersGPUs(t *testing.T) {
	for want, placements := range [][]any{
		0: {"auto", "balanced", "balanced_low_0", "sequential", "cuda:1", 1, map[string]any{"a": 0, "b": 1}},
		1: {nil, "cuda", "cpu", 0, map[string]any{"a": 0, "b": "disk"}},
	} {
		for _, placement := range placements {
			if got := transformers().GPUs(map[string]any{"device_map": placement}); got != want {
				t.Errorf("device_map %v: got %d, want %d", placement, got, want)
			}
		}
	}
}

// runningWorker is the URL of a real worker.
type runningWorker string

// startTransformers runs the worker until stop, which returns what it printed.
func startTransformers(t *testing.T, s Spec) (w runningWorker, stop func() (string, error)) {
	t.Helper()
	s.Host, s.Port, s.WorkDir = "127.0.0.1", testbench.FreePort(t), t.TempDir()
	w = runningWorker(fmt.Sprint("http://127.0.0.1:", s.Port))
	launch, err := transformers().Server(s)
	testbench.Must(t, err)
	for name, content := range launch.Files {
		testbench.Must(t, os.WriteFile(filepath.Join(s.WorkDir, name), content, 0o600))
	}

	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), launch.Args[0], launch.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1"), &log, &log
	testbench.Must(t, cmd.Start())
	var exit error
	exited := make(chan struct{})
	go func() { exit = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("the worker's log:\n%s", &log)
		}
	})
	stop = func() (string, error) {
		testbench.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		<-exited
		return log.String(), exit
	}

	for deadline := time.After(2 * time.Minute); ; {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(string(w), "http://")); err == nil {
			conn.Close()
			return w, stop
		}
		select {
		case <-exited:
			t.Fatalf("the worker ended: %v", exit)
		case <-deadline:
			t.Fatal("the worker did not get ready")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// open posts the body, or gets the path if there is none.
func (w runningWorker) open(t *testing.T, path string, body map[string]any) *http.Response {
	t.Helper()
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		content, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(t.Context(), method, string(w)+path, bytes.NewReader(content))
	testbench.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testbench.Must(t, err)
	return resp
}

func (w runningWorker) ask(t *testing.T, path string, body map[string]any, status int) gjson.Result {
	t.Helper()
	resp := w.open(t, path, body)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	testbench.Must(t, err)
	if resp.StatusCode != status {
		t.Fatalf("%s: got %d, want %d: %s", path, resp.StatusCode, status, page)
	}
	return gjson.ParseBytes(page)
}

func TestTransformersWorker(t *testing.T) {
	python, dir := testbench.TransformersModel(t)
	checkWorker(t, python, dir)
}

func TestRealNewestTransformers(t *testing.T) {
	python := testbench.Python(t, "WATTMARK_TEST_NEWEST_PYTHON")
	older, dir := testbench.TransformersModel(t)
	checkWorker(t, python, dir)
	checkKeptReplies(t, python, dir)
	checkStopStrings(t, python, dir)
	t.Run("and the older", func(t *testing.T) { checkStopStrings(t, older, dir) })
}

// checkStopStrings wants a reply to end at the token where generate, left to itself, ends it.
func checkStopStrings(t *testing.T, python, dir string) {
	const prompt = "the quick brown fox the quick brown fox"
	const reference = `import json, sys, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
ids = tokenizer(sys.argv[2], return_tensors="pt").input_ids
def reply(**more):
    return model.generate(ids, max_new_tokens=40, do_sample=False, repetition_penalty=2.0, **more)[0, ids.shape[1]:]
stop = next(text for text in map(tokenizer.decode, reply()[4:]) if text.isascii() and text.strip().isalnum())
print(json.dumps({"stop": stop, "tokens": len(reply(stop_strings=[stop], tokenizer=tokenizer))}))`
	printed, err := exec.CommandContext(t.Context(), python, "-c", reference, dir, prompt).Output()
	testbench.Must(t, err)
	want := gjson.ParseBytes(printed)
	if want.Get("tokens").Int() >= 40 {
		t.Fatalf("the reference did not stop: %s", printed)
	}
	for name, lookup := range map[string]any{"a token at a time": nil, "with guessed tokens": 3} {
		t.Run("stops at a string, "+name, func(t *testing.T) {
			w, _ := startTransformers(t, Spec{
				Engine: "transformers", Model: dir, Python: python, MaxOutputTokens: 40,
				Params:    named{"dtype": "float32"},
				Sampling:  named{"temperature": 0.0, "repetition_penalty": 2.0, "stop_strings": []string{want.Get("stop").Str}, "prompt_lookup_num_tokens": lookup},
				Execution: named{},
			})
			got := w.ask(t, "/generate", named{"prompts": []string{prompt}}, 200).Get("outputs.0.[output_tokens,finish_reason]").Raw
			if want := fmt.Sprintf(`[%d,"stop"]`, want.Get("tokens").Int()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

// checkKeptReplies holds a stream's pieces against the same reply from a batch. The model's
// random tokens split characters, and it stops after "~".
func checkKeptReplies(t *testing.T, python, dir string) {
	w, _ := startTransformers(t, Spec{
		Engine: "transformers", Model: dir, Python: python, MaxOutputTokens: 40, KeepReplies: true,
		Params: named{"dtype": "float32"}, Sampling: named{"temperature": 0.0, "repetition_penalty": 2.0}, Execution: named{},
	})
	client, err := protocol.New(protocol.Target{URL: string(w), Type: "completions", Model: dir, Streaming: true, Timeout: time.Minute, Stall: time.Minute})
	testbench.Must(t, err)
	defer client.Close()
	for prompt, silent := range map[string]bool{"the quick brown fox": false, "the lazy dog~": true} {
		batched, _ := client.Generate(t.Context(), []string{prompt})
		streamed := client.Send(t.Context(), client.NewRequest(protocol.Prompt{Texts: []string{prompt}, MaxTokens: 40, KeepText: true}))
		testbench.Must(t, streamed.Err)
		want := strings.TrimRight(batched[0].Text(), "\ufffd") // a stream drops a character that is never finished
		if strings.TrimRight(streamed.Text(), "\ufffd") != want || (want == "") != silent {
			t.Errorf("%s: the stream has %q, and the batch %q", prompt, streamed.Text(), want)
		}
	}
}

func checkWorker(t *testing.T, python, dir string) {
	w, stop := startTransformers(t, Spec{
		Engine: "transformers", Model: dir, Python: python, Seed: 42, MaxInputTokens: 12, MaxOutputTokens: 8, LatencyProfiling: true,
		Params:    map[string]any{"dtype": "float32"},
		Sampling:  map[string]any{"temperature": 0.0, "repetition_penalty": 2.0},
		Execution: map[string]any{"batch_size": 4},
	})
	// Each word is one token, and a prompt gets one more. The model stops after "~".
	const prompt, ending = "the quick brown fox", "the lazy dog~"
	same := func(t *testing.T, got gjson.Result, want string) {
		t.Helper()
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	t.Run("describes itself", func(t *testing.T) {
		same(t, w.ask(t, "/v1/models", nil, 200).Get("data.0.id"), dir)
		if h := w.ask(t, "/health", nil, 200); h.Get("version").Str == "" || h.Get("parameters").Int() < 1e4 || h.Get("device").Str == "" {
			t.Errorf("got %s", h)
		}
	})

	t.Run("tokenizes as tokenizer.json says", func(t *testing.T) {
		file, err := os.ReadFile(filepath.Join(dir, "tokenizer.json"))
		testbench.Must(t, err)
		ids := gjson.GetBytes(file, "model.vocab.[the,Ġquick,Ġbrown,Ġfox]")
		same(t, w.ask(t, "/tokenize", map[string]any{"content": prompt, "model": "x"}, 200).Get("tokens|@ugly"), ids.Raw)
		same(t, w.ask(t, "/tokenize", map[string]any{"content": prompt, "add_special_tokens": true}, 200).Get("tokens.#"), "5")
		same(t, w.ask(t, "/detokenize", map[string]any{"tokens": ids.Value()}, 200).Get("content"), prompt)
	})

	t.Run("cuts prompts and counts no padding", func(t *testing.T) {
		outputs := w.ask(t, "/generate", map[string]any{"prompts": []string{prompt, ending, strings.Repeat(prompt, 200)}}, 200).Get("outputs")
		same(t, outputs.Get("#.[input_tokens,output_tokens,finish_reason]"), `[[5,8,"length"],[5,1,"stop"],[12,8,"length"]]`)
		first, last := outputs.Get("0.first_token_s").Num, outputs.Get("0.last_token_s").Num
		if first <= 0 || last <= first || outputs.Get("1.last_token_s").Num != first {
			t.Errorf("the times are wrong: %s", outputs)
		}
	})

	t.Run("streams an event for each token", func(t *testing.T) {
		resp := w.open(t, "/v1/completions", map[string]any{"prompt": prompt, "max_tokens": 100, "stream": true})
		defer resp.Body.Close()
		var texts int
		var last string
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				if last = data; gjson.Get(data, "choices.0.text").Str != "" {
					texts++
				}
			}
		}
		if texts != 100 || last != "[DONE]" {
			t.Errorf("got %d events with text, and last %q", texts, last)
		}
	})

	t.Run("outlives a hang-up, and keeps a batch's requests apart", func(t *testing.T) {
		busy := w.open(t, "/v1/completions", map[string]any{"prompt": prompt, "max_tokens": 500, "stream": true})
		var group sync.WaitGroup
		for _, c := range []struct {
			prompt        string
			limit, want   int
			stream, exact bool
		}{
			{prompt, 3, 3, true, false},
			{prompt, 20, 20, false, false},
			{ending, 20, 1, true, false},
			{ending, 6, 6, true, true},
		} {
			client, err := protocol.New(protocol.Target{
				URL: string(w), Type: "completions", Model: dir, Streaming: c.stream, ExactOutput: c.exact, Timeout: time.Minute, Stall: time.Minute,
			})
			testbench.Must(t, err)
			group.Go(func() {
				defer client.Close()
				r := client.Send(t.Context(), client.NewRequest(protocol.Prompt{Texts: []string{c.prompt}, MaxTokens: c.limit}))
				if r.Err != nil || r.NeedsCount() || *r.InputTokens != 5 || *r.OutputTokens != c.want {
					t.Errorf("%+v: got %s", c, word(r))
				}
			})
		}
		time.Sleep(50 * time.Millisecond) // for the requests to line up
		busy.Body.Close()
		group.Wait()
	})

	t.Run("reports errors", func(t *testing.T) {
		w.ask(t, "/generate", map[string]any{"prompts": prompt}, 400)
		if page := w.ask(t, "/v1/completions", map[string]any{"prompt": prompt, "max_tokens": 508}, 400); !strings.Contains(page.Raw, "context of 512") {
			t.Errorf("got %s", page)
		}
		if page := w.ask(t, "/detokenize", map[string]any{"tokens": []int{-1}}, 500); !strings.HasPrefix(page.Get("error.message").Str, "OverflowError: ") {
			t.Errorf("got %s", page)
		}
	})

	if log, err := stop(); err != nil || !strings.Contains(log, "Traceback") || strings.Contains(log, "quick") {
		t.Errorf("want a clean exit, and a log with the error's traceback and no prompt; got %v", err)
	}
}
