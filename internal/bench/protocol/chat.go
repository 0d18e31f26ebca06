package protocol

// chatMessage is a struct because encoding a map costs a sort, in every turn of
// every request.
type chatMessage struct {
	Content any      `json:"content"`
	Images  []string `json:"images,omitempty"` // Ollama's
	Role    string   `json:"role"`
}

// conversation is the messages of a prompt's earlier turns, and then its own.
func conversation(p Prompt, ask func(Prompt) chatMessage) []chatMessage {
	messages := make([]chatMessage, 0, 2*len(p.History)+1)
	for _, turn := range p.History {
		messages = append(messages, ask(turn.Asked), chatMessage{Role: "assistant", Content: turn.Answer})
	}
	return append(messages, ask(p))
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
