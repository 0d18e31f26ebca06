//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file has what the benchmarks beside other tools share: one load in each tool's words, and
// the server's own account of it.

// A closedLoad is the same for each tool. None warms up, so that its figures are of all that the server saw.
type closedLoad struct{ streams, requests, outputTokens int }

const besideInputTokens = 100

// flags is the load for wattmark, and for AIPerf.
func (l closedLoad) flags() string {
	return fmt.Sprintf("--concurrency %d --request-count %d --isl %d --osl %d --extra-inputs ignore_eos:true", l.streams, l.requests, besideInputTokens, l.outputTokens)
}

// workers is how many processes a peer may send from. It is one for each core, but one in all
// for a load too small to be worth the time that another takes to start.
func (l closedLoad) workers() string {
	if l.streams < 64 {
		return "1"
	}
	return strconv.Itoa(runtime.NumCPU())
}

// forAIPerf spares it the tokenizing of each reply, which the others do not do either.
func (l closedLoad) forAIPerf(b *testing.B, url string, more ...string) testbench.Peer {
	flags := strings.Fields(l.flags() + " --use-server-token-count --workers-max " + l.workers())
	return testbench.AIPerf(b, url, append(flags, more...)...)
}

// forGuideLLM has it make its prompts before the run, as AIPerf does.
func (l closedLoad) forGuideLLM(b *testing.B, url, route string, more ...string) testbench.Peer {
	flags := []string{
		"--profile", fmt.Sprint("kind=concurrent,streams=", l.streams),
		"--constraint", fmt.Sprint("kind=max_requests,count=", l.requests),
		"--data", fmt.Sprintf("kind=synthetic_text,prompt_tokens=%d,output_tokens=%d", besideInputTokens, l.outputTokens),
		"--data-loader", fmt.Sprint("kind=pytorch,samples=", l.requests),
	}
	peer := testbench.GuideLLM(b, url, route, append(flags, more...)...)
	peer.Env = append(peer.Env, "GUIDELLM__MAX_WORKER_PROCESSES="+l.workers())
	return peer
}

func startPeer(b *testing.B, peer testbench.Peer, env ...string) *run {
	r := &run{t: b, cmd: exec.CommandContext(b.Context(), peer.Command[0], peer.Command[1:]...)}
	r.cmd.Dir = b.TempDir()
	r.cmd.Env = append(append(apart(b.TempDir()), peer.Env...), env...)
	r.cmd.Stdout = &r.stdout
	r.cmd.Stderr = &r.stderr
	testbench.Must(b, r.cmd.Start())
	return r
}

// numbersIn reads a peer's report, and gives a way to take numbers that it must have.
func numbersIn(b *testing.B, peer testbench.Peer, name string) func(path string) float64 {
	report, err := os.ReadFile(filepath.Join(peer.Dir, name))
	testbench.Must(b, err)
	return func(path string) float64 {
		found := gjson.GetBytes(report, path)
		if found.Type != gjson.Number {
			b.Fatalf("%s has no %s", name, path)
		}
		return found.Num
	}
}

const aiperfSummary = "profile_export_aiperf.json"

// A timekeeper stands before a server, and notes when it worked.
type timekeeper struct {
	server http.Handler

	mu       sync.Mutex
	from, to time.Time // the first request's coming, and the last reply's end
	requests int
}

func (k *timekeeper) hasBegun() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.requests > 0
}

func (k *timekeeper) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	received := time.Now()
	body, _ := io.ReadAll(r.Body) // the server refuses one that is cut short
	r.Body = io.NopCloser(bytes.NewReader(body))
	if !strings.HasSuffix(r.URL.Path, "/completions") || isProbe(body) {
		k.server.ServeHTTP(out, r)
		return
	}
	k.mu.Lock()
	k.requests++
	if k.requests == 1 {
		k.from = received
	}
	k.mu.Unlock()
	k.server.ServeHTTP(out, r)
	k.mu.Lock()
	k.to = time.Now()
	k.mu.Unlock()
}

// span is the time of the work, which must have been the whole load.
func (k *timekeeper) span(b *testing.B, l closedLoad) (from, to time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	wantEqual(b, k.requests, l.requests)
	return k.from, k.to
}

// printTable writes Markdown to stdout, as the log of a benchmark is cut at ten lines.
func printTable(rows [][]string) {
	fmt.Println()
	for i, row := range rows {
		fmt.Println("| " + strings.Join(row, " | ") + " |")
		if i == 0 {
			fmt.Println(strings.Repeat("|---", len(row)) + "|")
		}
	}
	fmt.Println()
}
