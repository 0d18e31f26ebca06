package protocol

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file holds what Triton's HTTP and gRPC APIs share: what is known of a model. Its
// LLM back ends differ from each other and between releases, so each model is asked.

const (
	tensorRTLLM = "tensorrtllm"
	vLLM        = "vllm"
)

// tensorSpec is an input as a model declares it. A size of -1 is free.
type tensorSpec struct {
	datatype string
	shape    []int64
}

type tritonModel struct {
	// inputs is nil if the server hides them.
	inputs map[string]tensorSpec
	// accumulates says that it is configured to send all the text so far in each response.
	accumulates bool
}

func (m tritonModel) has(name string) bool {
	_, ok := m.inputs[name]
	return ok
}

// firstOf returns the first of the names that the model takes, or else the last.
func (m tritonModel) firstOf(names ...string) string {
	i := slices.IndexFunc(names, m.has)
	if i >= 0 {
		return names[i]
	}
	return names[len(names)-1]
}

// isLLMAPI tells TensorRT-LLM's llmapi back end from the compiled one, which it replaces.
func (m tritonModel) isLLMAPI() bool { return m.has(llmapiLength) }

// backend is empty for a model of neither kind.
func (m tritonModel) backend() string {
	switch {
	case m.has("max_tokens") || m.isLLMAPI():
		return tensorRTLLM
	case m.has("sampling_parameters"):
		return vLLM
	}
	return ""
}

func checkBackend(t Target) error {
	if t.Backend != "" && t.Backend != tensorRTLLM && t.Backend != vLLM {
		return notice.Errorf("%s %q is not supported", runsetting.Backend, t.Backend).Fix("use %s or %s", tensorRTLLM, vLLM)
	}
	return nil
}

// A modelSource asks a server about a model, over one of the two APIs.
type modelSource interface {
	inputs(ctx context.Context, c *Client, model string) (map[string]tensorSpec, error)
	// parameter is one of those in the model's config.pbtxt, or empty if it is absent or hidden.
	parameter(ctx context.Context, c *Client, model, name string) (string, error)
}

// tritonModels remembers each model, so that only its first requests wait for it.
type tritonModels struct{ known sync.Map }

func (ms *tritonModels) get(ctx context.Context, c *Client, name string, source modelSource) (tritonModel, error) {
	if m, ok := ms.known.Load(name); ok {
		return m.(tritonModel), nil
	}
	inputs, err := source.inputs(ctx, c, name)
	if err != nil {
		return tritonModel{}, err
	}
	m := tritonModel{inputs: inputs}
	if inputs != nil && !m.has("text_input") {
		return m, c.unfit("the model has no input named text_input; give %s one that takes text, such as ensemble or tensorrt_llm_bls", runsetting.Model)
	}
	backend := m.backend()
	if backend != "" && c.target.Backend != "" && backend != c.target.Backend {
		return m, c.unfit("the model's inputs are not those of %s; give %s", c.target.Backend, runsetting.Backend.To(backend))
	}
	if c.target.Streaming && m.has("max_tokens") {
		accumulate, err := source.parameter(ctx, c, name, "accumulate_tokens")
		if err != nil {
			return m, err
		}
		// These are the words that tensorrt_llm_bls takes for yes.
		m.accumulates = slices.Contains([]string{"true", "yes", "1", "t"}, strings.ToLower(accumulate))
	}
	ms.known.Store(name, m)
	return m, nil
}

// isHidden reports whether a question about a model was turned away, as it may be by a
// gateway that still generates. One that fails on it is not working.
func isHidden(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status != 0 && r.status < http.StatusTooManyRequests && !r.noModel
}

var errNotReady = errors.New("the model is not ready; wait until Triton has loaded it, or see its log")
