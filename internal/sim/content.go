package sim

import (
	"encoding/json"
	"strings"
)

// content is the text of a message, which may come as a list of parts. Media count for nothing.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text, Content content }
	err := json.Unmarshal(data, &parts)
	var texts []string
	for _, part := range parts {
		texts = append(texts, string(part.Text+part.Content))
	}
	*c = content(strings.Join(texts, " "))
	return err
}

type message struct{ Content content }

// turns is the input of a response: a list of messages, or the text of one.
type turns []message

func (t *turns) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]message)(t))
	}
	*t = make(turns, 1)
	return json.Unmarshal(data, &(*t)[0].Content)
}

// messages is all of a request's, in any API, the system prompt first.
func (r request) messages() []message {
	var all []message
	if r.System+r.Instructions != "" {
		all = append(all, message{r.System + r.Instructions})
	}
	return append(append(all, r.Messages...), r.Input...)
}
