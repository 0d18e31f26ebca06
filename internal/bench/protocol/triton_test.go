package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A tritonAPI is one endpoint type of a running Triton.
type tritonAPI struct{ endpointType, url string }

func (api tritonAPI) client(t *testing.T, target Target) *Client {
	t.Helper()
	target.Type = api.endpointType
	return clientAt(t, api.url, target)
}

func TestRealTriton(t *testing.T) {
	urls := testbench.Triton(t)
	for endpointType, url := range urls {
		api := tritonAPI{endpointType, url}
		t.Run(endpointType+" counts", api.testCounts)
		t.Run(endpointType+" inputs", api.testInputs)
		t.Run(endpointType+" refusals", api.testRefusals)
		t.Run(endpointType+" failures", api.testFailures)
	}
	t.Run("only over gRPC", tritonAPI{"kserve", urls["kserve"]}.testGRPC)
}

func (api tritonAPI) testCounts(t *testing.T) {
	for model, source := range map[string]string{
		"vllm": fromUsage, "ensemble": fromUsage, "llmapi": fromTokenizer, "ensemble_echoing": fromTokenizer, "bls_accumulating": fromTokenizer,
	} {
		for _, streaming := range []bool{false, true} {
			c := api.client(t, Target{Model: model, Streaming: streaming, CountTokens: countWords})
			_, err := c.Prepare(t.Context(), 0)
			testbench.Must(t, err)
			r := exchange(t, c, Prompt{Texts: []string{"a é"}, MaxTokens: 3, KeepText: true})
			testbench.Must(t, r.Err)
			got := fmt.Sprintf("%s; %q; timed: %v", counts(r), r.Text(), !r.SecondToken.IsZero())
			want := fmt.Sprintf(`2 in, 3 out, ? cached, %s; " word word word"; timed: %v`, source, streaming)
			if got != want {
				t.Errorf("%s: got %s, want %s", model, got, want)
			}
		}
	}
	for _, target := range []Target{
		{Model: "ensemble", Extra: fields{"max_tokens": 9}},
		{Model: "llmapi", Extra: fields{"sampling_param_max_tokens": 9}, CountTokens: countWords},
	} {
		c := api.client(t, target)
		probe := c.Send(t.Context(), c.NewProbe("a b"))
		testbench.Must(t, probe.Err)
		c.Count(t.Context(), &probe)
		if got := counts(probe); !strings.HasPrefix(got, "2 in, 1 out") {
			t.Errorf("a probe of %s got %s", target.Model, got)
		}
	}
}

func (api tritonAPI) testInputs(t *testing.T) {
	for _, c := range []struct {
		target Target
		want   []string
	}{
		{
			Target{Model: "ensemble", Backend: "tensorrtllm", ExactOutput: true, Extra: fields{
				"temperature": json.Number("0.5"), "seed": json.Number("18446744073709551615"), "end_id": -1, "stop_words": []any{"x", "yz"},
			}},
			[]string{`"temperature": [0.5]`, `"seed": [18446744073709551615]`, `"end_id": [-1]`, `"stop_words": ["x", "yz"]`, `"max_tokens": [3]`, `"min_tokens": [3]`},
		},
		{Target{Model: "ensemble_echoing", ExactOutput: true}, []string{`"min_length": [3]`}},
		{
			Target{Model: "vllm", Backend: "vllm", ExactOutput: true, Extra: fields{"ignore_eos": true, "sampling_parameters": `{"top_k": 2}`}},
			[]string{`{"ignore_eos":true,"max_tokens":3,"min_tokens":3,"top_k":2}`},
		},
		{
			Target{Model: "llmapi", Backend: "tensorrtllm", Extra: fields{"temperature": json.Number("0.5"), "stop": "x", "sampling_param_seed": 7}},
			[]string{`"sampling_param_max_tokens": [3]`, `"sampling_param_temperature": [0.5]`, `"sampling_param_stop": ["x"]`, `"sampling_param_seed": [7]`},
		},
		{Target{Model: "llmapi", Extra: fields{"parameters": fields{"max_tokens": 9}}}, []string{`"sampling_param_max_tokens": [9]`}},
	} {
		api.wantReceived(t, c.target, c.want...)
	}
}

func (api tritonAPI) wantReceived(t *testing.T, target Target, want ...string) {
	t.Helper()
	r := exchange(t, api.client(t, target), Prompt{Texts: []string{"inspect"}, MaxTokens: 3, KeepText: true})
	testbench.Must(t, r.Err)
	received := strings.ReplaceAll(r.Text(), `\`, "")
	for _, part := range want {
		if !strings.Contains(received, part) {
			t.Errorf("%s got %s, without %s", target.Model, received, part)
		}
	}
}

func (api tritonAPI) testRefusals(t *testing.T) {
	api.wantRefused(t, map[string]Target{
		"'gpt2' is not found); give a model": {Model: "gpt2"},
		"give --backend vllm":                {Model: "vllm", Backend: "tensorrtllm"},
		"give --backend tensorrtllm":         {Model: "llmapi", Backend: "vllm"},
		"no input named ignore_eos":          {Model: "llmapi", Extra: fields{"ignore_eos": true}},
		"--output-tokens-mean-deterministic": {Model: "llmapi", ExactOutput: true},
	})
}

func (api tritonAPI) wantRefused(t *testing.T, targets map[string]Target) {
	t.Helper()
	for want, target := range targets {
		_, err := api.client(t, target).Prepare(t.Context(), 0)
		wantError(t, err, want)
	}
}

func (api tritonAPI) testFailures(t *testing.T) {
	failing := api.client(t, Target{Model: "llmapi", Streaming: true})
	wantError(t, exchange(t, failing, saying("fail")).Err, "out of memory")
	coupled := api.client(t, Target{Model: "llmapi_unstreamed", Streaming: true})
	wantError(t, exchange(t, coupled, saying("a")).Err, "must be decoupled")
	stalling := api.client(t, Target{Model: "vllm", Streaming: true, Timeout: time.Minute, Stall: 50 * time.Millisecond})
	wantError(t, exchange(t, stalling, saying("hang")).Err, "--stall-timeout")
	slow := api.client(t, Target{Model: "ensemble", Timeout: 100 * time.Millisecond, Stall: time.Millisecond})
	wantError(t, exchange(t, slow, saying("hang")).Err, "--request-timeout")
}

func (api tritonAPI) testGRPC(t *testing.T) {
	if version := api.client(t, Target{Model: "vllm"}).Describe(t.Context()).Version; version != "2.51.0" {
		t.Errorf("got the version %q", version)
	}
	api.wantReceived(t, Target{Model: "vllm", Header: http.Header{"X-Team": {"blue"}, "X-Key-Bin": {"raw"}}}, `"x-team": "blue"`, `"x-key-bin": "raw"`)
	api.wantRefused(t, map[string]Target{
		"no input named ignore_eos":           {Model: "ensemble", Extra: fields{"ignore_eos": true}},
		"takes end_id as INT32":               {Model: "ensemble", Extra: fields{"end_id": 1 << 31}},
		"takes seed as UINT64 of shape [-1 1": {Model: "ensemble", Extra: fields{"seed": 0.5}},
		"takes temperature as FP32":           {Model: "ensemble", Extra: fields{"temperature": []any{1, 2}}},
	})
	keyed := api.client(t, Target{Model: "vllm", Streaming: true, Header: http.Header{"Authorization": {"Bearer sk-secret-1"}}})
	wantError(t, exchange(t, keyed, saying("fail")).Err, "out of memory for REDACTED")
}

// readCumulative reads a stream in which each of the texts is an event, and gives its reader.
func readCumulative(endpointType string, texts []string, alreadyReceived int) (*reader, error) {
	var body bytes.Buffer
	r := &reader{dialect: generate{}, body: &body, received: alreadyReceived, Reply: Reply{prompt: asked{cumulative: true}}}
	if endpointType == "generate" {
		for _, text := range texts {
			fmt.Fprintf(&body, "data: %s\n\n", encode(fields{"text_output": text}))
		}
		return r, r.readStream()
	}
	for _, text := range texts {
		body.WriteString(framed(textResponse(text)))
	}
	resp := &http.Response{Body: io.NopCloser(&body), Trailer: http.Header{"Grpc-Status": {"0"}}}
	call := &grpcCall{resp: resp, buffer: make([]byte, frameHeader)}
	r.streamed = true
	return r, readResponses(call, r)
}

// A step may add nothing, as half of a character does, or take text back, as a stop word does.
func TestACumulativeStreamIsItsLastTextAndATokenForEachEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		endpointType := rapid.SampledFrom([]string{"generate", "kserve"}).Draw(t, "type")
		texts := rapid.SliceOfN(rapid.StringMatching(`[a "é]{0,4}`), 1, 8).Draw(t, "texts")
		r, err := readCumulative(endpointType, texts, 0)
		got := fmt.Sprintf("%q, %d tokens, %v", r.text, r.chunks, err)
		want := fmt.Sprintf("%q, %d tokens, <nil>", texts[len(texts)-1], len(texts))
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestRepeatedTextDoesNotCountAgainstAStreamsLimit(t *testing.T) {
	var texts []string
	for tokens := range 1000 { // 2.5 MB in all
		texts = append(texts, strings.Repeat(" word", tokens+1))
	}
	for _, endpointType := range []string{"generate", "kserve"} {
		_, err := readCumulative(endpointType, texts, maxStreamBytes-1<<20)
		if err != nil {
			t.Errorf("%s: %v", endpointType, err)
		}
	}
}

func modelWith(names ...string) tritonModel {
	m := tritonModel{inputs: map[string]tensorSpec{}}
	for _, name := range names {
		m.inputs[name] = tensorSpec{}
	}
	return m
}

func TestAnLLMAPIModelThatWasGivenAWayToGoOnIsToldTo(t *testing.T) {
	for input, want := range map[string]any{"sampling_param_ignore_eos": true, "sampling_param_min_tokens": 3} {
		sent, err := modelWith("text_input", llmapiLength, input).fields(Target{ExactOutput: true}, &asked{Prompt: saying("a")})
		testbench.Must(t, err)
		if sent[input] != want {
			t.Errorf("got %v, want %s to be %v", sent, input, want)
		}
	}
}

func TestTheUsersOwnNamesShowAHiddenLLMAPIModel(t *testing.T) {
	c := clientOf(t, Target{Type: "generate", Streaming: true, Extra: fields{llmapiLength: 2, "streaming": true}}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
			return
		}
		io.WriteString(w, sse(`{"text_output":"x"}`, `{"text_output":"x y"}`))
	})
	r := c.Send(t.Context(), c.NewRequest(Prompt{Texts: []string{"a"}, KeepText: true}))
	if r.Text() != "x y" {
		t.Errorf("got %q (%v)", r.Text(), r.Err)
	}
}

// Whatever a server says of a model, over either API, a request is built for it or refused.
func FuzzTritonModel(f *testing.F) {
	input := appendVarint(appendString(appendString(nil, tensorName, "text_input"), tensorType, "BYTES"), tensorShape, 1)
	parameter := appendBytes(appendString(nil, entryKey, "accumulate_tokens"), entryValue, appendString(nil, parameterText, "true"))
	f.Add(appendBytes(nil, metadataInputs, input))
	f.Add(appendBytes(nil, modelConfig, appendBytes(nil, configParameters, parameter)))
	f.Add([]byte(`{"inputs":[{"name":"text_input"},{"name":"sampling_param_max_tokens"},{"name":"sampling_parameters"}]}`))
	f.Add([]byte(`{"parameters":{"accumulate_tokens":{"string_value":"true"}}}`))
	f.Fuzz(func(t *testing.T, answer []byte) {
		parameter, _ := readModelParameter(answer, "accumulate_tokens")
		if !bytes.Contains(answer, []byte(parameter)) {
			t.Fatalf("the parameter %q is not in the message", parameter)
		}
		page := gjson.ParseBytes(answer)
		parameterOnPage(page, "accumulate_tokens")
		overGRPC, _ := readModelMetadata(answer)
		for _, inputs := range []map[string]tensorSpec{overGRPC, inputsOnPage(page)} {
			model := tritonModel{inputs: inputs}
			sent, err := model.fields(Target{Streaming: true}, &asked{Prompt: saying("a")})
			testbench.Must(t, err)
			message, err := inferRequest(&Client{}, "m", model, sent)
			if err != nil && !Lasting(err) {
				t.Fatalf("%v would be met again with each request", err)
			}
			var d decoder
			d.field(message, modelName)
			testbench.Must(t, d.err)
		}
	})
}
