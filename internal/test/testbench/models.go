package testbench

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// ChatModelID is the real model of the tests: small, trained, and with a chat template.
const ChatModelID = "HuggingFaceTB/SmolLM2-135M-Instruct"

// Python is the interpreter that a variable names. Only CI sets these, so a test that asks
// for one may download and take minutes.
func Python(t testing.TB, variable string) string {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		Missing(t, "the Python that "+variable+" names")
	}
	return python
}

// ChatModel has the hub's own client fetch that model into the user's cache, and returns its folder.
func ChatModel(t testing.TB) string {
	t.Helper()
	const download = `import sys, huggingface_hub
print(huggingface_hub.snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.txt", "*.safetensors"]))`
	return strings.TrimSpace(output(t, nil, Python(t, "WATTMARK_TEST_PYTHON"), "-c", download, ChatModelID))
}

// ChatGGUF is that model as a GGUF file of 16-bit weights, as Ollama converts it.
func ChatGGUF(t testing.TB) string {
	t.Helper()
	source := ChatModel(t)
	copied := t.TempDir()
	names, err := filepath.Glob(filepath.Join(source, "*"))
	Must(t, err)
	for _, name := range names { // Ollama refuses the cache's links
		data, err := os.ReadFile(name)
		Must(t, err)
		Must(t, os.WriteFile(filepath.Join(copied, filepath.Base(name)), data, 0o600))
	}
	_, env := ollamaWith(t, "chat", copied, nil)
	modelfile := output(t, env, "ollama", "show", "--modelfile", "chat")
	blob := regexp.MustCompile(`(?m)^FROM (/.+)$`).FindStringSubmatch(modelfile)
	if blob == nil {
		t.Fatalf("Ollama names no file for the model:\n%s", modelfile)
	}
	path := filepath.Join(t.TempDir(), "SmolLM2-135M-Instruct-F16.gguf")
	Must(t, os.Link(blob[1], path))
	return path
}

// Quantized is a GGUF model with its weights in one of llama.cpp's types, such as Q4_0.
func Quantized(t testing.TB, model, kind string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "chat-"+kind+".gguf")
	output(t, nil, Program(t, "llama-quantize"), model, path, kind, "1")
	return path
}

// WithPreTokenizer is a copy of ChatGGUF that names SmolLM2's own, as llama.cpp's converter would.
// Ollama's does not know it.
func WithPreTokenizer(t testing.TB, model string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "chat.gguf")
	output(t, nil, Program(t, "llama-quantize"), "--override-kv", "tokenizer.ggml.pre=str:smollm", model, path, "COPY", "1")
	return path
}

// output runs a program with further variables, and returns what it prints.
func output(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	var said strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &said
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args[0], err, &said)
	}
	return string(printed)
}

// RealHub is for a test that downloads from the hub itself. It gives a Python with the
// newest huggingface_hub, and points the environment at an empty cache.
func RealHub(t *testing.T) (python string) {
	t.Helper()
	python = os.Getenv("WATTMARK_TEST_HUB_PYTHON")
	if python == "" {
		Missing(t, "WATTMARK_TEST_HUB_PYTHON, a Python with .ci/requirements/hub.txt, which also allows downloads from the hub,")
	}
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_HUB_CACHE", filepath.Join(home, "hub"))
	return python
}
