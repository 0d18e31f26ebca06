package protocol

import "github.com/tidwall/gjson"

// usage gathers a server's token counts, which may come in pieces over a stream. Servers
// write 0 for what they have not counted, so 0 is unknown here, and replaces nothing.
type usage struct {
	// prompt is OpenAI's count. input is that of its responses, or Anthropic's, which leaves
	// out the tokens that were read from a cache or written to one.
	prompt, input         int
	cacheRead, cacheWrite int
	output, reasoning     int
	total                 int
	cached                *int // here 0 is a count
}

// maxTokens is beyond any context, and keeps sums of counts from overflowing.
const maxTokens = 1 << 30

func isCount(value gjson.Result) bool {
	return value.Type == gjson.Number && value.Num >= 0 && value.Num < maxTokens
}

func setCount(count **int, value gjson.Result) {
	if isCount(value) {
		*count = new(int(value.Int()))
	}
}

func update(count *int, value gjson.Result) {
	if isCount(value) && value.Int() > 0 {
		*count = int(value.Int())
	}
}

func (u *usage) updateCached(value gjson.Result) {
	if u.cached == nil || value.Int() > 0 {
		setCount(&u.cached, value)
	}
}

func (r *reader) updateOutput(value gjson.Result) {
	if isCount(value) && value.Int() > 0 {
		r.usage.output = int(value.Int())
		r.present.counted = true
	}
}

// readCounts takes a field of a reply, if it is one that holds counts.
func (r *reader) readCounts(name string, value gjson.Result) {
	u := &r.usage
	switch name {
	case "usage":
		r.readUsage(value)
	case "x_groq":
		r.readUsage(value.Get("usage"))
	case "prompt_eval_count", "tokens_evaluated":
		update(&u.prompt, value)
	case "eval_count", "tokens_predicted":
		r.updateOutput(value)
	case "prompt_eval_cached_count":
		u.updateCached(value)
	case "timings": // llama.cpp's, which come even where usage was not asked for
		cached := value.Get("cache_n")
		computed := value.Get("prompt_n")
		u.updateCached(cached)
		if u.prompt == 0 && isCount(cached) && isCount(computed) {
			u.prompt = int(cached.Int() + computed.Int())
		}
		if !r.present.counted {
			r.updateOutput(value.Get("predicted_n"))
		}
	}
}

func (r *reader) readUsage(fields gjson.Result) {
	u := &r.usage
	knewCache := u.cacheRead+u.cacheWrite > 0
	inputIsZero := false
	fields.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens":
			update(&u.prompt, value)
		case "input_tokens":
			update(&u.input, value)
			inputIsZero = value.Raw == "0"
		case "completion_tokens":
			r.updateOutput(value)
		case "output_tokens": // of an API that has no choices to show that it is one
			r.answered = true
			r.updateOutput(value)
		case "total_tokens":
			update(&u.total, value)
		case "reasoning_tokens":
			update(&u.reasoning, value)
		case "completion_tokens_details", "output_tokens_details":
			update(&u.reasoning, value.Get("reasoning_tokens"))
		case "cached_tokens", "prompt_cache_hit_tokens":
			u.updateCached(value)
		case "prompt_tokens_details", "input_tokens_details":
			u.updateCached(value.Get("cached_tokens"))
		case "cache_read_input_tokens":
			u.updateCached(value)
			update(&u.cacheRead, value)
		case "cache_creation_input_tokens":
			update(&u.cacheWrite, value)
		}
		return true
	})
	// vLLM opens a message with the whole input, and only at its end moves some or all of that to the cache.
	if inputIsZero && !knewCache && u.cacheRead+u.cacheWrite == u.input {
		u.input = 0
	}
}

// tokenCounts is usage in one sense, whatever the server's: input includes what was cached,
// and output includes reasoning. 0 is unknown.
type tokenCounts struct{ input, output, reasoning int }

func (u usage) counts() tokenCounts {
	c := tokenCounts{input: u.wholeInput(), output: u.output, reasoning: u.reasoning}
	if c.reasoning > c.output && c.output > 0 {
		c.output += c.reasoning
	}
	rest := u.total - c.input - c.output
	switch {
	case rest <= 0:
	case c.input == 0 && c.output > 0:
		c.input = rest
	case c.input == 0: // a total alone cannot be split
	case c.output == 0:
		c.output = rest
	case c.reasoning == 0: // Gemini's shows only in the total
		c.output += rest
		c.reasoning = rest
	case c.output == u.output && rest >= c.reasoning:
		c.output += c.reasoning
	}
	return c
}

func (u usage) wholeInput() int {
	if u.prompt == 0 && u.cacheRead+u.cacheWrite > 0 {
		return u.input + u.cacheRead + u.cacheWrite
	}
	given := u.prompt
	cache := u.cacheWrite
	if given == 0 {
		given = u.input
	}
	if u.cached != nil {
		cache += *u.cached
	}
	// A gateway to Anthropic's models may pass on its count under OpenAI's name.
	if given > 0 && (cache > given || u.total == given+cache+u.output && cache != u.reasoning) {
		return given + cache
	}
	return given
}

// settleUsage fills in the reply's counts from what the server said, as far as the
// stream bears that out. It returns the tokens of reasoning that were not streamed.
func (r *reader) settleUsage() (unseen int) {
	u := r.usage
	a := &r.arrivals
	// Counts that do not grow with the events are those of each event alone.
	if a.counted > 1 && u.output < a.counted && a.countedSum <= r.textBytes+a.silent() {
		u.output = a.countedSum
		u.total = 0
		a.firstCount = 0
	}
	c := u.counts()
	// The proxy cannot tell several replies to one prompt from a batch, of which such a server counts the first prompt alone.
	mayBeBatch := r.countsOneReply && r.severalReplies && len(r.prompt.Texts) == 0
	if c.input > 0 && c.input < maxTokens && !mayBeBatch {
		r.InputTokens = &c.input
		if u.cached != nil && *u.cached <= c.input {
			r.CachedTokens = u.cached
		}
	}
	// A parser of tool calls may make a few events more than there are tokens.
	outnumbered := r.chunks > c.output+c.output/4+2
	switch {
	case c.output == 0 || c.output >= maxTokens, r.countsOneReply && r.severalReplies:
		return 0
	case a.chunksAtCount < r.chunks && c.output < r.chunks && u.output > 0: // it was only the count so far
		return 0
	case outnumbered && a.thoughts > 0 && r.chunks-a.thoughts <= c.output: // it leaves out the reasoning
		if c.reasoning == 0 || c.output != u.output {
			return 0
		}
		c.output += c.reasoning
	}
	r.OutputTokens = &c.output
	if a.thoughts > 0 {
		return 0
	}
	return min(c.reasoning, c.output)
}
