package protocol

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file turns a prompt into the inputs of a Triton model.

const (
	// tritonMaxTokens is GenAI-Perf's, for TensorRT-LLM, which needs a length or else takes 32.
	tritonMaxTokens = 256
	// llmapiPrefix begins the name of each sampling setting of TensorRT-LLM's llmapi back end.
	llmapiPrefix = "sampling_param_"
	llmapiLength = llmapiPrefix + "max_tokens"
)

// trialPrompt stands for a run's prompts, so that what a model cannot take stops the run before it starts.
func trialPrompt(t Target) *asked {
	p := Prompt{Model: t.Model, Extra: t.Extra}
	if t.ExactOutput { // only then is a length sure to be asked for
		p.MaxTokens = 1
	}
	return &asked{Prompt: p}
}

// fields gives the values to send for a prompt, by the name of their input, and notes in
// the prompt how its reply is to be read.
func (m tritonModel) fields(t Target, p *asked) (map[string]any, error) {
	fields := map[string]any{"text_input": p.text()}
	noEcho := m.inputFor("exclude_input_in_output")
	for _, name := range []string{noEcho, "return_num_input_tokens", "return_num_output_tokens", "return_finish_reason"} {
		if m.has(name) {
			fields[name] = true
		}
	}
	if t.Streaming {
		fields[m.inputFor("stream")] = true
	}
	if p.MaxTokens > 0 || cmp.Or(m.backend(), t.Backend) == tensorRTLLM {
		fields[m.inputFor("max_tokens")] = cmp.Or(p.MaxTokens, tritonMaxTokens)
	}
	if t.ExactOutput && p.MaxTokens > 0 {
		if err := m.forbidEarlyEnd(fields, p.MaxTokens, t.Names); err != nil {
			return nil, err
		}
	}
	m.addExtra(fields, p.Extra)

	p.echoed = fields[noEcho] != true
	// Where the inputs are hidden, only the user's own names show llmapi.
	p.cumulative = m.accumulates || m.isLLMAPI() || m.inputs == nil && fields[llmapiLength] != nil
	switch {
	case m.backend() == vLLM:
		m.gatherSampling(fields)
	case p.echoed: // TensorRT-LLM's count would include the echo
		delete(fields, "return_num_output_tokens")
	}
	return fields, nil
}

// inputFor is the model's own name for a setting.
func (m tritonModel) inputFor(setting string) string {
	switch setting {
	case "stream":
		return m.firstOf("streaming", setting)
	case "exclude_input_in_output":
		return m.firstOf(llmapiPrefix+"exclude_input_from_output", setting)
	}
	// The prefix comes first, as llmapi also has a plain stop, which cancels a request.
	return m.firstOf(llmapiPrefix+setting, setting)
}

func (m tritonModel) forbidEarlyEnd(fields map[string]any, length int, names notice.Names) error {
	least := m.firstOf("min_length", llmapiPrefix+"min_tokens", "min_tokens")
	ignoreEnd := m.inputFor("ignore_eos")
	switch {
	case !m.isLLMAPI() || m.has(least):
		fields[least] = length
	case m.has(ignoreEnd):
		fields[ignoreEnd] = true
	default:
		err := noExactOutput("this model of TensorRT-LLM's llmapi back end has no input to ignore the end of a reply")
		return &unfit{names.Spell(err).Error()}
	}
	return nil
}

func (m tritonModel) addExtra(fields, extra map[string]any) {
	// Triton takes what is in parameters as if it stood outside, and refuses an
	// input that is given twice.
	outer := maps.Clone(extra)
	nested, isObject := extra["parameters"].(map[string]any)
	if isObject {
		delete(outer, "parameters")
	}
	for _, group := range []map[string]any{outer, nested} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			merge(fields, map[string]any{m.inputFor(name): group[name]})
		}
	}
}

// gatherSampling moves all that is not an input into vLLM's one input for settings.
func (m tritonModel) gatherSampling(fields map[string]any) {
	given, isObject := asObject(fields["sampling_parameters"])
	if !isObject && fields["sampling_parameters"] != nil {
		return // the server will say what is wrong with it
	}
	sampling := map[string]any{}
	for name, value := range fields {
		if !m.has(name) {
			sampling[name] = value
			delete(fields, name)
		}
	}
	merge(sampling, given)
	if len(sampling) > 0 {
		fields["sampling_parameters"] = string(encode(sampling))
	}
}

// checkNames refuses a field that is none of the model's inputs.
func (m tritonModel) checkNames(c *Client, fields map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if m.has(name) {
			continue
		}
		known := strings.Join(slices.Sorted(maps.Keys(m.inputs)), ", ")
		known = strings.ReplaceAll(known, llmapiPrefix, "") // it may be left out, and the list is cut short
		return &unfit{fmt.Sprintf("the model has no input named %s; drop the setting or extra input that sets it, or use one of %s", name, c.clean(known))}
	}
	return nil
}
