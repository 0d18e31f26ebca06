package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// isShareGPTs holds for an empty conversation too, of which the published file has some.
func (o object) isShareGPTs() bool {
	turns := o.get("conversations")
	return turns.IsArray() && !turns.Get("0.role").Exists()
}

// parseShareGPT gives the user's turns, of which there may be none. The first has any system
// prompt before it, and each has any tools.
func parseShareGPT(line object) (questions []promptRow, err error) {
	opening := takeSystem(line)
	var shared request
	shared.setField("tools", asChatTools(line.take("tools")))
	if err := shared.findAPI(); err != nil {
		return nil, err
	}
	stranger := ""
	for i, turn := range line.take("conversations").Array() {
		speaker := strings.ToLower(strings.TrimSpace(turn.Get("from").Str))
		text := turn.Get("value")
		isUsers := speaker == "human" || speaker == "user"
		switch {
		case speaker == "" || isUsers && text.Type != gjson.String:
			return nil, fmt.Errorf(`turn %d of "conversations" is not one of ShareGPT's; write each like {"from": "human", "value": "your prompt"}`, i+1)
		case strings.TrimSpace(text.Str) == "":
		case speaker == "system" && questions == nil:
			opening = append(opening, newMessage("system", text.Str))
		case isUsers:
			question := promptRow{prompt: text.Str, more: shared}
			if questions == nil && opening != nil {
				question.more.messages = append(slices.Clip(opening), newMessage("user", text.Str))
			}
			questions = append(questions, question)
		case !slices.Contains([]string{"gpt", "chatgpt", "bing", "bard", "assistant", "system"}, speaker):
			stranger = speaker
		}
	}
	if questions == nil && stranger != "" {
		return nil, fmt.Errorf(`no turn of "conversations" is from "human", and one is from %.40q; rename the user`, stranger)
	}
	return questions, nil
}

// asChatTools wraps bare functions, which is how ShareGPT's layout lists them, often as a text of JSON.
func asChatTools(tools gjson.Result) gjson.Result {
	if tools.Type == gjson.String && gjson.Valid(tools.Str) {
		tools = gjson.Parse(tools.Str)
	}
	if !tools.Get("0.name").Exists() {
		return tools
	}
	var wrapped []map[string]any
	for _, function := range tools.Array() {
		wrapped = append(wrapped, map[string]any{"type": "function", "function": json.RawMessage(function.Raw)})
	}
	encoded, _ := json.Marshal(wrapped) // of valid JSON
	return gjson.ParseBytes(encoded)
}
