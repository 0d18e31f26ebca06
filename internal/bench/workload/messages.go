package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// This file is the turns of a request. Each stays JSON, so that it is sent as it was written.

// messagesKey is the key of a line's turns, or "".
func messagesKey(line object) string {
	for _, key := range []string{"messages", "conversation", "conversations", "prompt", "input"} {
		value := line.get(key)
		if value.Get("0").IsObject() && value.IsArray() || key == "messages" && value.Exists() {
			return key
		}
	}
	return ""
}

func newMessage(role string, content any) json.RawMessage {
	message, _ := json.Marshal(map[string]any{"role": role, "content": content}) // of text, or of valid JSON
	return message
}

func roleOf(message json.RawMessage) string { return gjson.GetBytes(message, "role").Str }

func isSystem(message json.RawMessage) bool {
	role := roleOf(message)
	return role == "system" || role == "developer"
}

// parseMessages takes a line's turns, and any system prompt beside them. A dataset's, which
// isExample, end with the answers that the model is to give, and those are left out.
func parseMessages(line object, key string, isExample bool) (promptRow, error) {
	list := line.take(key)
	if !list.IsArray() {
		return promptRow{}, fmt.Errorf(`%q is not a list; write it like [{"role": "user", "content": "your prompt"}]`, key)
	}
	messages := takeSystem(line)
	for i, turn := range list.Array() {
		isResponsesItem := key == "input" && turn.Get("type").Str != ""
		if !turn.IsObject() || turn.Get("role").Str == "" && !isResponsesItem {
			return promptRow{}, fmt.Errorf(`turn %d of %q has no role; write each like {"role": "user", "content": "your prompt"}`, i+1, key)
		}
		messages = append(messages, compact(turn.Raw))
	}
	for isExample && len(messages) > 0 && roleOf(messages[len(messages)-1]) == "assistant" {
		messages = messages[:len(messages)-1]
	}
	if !slices.ContainsFunc(messages, func(message json.RawMessage) bool { return !isSystem(message) }) {
		return promptRow{}, fmt.Errorf("%q has no turn to answer; add one of the user's, or remove the line", key)
	}
	return rowOfMessages(messages), nil
}

// takeSystem makes messages of the system prompt that Anthropic's API, Responses and datasets have apart.
func takeSystem(line object) (messages []json.RawMessage) {
	for _, key := range []string{"system", "system_prompt", "instructions"} {
		system := line.take(key)
		if system.IsArray() || strings.TrimSpace(system.Str) != "" {
			messages = append(messages, newMessage("system", json.RawMessage(system.Raw)))
		}
	}
	return messages
}

// rowOfMessages makes an ordinary prompt of a user's text that stands alone, which any API can take.
// Otherwise its prompt is what the last turn says.
func rowOfMessages(messages []json.RawMessage) promptRow {
	last := messages[len(messages)-1]
	r := promptRow{prompt: firstText(last).Str}
	if strings.TrimSpace(r.prompt) == "" {
		r.prompt = string(last)
	} else if len(messages) == 1 && roleOf(last) == "user" && isPlain(last) {
		return r
	}
	r.more.messages = messages
	return r
}

// isPlain reports whether a message is a role and a text, and no more.
func isPlain(message json.RawMessage) bool {
	return gjson.GetBytes(message, "content").Type == gjson.String && gjson.GetBytes(message, "@keys.#").Int() == 2
}

// firstText is the content of a message, or the first of its parts that is text.
func firstText(message json.RawMessage) gjson.Result {
	content := gjson.GetBytes(message, "content")
	if content.Type == gjson.String {
		return content
	}
	for i, part := range content.Array() {
		if part.Get("text").Type == gjson.String {
			return gjson.GetBytes(message, "content."+strconv.Itoa(i)+".text") // which knows its place in the message
		}
	}
	return gjson.Result{}
}

// asOneText joins a system prompt and a question, as a line with the key system has them. It is
// not ok for a request that has more.
func (r promptRow) asOneText() (text string, ok bool) {
	q := r.more
	if q.api != "" && q.api != completionsAPI {
		return "", false
	}
	if q.messages == nil {
		q.joinTexts(&r.prompt)
		return r.prompt, true
	}
	var parts []string
	for i, message := range q.messages {
		isLast := i == len(q.messages)-1
		if !isPlain(message) || !isLast && !isSystem(message) {
			return "", false
		}
		parts = append(parts, firstText(message).Str)
	}
	return strings.Join(parts, "\n\n"), true
}

// fill gives an item what its line asks beyond a text.
func (q request) fill(item *Item, place tagPlace) {
	item.Batch = slices.Clip(q.texts)
	item.Extra = q.extra
	if q.messages != nil {
		item.Prompt = ""
		item.Messages = q.messages
		item.tagPlace = place
	}
}
