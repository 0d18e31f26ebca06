//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// wordTokenizer counts as the models of testbench.Triton do.
const wordTokenizer = `{"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {"type": "WordPiece", "unk_token": "?", "vocab": {"?": 0}}}`

func TestRealTritonIsCountedInAllFourWays(t *testing.T) {
	urls := testbench.Triton(t)
	tokenizer := filepath.Join(t.TempDir(), "tokenizer.json")
	testbench.Must(t, os.WriteFile(tokenizer, []byte(wordTokenizer), 0o600))
	counted := " --tokenizer " + tokenizer

	// These are the totals of four requests, whose replies end by themselves after 40 tokens.
	for _, c := range []struct{ flags, whole, streamed string }{
		{"-m vllm --osl 10", `[80,40,"usage"]`, `[80,40,"usage"]`},
		{"-m vllm --osl 100", `[80,160,"usage"]`, `[80,160,"usage"]`},
		{"-m vllm --osl 100 --output-tokens-mean-deterministic", `[80,400,"usage"]`, `[80,400,"usage"]`},
		{"-m llmapi --osl 10" + counted, `[80,40,"tokenizer"]`, `[80,40,"tokenizer"]`},
		{"-m llmapi" + counted, `[80,160,"tokenizer"]`, `[80,160,"tokenizer"]`},
		{"-m llmapi --osl 10", `[null,null,null]`, `[null,40,"chunks"]`},
	} {
		for endpointType, url := range urls {
			flags := "--endpoint-type " + endpointType + " " + c.flags
			wantTokens(t, url, flags, c.whole)
			wantTokens(t, url, flags+" --streaming", c.streamed)
		}
	}
	for endpointType, url := range urls {
		wantTokens(t, url, "--endpoint-type "+endpointType+" -m llmapi_unstreamed --osl 10"+counted, `[80,40,"tokenizer"]`)
	}

	byDefault := start(t, nil, "profile", "-m", "ensemble", "-u", urls["kserve"], "--sensor", "none").wait(0)
	shows(t, "550", byDefault.exported("ensemble-triton-tensorrtllm-concurrency1").Get("input_sequence_length.avg").Num)
	for flags, want := range map[string]string{"-m vllm --backend tensorrtllm": "give --backend vllm\n", "-m ensemble absent": "'absent' is not found"} {
		refused := profile(t, nil, urls["kserve"], "--endpoint-type kserve --sensor none "+flags).wait(1)
		wantText(t, refused.stderr.String(), want)
	}
}

// wantTokens takes the input tokens, the output tokens and their source.
func wantTokens(t *testing.T, url, flags, want string) {
	t.Helper()
	r := profile(t, nil, url, "--sensor none --isl 20 --request-count 4 --concurrency 2 "+flags).wait(0)
	got := gjson.Get(r.stdout.String(), "requests.[input_tokens,output_tokens,token_source]").Raw
	if got != want {
		t.Errorf("%s: got %s, want %s", flags, got, want)
	}
}
