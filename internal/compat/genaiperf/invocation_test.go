package genaiperf

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestFolder(t *testing.T) {
	for want, in := range map[string]Invocation{
		"gpt2-openai-chat-concurrency1":                             chat(),
		"org_a_multi-openai-chat-concurrency8":                      chat("model", []string{"org/a", "b"}, "concurrency", 8),
		".._.._x_-openai-chat-concurrency1":                         chat("model", []string{"../..\\x\n"}),
		"gpt2-triton-vllm-request_rate10.0":                         chat("endpoint-type", "kserve", "backend", "vllm", "request-rate", 10.0),
		"m-triton-tensorrtllm-request_rate10":                       {"config", map[string]any{"model": "m", "request-rate": 10.0}},
		"gpt2-openai-chat-session_concurrency3":                     chat("session-concurrency", 3, "concurrency", 1),
		"gpt2-openai-chat-fixed_schedule":                           chat("fixed-schedule", true, "input-file", "payload:p"),
		"gpt2-openai-chat":                                          chat("input-file", "payload:p"),
		"gpt2-openai-chat-input_sequence_length128":                 chat("sweep-type", "input_sequence_length", "synthetic-input-tokens-mean", 128, "concurrency", 4),
		"gpt2-openai-chat-request_rate16-runtime_batch_size2000000": chat("sweep-type", []string{"request_rate", "batch_size"}, "request-rate", 16.0, "batch-size-text", 2000000),
	} {
		if got := in.Folder(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	long := func(middle string) string {
		return chat("model", "x"+strings.Repeat("é", 200)+middle+strings.Repeat("é", 200)).Folder()
	}
	if a := long("a"); len(a) > 255 || a == long("b") || !utf8.ValidString(a) || !strings.HasSuffix(a, "-concurrency1") {
		t.Errorf("a long name became %q", a)
	}
}

func TestInputConfigInfersWhatGenAIPerfDoes(t *testing.T) {
	in := chat("endpoint-type", "generate", "measurement-interval", 2*time.Second, "input-file", "payload:t.jsonl", "fixed-schedule", true,
		"sweep-type", "num_dataset_entries", "sweep-range", "10:30:10")
	encoded, err := json.Marshal(in.inputConfig())
	testbench.Must(t, err)
	expect(t, gjson.ParseBytes(encoded), map[string]any{
		"subcommand": `"analyze"`, "analyze.sweep_parameters": `{"num_dataset_entries":[10,20,30]}`,
		"endpoint.custom": `"v2/models/gpt2/generate"`, "endpoint.output_format": `"triton_generate"`, "tokenizer.name": `"gpt2"`,
		"perf_analyzer.measurement": `{"mode":"interval","num":2000}`, "perf_analyzer.stimulus": `{"fixed_schedule":""}`,
		"input.prompt_source": `"payload"`, "input.payload_file": `"t.jsonl"`,
	})
}
