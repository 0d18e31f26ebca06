package protocol

import (
	"context"
	"slices"
	"sort"
)

// NeedsCount reports whether the server left some of a good reply uncounted.
func (r *Reply) NeedsCount() bool {
	return r.Err == nil && (r.TokenSource != fromUsage || r.InputTokens == nil && len(r.prompt.Texts) > 0)
}

// Count has the rest counted by the target's CountTokens, or else by the server's
// /tokenize route. With neither, the reply keeps its count of events.
func (c *Client) Count(ctx context.Context, r *Reply) {
	if r.TokenSource != fromUsage && len(r.text) <= maxEventBytes { // a longer text was not kept whole
		output, ok := c.tokenize(ctx, r.prompt.Model, string(r.text), false)
		if !ok {
			return
		}
		r.OutputTokens = &output
		r.TokenSource = fromTokenizer
	}
	if r.InputTokens == nil && len(r.prompt.Texts) > 0 {
		r.InputTokens = c.countInput(ctx, r.prompt.Prompt)
	}
}

// countInput counts a prompt's text. Only a server knows what its template, an image
// or a sound adds.
func (c *Client) countInput(ctx context.Context, p Prompt) *int {
	if p.hasMessages() { // the text alone would leave out their tools and parts
		return nil
	}
	texts := slices.Clone(p.Texts)
	for _, turn := range p.History {
		texts = append(append(texts, turn.Asked.Texts...), turn.Answer)
	}
	total := 0
	for i, text := range texts {
		tokens, ok := c.tokenize(ctx, p.Model, text, false)
		if !ok {
			return nil
		}
		if i == 0 && c.able.Ranks { // the model reads the query anew with each passage
			tokens *= len(texts) - 1
		}
		total += tokens
	}
	return &total
}

// Tokens counts a text, if there is a tokenizer to do so.
func (c *Client) Tokens(ctx context.Context, text string) (int, bool) {
	return c.tokenize(ctx, c.target.Model, text, false)
}

// PromptTokens is Tokens, with the special ones that an engine adds to a prompt.
func (c *Client) PromptTokens(ctx context.Context, text string) (int, bool) {
	return c.tokenize(ctx, c.target.Model, text, true)
}

func (c *Client) tokenize(ctx context.Context, model, text string, special bool) (count int, ok bool) {
	if c.target.CountTokens != nil {
		if special {
			count = c.target.SpecialTokens
		}
		return count + c.target.CountTokens(text), true
	}
	if c.noTokenizer.Load() {
		return 0, false
	}
	// llama.cpp reads the first two, and vLLM the others.
	fields := map[string]any{"content": text, "add_special": special, "model": model, "prompt": text, "add_special_tokens": special}
	list := "tokens"
	if own, ok := c.dialect.(tokenizer); ok {
		fields, list = own.tokenizeRequest(text)
	}
	body := encode(fields)
	// This generates nothing, so it may be tried again.
	for attempt := 0; attempt < 2 && !c.noTokenizer.Load(); attempt++ {
		page, err := c.call(ctx, "/tokenize", body, answerTimeout)
		if err == nil && page.Get(list).IsArray() {
			c.hasTokenized.Store(true)
			return int(page.Get(list).Get("#").Int()), true
		}
		if !c.hasTokenized.Load() && (err == nil || Lasting(err) || attempt > 0) {
			c.noTokenizer.Store(true)
		}
	}
	return 0, false
}

// Cut returns the longest start of a prompt that counts as at most limit tokens.
// exact is false if there is no tokenizer, so that four characters stand for one.
func (c *Client) Cut(ctx context.Context, prompt string, limit int) (cut string, exact bool) {
	const usualCharacters, mostCharacters = 4, 64
	text := []rune(prompt)
	text = text[:min(len(text), mostCharacters*limit)]
	exact = true
	tooLong := func(length int) bool {
		tokens, ok := c.PromptTokens(ctx, string(text[:length]))
		exact = exact && ok
		return tokens > limit
	}
	length := len(text)
	if tooLong(length) {
		length = max(1, sort.Search(len(text), func(i int) bool { return tooLong(i + 1) }))
	}
	if !exact {
		length = min(len(text), usualCharacters*limit)
	}
	return string(text[:length]), exact
}
