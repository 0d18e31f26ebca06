package testbench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func tritonInputs(r *http.Request) ([]string, error) {
	const counts = " exclude_input_in_output return_num_input_tokens return_num_output_tokens"
	inputs, ok := map[string]string{
		"vllm":             "text_input stream sampling_parameters return_finish_reason" + counts,
		"ensemble":         "text_input stream max_tokens min_tokens temperature seed stop_words" + counts,
		"ensemble_echoing": "text_input stream max_tokens min_length temperature",
	}[r.PathValue("model")]
	if !ok {
		return nil, fmt.Errorf("Request for unknown model: '%s' is not found", r.PathValue("model")) //nolint:staticcheck // as Triton writes it
	}
	return strings.Fields(inputs), nil
}

func tritonMetadataStandIn(w http.ResponseWriter, r *http.Request) error {
	names, err := tritonInputs(r)
	if err != nil {
		return err
	}
	var inputs []object
	for _, name := range names {
		inputs = append(inputs, object{"name": name})
	}
	return answer(w, object{"name": r.PathValue("model"), "inputs": inputs})
}

func tritonGenerateStandIn(w http.ResponseWriter, r *http.Request) error {
	inputs, err := tritonInputs(r)
	if err != nil {
		return err
	}
	var body struct {
		Text         texts  `json:"text_input"`
		Sampling     string `json:"sampling_parameters"`
		MaxTokens    int    `json:"max_tokens"`
		MinTokens    int    `json:"min_tokens"`
		MinLength    int    `json:"min_length"`
		StopWords    texts  `json:"stop_words"`
		Exclude      bool   `json:"exclude_input_in_output"`
		CountInput   bool   `json:"return_num_input_tokens"`
		CountOutput  bool   `json:"return_num_output_tokens"`
		FinishReason bool   `json:"return_finish_reason"`
		Stream       bool
		Temperature  float64
		Seed         uint64
	}
	var raw strings.Builder
	if err := decodeStrictly(io.TeeReader(r.Body, &raw), &body); err != nil {
		return err
	}
	for name := range gjson.Parse(raw.String()).Map() {
		if !slices.Contains(inputs, name) {
			return fmt.Errorf("the model would ignore %s", name)
		}
	}
	asStream := strings.HasSuffix(r.URL.Path, "_stream")
	length := cmp.Or(body.MaxTokens, int(gjson.Get(body.Sampling, "max_tokens").Int()), usualReplyTokens)
	switch {
	case len(body.Text) != 1:
		return errors.New("text_input must be one string")
	case slices.Contains(inputs, "max_tokens") && body.MaxTokens == 0:
		return errors.New("the input max_tokens is required")
	case body.Stream && !asStream:
		return errors.New("this route takes one response; use generate_stream")
	}
	response := func(tokens int, lead, finish string) object {
		o := object{"model_name": r.PathValue("model"), "model_version": "1", "text_output": lead + reply(tokens)}
		if body.CountInput {
			o["num_input_tokens"] = words(body.Text...)
		}
		if body.CountOutput {
			o["num_output_tokens"] = tokens
		}
		if body.FinishReason {
			o["finish_reason"] = finish
		}
		return o
	}
	switch {
	case body.Stream:
		for range length - 1 {
			emit(w, response(1, "", "None"))
		}
		emit(w, response(1, "", "length"))
		return nil
	case body.Exclude:
		return answer(w, response(length, "", "length"))
	}
	return answer(w, response(length, "<s> "+body.Text[0], "length"))
}
