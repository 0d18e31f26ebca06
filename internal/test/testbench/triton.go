package testbench

import (
	"strconv"
	"testing"
)

// Triton starts the real Triton server, and returns its URL for each endpoint type,
// generate and kserve. Its models take a word for a token, end a reply after 40 unless
// told to go on, and answer as these do:
//
//	vllm               the vLLM back end
//	llmapi             TensorRT-LLM's llmapi back end
//	llmapi_unstreamed  the same as it is shipped, not decoupled
//	ensemble           TensorRT-LLM's compiled back end
//	ensemble_echoing   an older one, which counts nothing and echoes the prompt
//	bls_accumulating   its tensorrt_llm_bls, with accumulate_tokens
//
// The prompt "inspect" is answered with the request's inputs and gRPC metadata as JSON.
// "fail" gets an error after one token, and "hang" nothing after one.
func Triton(t testing.TB) (urls map[string]string) {
	t.Helper()
	python := Python(t, "WATTMARK_TEST_PYTRITON")
	httpPort := strconv.Itoa(FreePort(t))
	grpcPort := strconv.Itoa(FreePort(t))
	urls = map[string]string{"generate": "http://127.0.0.1:" + httpPort, "kserve": "http://127.0.0.1:" + grpcPort}
	script := testdata("triton_server.py")
	// Triton opens its HTTP port after its gRPC port.
	serve(t, urls["generate"]+"/v2/health/ready", nil, python, "-B", script, t.TempDir(), httpPort, grpcPort)
	return urls
}
