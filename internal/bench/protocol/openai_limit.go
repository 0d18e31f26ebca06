package protocol

import (
	"bytes"
	"net/http"
	"regexp"
)

// This file chooses between the two names of a reply's limit in OpenAI's API. Its reasoning
// models refuse the old one, and Ollama, TGI and every /v1/completions pass over the new one
// without a word. So the old one is sent until there is a reason not to.

const (
	oldLimit = "max_tokens"
	newLimit = "max_completion_tokens"
)

var (
	openAIsHosts    = regexp.MustCompile(`(^|\.)(api\.openai\.com|openai\.azure\.com)$`)
	reasoningModels = regexp.MustCompile(`^(.*/)?(o[1-9]|gpt-[5-9](\.\d+)?)(-|$)`)
)

// setLimit puts the prompt's limit into a body, under the name that the server takes.
func (d openAI) setLimit(body map[string]any, c *Client, p Prompt) {
	given := p.Extra[newLimit]
	switch {
	case given != nil && !d.chat:
		body[oldLimit] = given
	case given != nil, p.MaxTokens == 0:
	case d.chat && c.takesNewLimit(p):
		body[newLimit] = p.MaxTokens
	default:
		body[oldLimit] = p.MaxTokens
	}
}

func (c *Client) takesNewLimit(p Prompt) bool {
	_, namesOld := p.Extra[oldLimit]
	_, namesNew := p.Extra[newLimit]
	if namesOld || namesNew { // the user has chosen
		return false
	}
	return c.askedForNewLimit.Load() || openAIsHosts.MatchString(c.root.Hostname()) || reasoningModels.MatchString(p.Model)
}

// noteLimitAsked learns from a refusal. A server that speaks of the new name takes it.
func (c *Client) noteLimitAsked(status int, body []byte) {
	isInvalid := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	if isInvalid && bytes.Contains(body, []byte(newLimit)) {
		c.askedForNewLimit.Store(true)
	}
}
