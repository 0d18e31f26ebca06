package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file reads a line that is a request, or has a part of one: messages, a line of a batch, or
// AIPerf's lists.

// A request is what a line asks beyond one text. The zero request is nothing more.
type request struct {
	// messages, if there are any, are sent in place of the prompt.
	messages []json.RawMessage
	texts    []string // after the prompt
	extra    map[string]any
	// api names the APIs that can take it, or is "" for any.
	api string
	// unsent is the key of any media that cannot be sent.
	unsent string
	// goesOn says that it is only the first question of a conversation.
	goesOn bool
}

// joinTexts adds the further texts to the first, each on a line of its own.
func (q *request) joinTexts(first *string) {
	*first = strings.Join(append([]string{*first}, q.texts...), "\n")
	q.texts = nil
}

// parseRequest reads a line that has no prompt as plain text, and takes the keys that it uses.
// found is false if it has none in another form either. A row may then still be empty.
func parseRequest(line object) (r promptRow, found bool, err error) {
	for _, key := range []string{"body", "params", "payload"} { // OpenAI's batch, Anthropic's, and AIPerf
		if line.get(key).IsObject() {
			r, err = parseBatchLine(line, key)
			return r, true, err
		}
	}
	if line.isShareGPTs() {
		talk, err := parseShareGPT(line)
		if len(talk) > 0 {
			r = talk[0]
			r.more.goesOn = len(talk) > 1
		}
		return r, true, err
	}
	key := messagesKey(line)
	switch {
	case key != "":
		r, err = parseMessages(line, key, true)
		if err == nil {
			err = r.takeFields(line, requestFieldsOf(line))
		}
	case line.get("texts").IsArray():
		r, err = parseTexts("texts", line.take("texts"))
	default:
		return r, false, nil
	}
	return r, true, err
}

// parseBatchLine sends all of the body under that key, but for its model and whether it streams.
func parseBatchLine(line object, wrapper string) (r promptRow, err error) {
	body := objectOf(line.take(wrapper))
	route := line.take("url").Str
	line.take("method")
	line.take("custom_id")
	key := messagesKey(body)
	switch {
	case key != "":
		r, err = parseMessages(body, key, false)
	case body.get("prompt").Exists():
		r, err = parseTexts("prompt", body.take("prompt"))
	case body.get("input").Str != "" && body.get("instructions").Exists():
		r = rowOfMessages(append(takeSystem(body), newMessage("user", body.take("input").Str)))
	case body.get("input").Exists():
		r, err = parseTexts("input", body.take("input"))
	default:
		err = fmt.Errorf("%q has no messages, prompt or input; give a request for chat, responses, messages, completions or embeddings", wrapper)
	}
	if err != nil {
		return r, err
	}
	for _, setByTheRun := range []string{"model", "stream", "stream_options"} {
		body.take(setByTheRun)
	}
	if err := r.takeFields(body, func(string) bool { return true }); err != nil {
		return r, err
	}
	if wrapper == "params" {
		route = "/messages"
	}
	return r, r.more.bindTo(route)
}

// parseTexts takes a text, a list of them, or AIPerf's list of named lists.
func parseTexts(key string, value gjson.Result) (promptRow, error) {
	texts, ok := textsIn(value)
	if !ok || len(texts) == 0 {
		return promptRow{}, fmt.Errorf("%q is not a text or a list of texts, or one is empty; write each in quotes", key)
	}
	return promptRow{prompt: texts[0], more: request{texts: texts[1:]}}, nil
}

func textsIn(value gjson.Result) (texts []string, ok bool) {
	for _, item := range value.Array() {
		if item.IsObject() {
			item = item.Get("contents")
		}
		if !item.Exists() {
			return nil, false
		}
		for _, text := range item.Array() {
			if strings.TrimSpace(text.Str) == "" {
				return nil, false
			}
			texts = append(texts, text.Str)
		}
	}
	return texts, true
}

// isRequestField tells what belongs to a request from a dataset's other columns, such as an id.
func isRequestField(name string) bool {
	return slices.Contains([]string{
		"tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format",
		"temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty",
		"stop", "stop_sequences", "reasoning_effort", "chat_template_kwargs",
		"ignore_eos", "min_tokens", "stop_token_ids", "logit_bias", "structured_outputs", "guided_json", "guided_regex", "guided_choice",
	}, name)
}

// requestFieldsOf also passes the fields whose names a dataset may use for its own columns, if the line
// is a recorded request: it names a model, and has nothing that a request would not.
func requestFieldsOf(line object) func(name string) bool {
	isSent := func(name string) bool {
		return isRequestField(name) || slices.Contains([]string{"n", "seed", "logprobs", "top_logprobs", "reasoning", "thinking", "verbosity"}, name)
	}
	readOrLeft := append(outputKeys(), "max_output_tokens", "model", "stream", "stream_options", "user", "metadata", "store")
	hasColumns := slices.ContainsFunc(line.rest(), func(name string) bool {
		return !isSent(name) && !slices.Contains(readOrLeft, name)
	})
	hasThoughts := line.get("reasoning").Type == gjson.String || line.get("thinking").Type == gjson.String
	if line.get("model").Str == "" || hasColumns || hasThoughts {
		return isRequestField
	}
	return isSent
}

// takeFields takes the limit of the reply, and the fields that are to be sent.
func (r *promptRow) takeFields(from object, isSent func(name string) bool) (err error) {
	for _, key := range append(outputKeys(), "max_output_tokens") {
		limit := from.take(key)
		if r.output == 0 {
			r.output, err = parseOutput(key, limit.String())
		}
		if err != nil {
			return err
		}
	}
	for _, name := range from.rest() {
		if isSent(name) {
			r.more.setField(name, from.take(name))
		}
	}
	return r.more.findAPI()
}

// setField passes over what a data frame writes for a field that a row lacks.
func (q *request) setField(name string, value gjson.Result) {
	isTools := name == "tools" || name == "functions"
	if isTools && value.Type == gjson.String && gjson.Valid(value.Str) { // as datasets keep a list of varied objects
		value = gjson.Parse(value.Str)
	}
	if !value.Exists() || isTools && (value.String() == "" || value.Get("#").Raw == "0") {
		return
	}
	if q.extra == nil {
		q.extra = map[string]any{}
	}
	// A model reads a schema in the order of its keys, which a map would lose.
	if isTools || slices.Contains([]string{"response_format", "text", "output_config", "structured_outputs"}, name) {
		q.extra[name] = compact(value.Raw)
		return
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(value.Raw))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // its line is valid
	q.extra[name] = decoded
}

// compact makes valid JSON the same however its file was indented.
func compact(text string) json.RawMessage {
	var compacted bytes.Buffer
	_ = json.Compact(&compacted, []byte(text))
	return compacted.Bytes()
}

// takeAIPerfs takes the keys that AIPerf's lines have beside a text.
func (r *promptRow) takeAIPerfs(line object) error {
	r.images, _ = textsIn(line.take("images")) // in a dataset it may be anything
	if r.more.messages != nil && (r.images != nil || line.get("image").Str != "") {
		return errors.New("it has images beside its turns; put each in its turn, as a part of the type image_url")
	}
	for _, key := range []string{"audio", "audios", "video", "videos"} {
		media, _ := textsIn(line.get(key))
		if len(media) > 0 {
			r.more.unsent = cmp.Or(r.more.unsent, key)
		}
	}
	if line.get("extra").IsObject() {
		r.extra = line.take("extra").Raw
	}
	if slices.ContainsFunc(line.rest(), isNotAIPerfs) { // a dataset's may be anything
		return nil
	}
	return r.sendExtra()
}

// sendExtra makes fields of the request of what a line of AIPerf's has under extra.
func (r *promptRow) sendExtra() error {
	fields := objectOf(gjson.Parse(r.extra))
	if fields.get("messages").Exists() || fields.get("stream").Exists() {
		return errors.New(`"extra" cannot set messages or stream; remove them`)
	}
	for _, name := range fields.names {
		r.more.setField(name, fields.get(name))
	}
	return nil
}

func isNotAIPerfs(key string) bool {
	return !slices.Contains([]string{
		"type", "text", "text_input", "texts", "image", "audio", "audios", "video", "videos", "role",
		"timestamp", "delay", "session_id", "input_length", "output_length", "hash_ids",
	}, key)
}
