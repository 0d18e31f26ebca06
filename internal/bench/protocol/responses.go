package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/tidwall/gjson"
)

const (
	responsesLimit = "max_output_tokens"
	// leastResponsesLimit is the lowest that OpenAI takes.
	leastResponsesLimit = 16
)

// responses is OpenAI's Responses API. Each request carries its whole conversation, as engines
// keep none by default.
type responses struct{ generation }

func (responses) path() string { return "/v1/responses" }

func (d responses) request(c *Client, p Prompt) Request {
	// OpenAI would otherwise keep the prompts and the replies.
	body := map[string]any{"model": p.Model, "stream": c.target.Streaming, "store": false}
	input := conversation(p, d.ask)
	instructions := systemOf(input[0])
	if instructions.Type == gjson.String && len(input) > 1 && p.Extra["instructions"] == nil {
		body["instructions"] = instructions.Str
		input = input[1:]
	}
	for i, message := range input {
		input[i] = asItem(message)
	}
	body["input"] = input
	if p.MaxTokens > 0 {
		body[responsesLimit] = p.MaxTokens
	}
	if p.MaxTokens > 0 && c.target.ExactOutput {
		body["ignore_eos"] = true
	}
	p.Extra = withLimitAs(responsesLimit, p.Extra)
	return withExtra(body, p)
}

// asItem gives an assistant's message its type, which OpenAI takes for granted and llama.cpp requires.
func asItem(message any) any {
	switch m := message.(type) {
	case chatMessage:
		if m.Role == "assistant" {
			return map[string]any{"type": "message", "role": m.Role, "content": m.Content}
		}
	case json.RawMessage:
		if gjson.GetBytes(m, "role").Str == "assistant" && !gjson.GetBytes(m, "type").Exists() {
			return append(json.RawMessage(`{"type":"message",`), m[1:]...)
		}
	}
	return message
}

func (responses) ask(p Prompt) chatMessage {
	if len(p.Images) == 0 {
		return chatMessage{Role: "user", Content: p.text()}
	}
	var parts []map[string]string
	for _, text := range p.Texts {
		parts = append(parts, map[string]string{"type": "input_text", "text": text})
	}
	for _, image := range p.Images {
		parts = append(parts, map[string]string{"type": "input_image", "image_url": image, "detail": "auto"})
	}
	return chatMessage{Role: "user", Content: parts}
}

func (responses) prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error) {
	return openAI{}.prepare(ctx, c, hold)
}

// withLimitAs gives a limit among the extra fields the one name that an API knows. A server would
// pass over the others, and the replies would have no limit.
func withLimitAs(name string, extra map[string]any) map[string]any {
	for _, other := range []string{oldLimit, newLimit, responsesLimit} {
		limit := extra[other]
		if other != name && limit != nil {
			extra = maps.Clone(extra)
			delete(extra, other)
			extra[name] = limit
		}
	}
	return extra
}

// readStatus takes the state of a response, which says what a finish reason does in other APIs.
func readStatus(response gjson.Result, r *reader) error {
	switch response.Get("status").Str {
	case "completed":
		r.finish("completed")
	case "incomplete":
		r.finish("incomplete")
		r.finish(response.Get("incomplete_details.reason").Str)
	case "failed":
		return &serverText{reportedError, messageIn([]byte(response.Raw))}
	case "cancelled":
		return errors.New("the server cancelled the response; see its log")
	}
	return nil
}

// readItem takes the name of a tool that is called, which is generated before its arguments.
func readItem(event, item gjson.Result, r *reader) {
	name := item.Get("name").Str
	if name != "" && event.Get("type").Str == "response.output_item.added" {
		r.output(name)
	}
}
