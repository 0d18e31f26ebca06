package protocol

import "context"

// NeedsCount reports whether the server left a good reply uncounted.
func (r *Reply) NeedsCount() bool { return r.Err == nil && r.TokenSource != fromUsage }

// Count has such a reply counted by the server's /tokenize route, which llama.cpp
// and vLLM have. Without one, the reply keeps its count of events.
func (c *Client) Count(ctx context.Context, r *Reply) {
	if c.noTokenizer.Load() || len(r.text) > maxEventBytes { // a longer text was not kept whole
		return
	}
	output, ok := c.tokenize(ctx, string(r.text))
	if !ok {
		return
	}
	r.OutputTokens, r.TokenSource = &output, fromTokenizer
	if r.InputTokens == nil {
		if input, ok := c.tokenize(ctx, r.prompt); ok {
			r.InputTokens = &input
		}
	}
}

func (c *Client) tokenize(ctx context.Context, text string) (count int, ok bool) {
	// llama.cpp reads "content", and vLLM the other three.
	body := encode(map[string]any{"content": text, "model": c.target.Model, "prompt": text, "add_special_tokens": false})
	// This generates nothing, so it may be tried again.
	for attempt := 0; attempt < 2 && !c.noTokenizer.Load(); attempt++ {
		page, err := c.call(ctx, "/tokenize", body, answerTimeout)
		if err == nil && page.Get("tokens").IsArray() {
			c.hasTokenized.Store(true)
			return int(page.Get("tokens.#").Int()), true
		}
		if !c.hasTokenized.Load() && (err == nil || Lasting(err) || attempt > 0) {
			c.noTokenizer.Store(true)
		}
	}
	return 0, false
}
