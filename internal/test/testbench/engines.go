package testbench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
)

// LlamaCpp starts the real llama.cpp server on the tiny model, which it lists as
// "tiny", and returns its URL.
func LlamaCpp(t testing.TB) string {
	t.Helper()
	return llamaCppWith(t, "tiny", TinyModel(t), twoSlots)
}

// ChatLlamaCpp is LlamaCpp on the real model, which it lists as "chat".
func ChatLlamaCpp(t testing.TB) string {
	t.Helper()
	return llamaCppWith(t, "chat", ChatGGUF(t), twoSlots)
}

// QuickLlamaCpp is ChatLlamaCpp with 8-bit weights, which a CPU runs several times as fast.
func QuickLlamaCpp(t testing.TB) string {
	t.Helper()
	return llamaCppWith(t, "chat", Quantized(t, ChatGGUF(t), "Q8_0"), twoSlots)
}

// LlamaCppPooled is LlamaCpp for embeddings if pooling is "mean", and for rankings if it is "rank".
func LlamaCppPooled(t testing.TB, pooling string) string {
	t.Helper()
	return llamaCppWith(t, "tiny", TinyModel(t), "--embeddings --pooling "+pooling)
}

const twoSlots = "--metrics --parallel 2 --ctx-size 16384"

// LlamaCppAt is LlamaCpp at an address, where a later subtest may start it again.
func LlamaCppAt(t testing.TB, address string) string {
	t.Helper()
	return llamaCppAt(t, address, "tiny", TinyModel(t), twoSlots)
}

func llamaCppWith(t testing.TB, name, model, flags string) string {
	t.Helper()
	return llamaCppAt(t, freeAddress(t), name, model, flags)
}

func llamaCppAt(t testing.TB, address, name, model, flags string) string {
	t.Helper()
	program := Program(t, "llama-server")
	host, port, _ := net.SplitHostPort(address)
	args := []string{"-m", model, "--alias", name, "--host", host, "--port", port, "--threads", "1"}
	serve(t, "http://"+address+"/health", nil, program, append(args, strings.Fields(flags)...)...)
	return "http://" + address
}

// Ollama starts the real Ollama with the tiny model as "tiny", not yet loaded, and
// returns its URL. settings are further NAME=value pairs for its environment.
func Ollama(t testing.TB, settings ...string) string {
	t.Helper()
	url, _ := ollamaWith(t, "tiny", TinyModel(t), settings)
	return url
}

// ollamaWith also returns the variables by which Ollama's own client reaches that server.
func ollamaWith(t testing.TB, name, model string, settings []string) (url string, env []string) {
	t.Helper()
	program := Program(t, "ollama")
	address := freeAddress(t)
	home := t.TempDir()
	env = append(env, settings...)
	env = append(env, "HOME="+home, "OLLAMA_HOST="+address, "OLLAMA_MODELS="+filepath.Join(home, "models"), "OLLAMA_NO_CLOUD=1")
	serve(t, "http://"+address+"/api/version", env, program, "serve")

	modelfile := filepath.Join(home, "Modelfile")
	Must(t, os.WriteFile(modelfile, []byte("FROM "+model+"\nPARAMETER num_thread 1\n"), 0o600))
	output(t, env, program, "create", name, "-f", modelfile)
	return "http://" + address, env
}

// VLLMDtype is in place of its default, bfloat16, which takes several times as long on a CPU without AVX-512.
const VLLMDtype = "float32"

// VLLMEnv is what the tests' build of vLLM needs.
func VLLMEnv() []string {
	return []string{
		"VLLM_NO_USAGE_STATS=1",
		"VLLM_CPU_KVCACHE_SPACE=1", // or it takes nearly all the host's memory
		// Its command line looks for a package named vllm, and this build's is vllm-cpu.
		"PYTHONPATH=" + testdata("vllm-name"),
	}
}

// VLLM starts the real vLLM server on the real model, which it lists as "chat", and returns
// its URL. It caches prefixes in blocks of 32 tokens, and takes about a minute to start.
func VLLM(t testing.TB) string {
	t.Helper()
	return VLLMAt(t, freeAddress(t))
}

// VLLMAt is VLLM at an address, where a later subtest may start it again.
func VLLMAt(t testing.TB, address string) string {
	t.Helper()
	python := Python(t, "WATTMARK_TEST_VLLM_PYTHON")
	host, port, _ := net.SplitHostPort(address)
	serve(t, "http://"+address+"/health", VLLMEnv(), python, "-m", "vllm.entrypoints.cli.main", "serve", ChatModel(t),
		"--served-model-name", "chat", "--host", host, "--port", port,
		"--dtype", VLLMDtype, "--enforce-eager", "--block-size", "32", "--enable-prefix-caching", "--enable-prompt-tokens-details")
	return "http://" + address
}

// FreePort is one on loopback that is kept for the test.
func FreePort(t testing.TB) int {
	t.Helper()
	port, release, err := runner.ReservePort(t.Context())
	Must(t, err)
	t.Cleanup(release)
	return port
}

func freeAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", FreePort(t)) }

// serve runs a server until the test ends, and waits until readyURL answers 200.
func serve(t testing.TB, readyURL string, settings []string, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), settings...)
	cmd.Stdout = log
	cmd.Stderr = log
	// An interrupt lets Ollama stop the runner that it started.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	Must(t, cmd.Start())
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it reports the interrupt
		cancel()
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		log.Close()
		if t.Failed() {
			text, _ := os.ReadFile(log.Name()) // the test has failed already
			t.Logf("the end of %s's log:\n%s", program, text[max(0, len(text)-3000):])
		}
	})

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, readyURL, nil)
	Must(t, err)
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return
			}
		}
	}
	t.Fatalf("%s did not get ready", program)
}
