package protocol

import "context"

// IsOllama reports whether the server answers Ollama's own version route.
func (c *Client) IsOllama(ctx context.Context) bool {
	page, err := c.call(ctx, "/api/version", nil, answerTimeout)
	return err == nil && page.Get("version").Str != ""
}
