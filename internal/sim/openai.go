package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// openAI writes chat or completions documents in the order that llama.cpp does.
type openAI struct{ chat bool }

const done = "[DONE]"

func (openAI) streamsByDefault() bool { return false }

func (openAI) contentType() string { return "text/event-stream" }

func (openAI) frame(j *job, doc any) []byte {
	data := []byte(done)
	if doc != done {
		data, _ = json.Marshal(doc) // objects of strings and numbers
	}
	if j.strikes(oddFraming) {
		data = bytes.Replace(data, []byte("{"), []byte("{\r\ndata:"), 1)
		return fmt.Appendf(nil, ": ping\r\n\r\nevent: message\r\ndata:%s\r\n\r\n", data)
	}
	return fmt.Appendf(nil, "data: %s\n\n", data)
}

func (o openAI) document(j *job, choices ...object) object {
	kind := "text_completion"
	if o.chat && j.streaming {
		kind = "chat.completion.chunk"
	} else if o.chat {
		kind = "chat.completion"
	}
	return object{"id": "sim", "object": kind, "model": j.Model, "choices": append([]object{}, choices...)}
}

// choice holds text under key, which is "delta" or "message" in a chat.
func (o openAI) choice(j *job, key, text string, finishReason any) object {
	choice := object{"index": 0, "finish_reason": finishReason}
	switch {
	case !o.chat:
		choice["text"] = text
	case text == "":
		choice[key] = object{}
	case j.strikes(reasoning):
		choice[key] = object{"content": nil, "reasoning_content": text}
	case j.strikes(toolCalls):
		choice[key] = object{"tool_calls": []object{{"index": 0, "function": object{"arguments": text}}}}
	default:
		choice[key] = object{"content": text}
	}
	return choice
}

func (o openAI) opening(j *job) []any {
	if !o.chat {
		return nil
	}
	return []any{o.document(j, object{"index": 0, "finish_reason": nil, "delta": object{"role": "assistant", "content": ""}})}
}

func (o openAI) piece(j *job, text string) any { return o.document(j, o.choice(j, "delta", text, nil)) }

func (o openAI) closing(j *job) []any {
	docs := []any{o.document(j, o.choice(j, "delta", "", j.finishReason))}
	if j.StreamOptions.IncludeUsage && !j.strikes(noUsage) {
		docs = append(docs, withUsage(j, o.document(j)))
	}
	return append(docs, done)
}

func (o openAI) whole(j *job, text string) any {
	doc := o.document(j, o.choice(j, "message", text, j.finishReason))
	if j.strikes(noUsage) {
		return doc
	}
	return withUsage(j, doc)
}

func withUsage(j *job, doc object) object {
	doc["usage"] = object{
		"prompt_tokens": j.input, "completion_tokens": j.output, "total_tokens": j.input + j.output,
		"prompt_tokens_details": object{"cached_tokens": j.cached},
	}
	return doc
}

func (openAI) failure(message string) any { return object{"error": object{"message": message}} }
