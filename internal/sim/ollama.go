package sim

import "encoding/json"

// ollama writes the documents of Ollama's generate or chat route.
type ollama struct{ chat bool }

func (ollama) streamsByDefault() bool { return true }

func (ollama) contentType() string { return "application/x-ndjson" }

func (ollama) frame(j *job, doc any) []byte {
	data, _ := json.Marshal(doc) // objects of strings and numbers
	if j.strikes(oddFraming) {
		data = append(data, '\r')
	}
	return append(data, '\n')
}

func (ollama) opening(*job) []any { return nil }

func (o ollama) piece(j *job, text string) any { return o.document(j, text) }

func (o ollama) document(j *job, text string) object {
	doc := object{"model": j.Model, "done": false}
	holder, key := doc, "response"
	if o.chat {
		holder = object{"role": "assistant"}
		key = "content"
		doc["message"] = holder
	}
	holder[key] = ""
	switch {
	case text == "":
	case j.strikes(reasoning):
		holder["thinking"] = text
	case j.strikes(toolCalls) && o.chat:
		holder["tool_calls"] = []object{{"function": object{"arguments": object{"text": text}}}}
	default:
		holder[key] = text
	}
	return doc
}

func (o ollama) closing(j *job) []any { return []any{o.whole(j, "")} }

func (o ollama) whole(j *job, text string) any {
	doc := o.document(j, text)
	doc["done"] = true
	doc["done_reason"] = j.finishReason
	doc["load_duration"] = j.loaded
	if !j.strikes(noUsage) {
		doc["prompt_eval_count"] = j.input
		doc["eval_count"] = j.output
	}
	return doc
}

func (ollama) failure(message string) any { return object{"error": message} }
