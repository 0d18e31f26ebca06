package protocol

import (
	"context"
	"slices"
	"time"
)

// openAI is OpenAI's chat or completions API, as most engines serve it.
type openAI struct {
	generation
	chat  bool
	parts bool // a message is a list of parts even when it is only text
}

func (d openAI) path() string {
	if d.chat {
		return "/v1/chat/completions"
	}
	return "/v1/completions"
}

func (d openAI) request(c *Client, p Prompt) Request {
	body := map[string]any{"model": p.Model, "stream": c.target.Streaming}
	switch {
	case d.chat:
		body["messages"] = conversation(p, d.ask)
	case len(p.Texts) > 1:
		body["prompt"] = p.Texts
	default: // not a list of one, which some servers refuse
		body["prompt"] = p.text()
	}
	if c.target.Streaming {
		body["stream_options"] = map[string]any{"include_usage": true}
	}
	d.setLimit(body, c, p)
	if p.MaxTokens > 0 && c.target.ExactOutput {
		body["ignore_eos"] = true
	}
	return withExtra(body, p)
}

func (openAI) prepare(ctx context.Context, c *Client, _ time.Duration) (Readiness, error) {
	// Any answer will do: a gateway may hide this route and still generate.
	page, err := c.call(ctx, "/v1/models", nil, answerTimeout)
	if isUnreachable(err) {
		return Readiness{}, err
	}
	var listed []string
	for _, id := range page.Get("data.#.id").Array() {
		listed = append(listed, c.clean(id.String()))
	}
	if slices.Contains(listed, c.target.Model) || slices.Contains(listed, c.target.Model+latestTag) {
		listed = nil
	}
	return Readiness{Listed: listed}, nil
}
