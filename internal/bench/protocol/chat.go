package protocol

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// chatMessage is a struct because encoding a map costs a sort, in every turn of
// every request.
type chatMessage struct {
	Content any      `json:"content"`
	Images  []string `json:"images,omitempty"` // Ollama's
	Role    string   `json:"role"`
}

// conversation is the messages of a prompt's earlier turns, and then its own. Each is a
// chatMessage, or the JSON of one from a file.
func conversation(p Prompt, ask func(Prompt) chatMessage) []any {
	messages := make([]any, 0, 2*len(p.History)+1)
	addAsked := func(asked Prompt) {
		for _, message := range asked.Messages {
			messages = append(messages, message)
		}
		if len(asked.Messages) == 0 {
			messages = append(messages, ask(asked))
		}
	}
	for _, turn := range p.History {
		addAsked(turn.Asked)
		messages = append(messages, chatMessage{Role: "assistant", Content: turn.Answer})
	}
	addAsked(p)
	return messages
}

// systemOf is the content of one of a conversation's messages, if that is a system prompt.
func systemOf(message any) gjson.Result {
	recorded, _ := message.(json.RawMessage)
	role := gjson.GetBytes(recorded, "role").Str
	if role != "system" && role != "developer" {
		return gjson.Result{}
	}
	return gjson.GetBytes(recorded, "content")
}

// ask is a user's message in OpenAI's form.
func (d openAI) ask(p Prompt) chatMessage {
	if !d.parts && len(p.Images)+len(p.Audio) == 0 {
		return chatMessage{Role: "user", Content: p.text()}
	}
	parts := make([]map[string]any, 0, len(p.Texts)+len(p.Images)+len(p.Audio))
	add := func(kind string, value any) { parts = append(parts, map[string]any{"type": kind, kind: value}) }
	for _, text := range p.Texts {
		add("text", text)
	}
	for _, image := range p.Images {
		add("image_url", map[string]string{"url": image})
	}
	for _, clip := range p.Audio {
		add("input_audio", map[string]string{"data": clip.Data, "format": clip.Format})
	}
	return chatMessage{Role: "user", Content: parts}
}
