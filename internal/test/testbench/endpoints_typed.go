package testbench

import (
	"errors"
	"net/http"
	"strings"
)

// This file stands in for Responses and Messages, for requests of text that are not streamed.

type textTurns []struct{ Role, Content string }

func (turns textTurns) words() (count int) {
	for _, turn := range turns {
		count += len(strings.Fields(turn.Content))
	}
	return count
}

func responsesStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Model         string
		Input         textTurns
		Stream, Store bool
		Limit         int `json:"max_output_tokens"`
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	if body.Limit < 16 {
		return errors.New("max_output_tokens must be at least 16")
	}
	output := []object{{"type": "message", "content": []object{{"type": "output_text", "text": strings.Repeat("w ", body.Limit)}}}}
	usage := object{"input_tokens": body.Input.words(), "output_tokens": body.Limit}
	return answer(w, object{"object": "response", "status": "incomplete", "output": output, "usage": usage})
}

func messagesStandIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Model    string
		Messages textTurns
		Stream   bool
		Limit    int `json:"max_tokens"`
	}
	if err := decodeStrictly(r.Body, &body); err != nil {
		return err
	}
	if body.Limit == 0 || r.Header.Get("Anthropic-Version") == "" {
		return errors.New("max_tokens and the header anthropic-version are required")
	}
	content := []object{{"type": "text", "text": strings.Repeat("w ", body.Limit)}}
	usage := object{"input_tokens": body.Messages.words(), "output_tokens": body.Limit}
	return answer(w, object{"type": "message", "content": content, "stop_reason": "max_tokens", "usage": usage})
}
