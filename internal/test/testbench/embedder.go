package testbench

import (
	"net"
	"testing"
)

// LlamaCppPooled starts the real llama.cpp server on the tiny model as "tiny", for
// embeddings if pooling is "mean" and for rankings if it is "rank", and returns its URL.
func LlamaCppPooled(t testing.TB, pooling string) string {
	t.Helper()
	program := Program(t, "llama-server")
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	serve(t, "http://"+address+"/health", nil, program, "-m", TinyModel(t), "--alias", "tiny",
		"--host", host, "--port", port, "--embeddings", "--pooling", pooling, "--threads", "1")
	return "http://" + address
}
