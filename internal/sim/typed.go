package sim

import (
	"encoding/json"
	"fmt"
)

// This file is the two APIs whose events are named by their type.

type typedEvents struct{}

func (typedEvents) streamsByDefault() bool { return false }

func (typedEvents) contentType() string { return "text/event-stream" }

func (typedEvents) frame(_ *job, doc any) []byte {
	data, _ := json.Marshal(doc) // objects of strings and numbers
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", doc.(object)["type"], data)
}

func (typedEvents) failure(message string) any {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

// responses writes the documents of OpenAI's Responses API.
type responses struct{ typedEvents }

func (responses) opening(j *job) []any {
	begun := object{"object": "response", "model": j.Model, "status": "in_progress", "output": []object{}}
	return []any{object{"type": "response.created", "response": begun}}
}

func (responses) piece(j *job, text string) any {
	kind := "response.output_text.delta"
	if j.strikes(reasoning) {
		kind = "response.reasoning_text.delta"
	} else if j.strikes(toolCalls) {
		kind = "response.function_call_arguments.delta"
	}
	return object{"type": kind, "output_index": 0, "delta": text}
}

func (r responses) closing(j *job) []any {
	whole := r.whole(j, "").(object)
	return []any{object{"type": fmt.Sprint("response.", whole["status"]), "response": whole}}
}

func (responses) whole(j *job, text string) any {
	answer := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}
	doc := object{"object": "response", "model": j.Model, "status": "completed", "output": []object{answer}}
	if j.finishReason == "length" {
		doc["status"] = "incomplete"
		doc["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if !j.strikes(noUsage) {
		doc["usage"] = object{
			"input_tokens": j.input, "output_tokens": j.output, "total_tokens": j.input + j.output,
			"input_tokens_details": object{"cached_tokens": j.cached},
		}
	}
	return doc
}

// anthropic writes the documents of Anthropic's Messages API.
type anthropic struct{ typedEvents }

func (anthropic) usage(j *job, output int) object {
	if j.strikes(noUsage) {
		return nil
	}
	return object{"input_tokens": j.input - j.cached, "cache_read_input_tokens": j.cached, "output_tokens": output}
}

func (anthropic) stopReason(j *job) string {
	if j.finishReason == "length" {
		return "max_tokens"
	}
	return "end_turn"
}

func (a anthropic) opening(j *job) []any {
	begun := object{"type": "message", "role": "assistant", "model": j.Model, "content": []object{}, "usage": a.usage(j, 0)}
	return []any{
		object{"type": "message_start", "message": begun},
		object{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}},
	}
}

func (anthropic) piece(j *job, text string) any {
	delta := object{"type": "text_delta", "text": text}
	if j.strikes(reasoning) {
		delta = object{"type": "thinking_delta", "thinking": text}
	} else if j.strikes(toolCalls) {
		delta = object{"type": "input_json_delta", "partial_json": text}
	}
	return object{"type": "content_block_delta", "index": 0, "delta": delta}
}

func (a anthropic) closing(j *job) []any {
	return []any{
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": a.stopReason(j)}, "usage": a.usage(j, j.output)},
		object{"type": "message_stop"},
	}
}

func (a anthropic) whole(j *job, text string) any {
	return object{
		"type": "message", "role": "assistant", "model": j.Model, "content": []object{{"type": "text", "text": text}},
		"stop_reason": a.stopReason(j), "usage": a.usage(j, j.output),
	}
}
