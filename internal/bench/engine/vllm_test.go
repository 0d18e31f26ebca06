package engine

import (
	"bufio"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRealVLLMTakesOurArguments(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testbench.Python(t, "WATTMARK_TEST_VLLM_PYTHON"), "testdata/vllm_parser.py")
	var complaints strings.Builder
	cmd.Env = append(os.Environ(), "VLLM_LOGGING_STREAM=ext://sys.stderr", "VLLM_TARGET_DEVICE=cpu")
	cmd.Stderr = &complaints
	input, err := cmd.StdinPipe()
	testbench.Must(t, err)
	output, err := cmd.StdoutPipe()
	testbench.Must(t, err)
	testbench.Must(t, cmd.Start())
	defer func() { input.Close(); _ = cmd.Wait() }()
	answers := bufio.NewReader(output)
	next := func() gjson.Result {
		line, err := answers.ReadString('\n')
		if err != nil {
			t.Fatalf("vLLM's parser ended (%v):\n%s", cmd.Wait(), &complaints)
		}
		return gjson.Parse(line)
	}
	takes := next()
	list := func(name string) (names []string) {
		testbench.Must(t, json.Unmarshal([]byte(takes.Get(name).Raw), &names))
		return names
	}

	params := named{"max_model_len": 512, "gpu_memory_utilization": 0.5, "dtype": "bfloat16", "tensor_parallel_size": 2, "cudagraph_capture_sizes": []any{1, 2}}
	for _, name := range list("switches") {
		params[name] = false
	}
	launch, err := vllmServer(specFor("vllm", params, nil))
	testbench.Must(t, err)
	testbench.Must(t, json.NewEncoder(input).Encode(launch.Args[slices.Index(launch.Args, "serve")+1:]))
	parsed := next()
	for name, want := range params {
		if got := word(parsed.Get(name).Value()); got != word(want) {
			t.Errorf("%s reaches vLLM as %s, want %v", name, got, want)
		}
	}

	var sent []string
	for _, name := range list("sampling") {
		fields, _ := vllmRequest(named{name: 1})
		sent = slices.AppendSeq(sent, maps.Keys(fields))
	}
	if !slices.Contains(sent, "temperature") {
		t.Fatalf("of its sampling parameters, we send only %v", sent)
	}
	for _, field := range sent {
		if !slices.Contains(list("fields"), field) {
			t.Errorf("its server would drop the field %s", field)
		}
	}
}
