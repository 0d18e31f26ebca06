package protocol

import "encoding/json"

// Prompt is what one request asks, in no API's terms.
type Prompt struct {
	// Texts is one text or a batch. For a ranking, the query comes before its passages.
	Texts []string
	// Images is URLs, mostly of the data kind.
	Images []string
	Audio  []Audio
	// Messages is turns as a file has them, in place of Texts and media. They are sent as they are,
	// but that a system message goes where the API has its system prompt.
	Messages []json.RawMessage
	// History is the earlier turns of its conversation.
	History []Exchange
	// Model, if set, is in place of the target's, and Extra goes over the target's.
	Model string
	Extra map[string]any
	// MaxTokens is 0 for the server's default.
	MaxTokens int
	// KeepText keeps the reply's text, for the next turn.
	KeepText bool
}

// Audio is a clip in Base64, and its format, such as wav.
type Audio struct{ Data, Format string }

// Exchange is a turn that is over.
type Exchange struct {
	Asked  Prompt
	Answer string
}
