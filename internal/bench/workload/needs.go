package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file finds which APIs can take a request as it stands. Plain turns suit any that has turns.

// The APIs, by their endpoint types.
const (
	chatAPI        = "chat"
	responsesAPI   = "responses"
	messagesAPI    = "messages"
	completionsAPI = "completions"
	embeddingsAPI  = "embeddings"
	chatOrMessages = chatAPI + " or " + messagesAPI
)

// Needs is what a file's requests need of an endpoint, or have that is not sent.
type Needs struct {
	// APIs is what any of them are written for, each as "chat" or "chat or messages".
	APIs            []string
	Messages, Lists bool
	// Unsent is the key of any media that cannot be sent.
	Unsent string
	// GoOn counts the conversations of which only the first question is sent.
	GoOn int
}

func (n *Needs) add(q request) {
	if q.api != "" && !slices.Contains(n.APIs, q.api) {
		n.APIs = append(n.APIs, q.api)
	}
	n.Messages = n.Messages || q.messages != nil
	n.Lists = n.Lists || len(q.texts) > 0
	n.Unsent = cmp.Or(n.Unsent, q.unsent)
	if q.goesOn {
		n.GoOn++
	}
}

// Foreign is what some of the requests are written for, if that is not the API of this name.
func (n Needs) Foreign(api string) string {
	for _, written := range n.APIs {
		if !slices.Contains(strings.Split(written, " or "), api) {
			return written
		}
	}
	return ""
}

// findAPI goes by the form of the turns, and then by that of the tools.
func (q *request) findAPI() error {
	var marks []string
	for _, message := range q.messages {
		marks = append(marks, marksOf(gjson.ParseBytes(message))...)
	}
	tools, _ := q.extra["tools"].(json.RawMessage)
	switch {
	case tools == nil:
	case gjson.GetBytes(tools, "#(function)").Exists():
		marks = append(marks, chatAPI)
	case gjson.GetBytes(tools, "#(input_schema)").Exists():
		marks = append(marks, messagesAPI)
	case gjson.GetBytes(tools, `#(type=="function")`).Exists():
		marks = append(marks, responsesAPI)
	}
	if q.extra["functions"] != nil || q.extra["response_format"] != nil {
		marks = append(marks, chatAPI)
	}
	for _, mark := range marks {
		if err := q.narrow(mark); err != nil {
			return err
		}
	}
	return nil
}

func marksOf(message gjson.Result) (marks []string) {
	role := message.Get("role").Str
	switch {
	case role == "":
		return []string{responsesAPI}
	case role == "tool", role == "function", message.Get("tool_calls.0").Exists(), message.Get("function_call").IsObject():
		return []string{chatAPI}
	}
	for _, kind := range message.Get("content.#.type").Array() {
		switch kind.Str {
		case "text":
			marks = append(marks, chatOrMessages)
		case "image_url", "input_audio", "audio_url", "video_url", "file":
			marks = append(marks, chatAPI)
		case "tool_use", "tool_result", "document", "redacted_thinking":
			marks = append(marks, messagesAPI)
		case "input_text", "output_text", "input_image", "input_file":
			marks = append(marks, responsesAPI)
		}
	}
	if message.Get("content.#(source)").Exists() {
		marks = append(marks, messagesAPI)
	}
	return marks
}

func (q *request) narrow(api string) error {
	switch {
	case strings.Contains(q.api, api), q.api == "":
		q.api = api
	case !strings.Contains(api, q.api):
		return fmt.Errorf("a part of it is written for the %s API, and a part for the %s API; write it all for one", q.api, api)
	}
	return nil
}

// bindTo keeps a line of a batch to the API of its route, unless any could take it.
func (q *request) bindTo(route string) error {
	api := route[strings.LastIndex(route, "/")+1:]
	if strings.HasSuffix(route, "/chat/completions") {
		api = chatAPI
	}
	if route == "" {
		return nil
	}
	if !slices.Contains([]string{chatAPI, responsesAPI, messagesAPI, completionsAPI, embeddingsAPI}, api) {
		return fmt.Errorf("its url is %.60q; give requests for chat, responses, messages, completions or embeddings", route)
	}
	isBound := api == embeddingsAPI
	for name := range q.extra {
		isBound = isBound || name != "temperature" && name != "top_p"
	}
	if !isBound {
		return nil
	}
	return q.narrow(api)
}
