package protocol

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// This file speaks to our own worker, which drives an engine's batch API.

// Worker is what the worker says of the engine that it has loaded.
type Worker struct {
	Version, Device string
	Parameters      int64
}

// Describe asks the server for its version, and our worker for more. What it does not
// say is left empty.
func (c *Client) Describe(ctx context.Context) (w Worker) {
	// Our worker's, vLLM's and TensorRT-LLM's, Ollama's, llama.cpp's and SGLang's.
	routes := []string{"/version", "/api/version", "/props", "/get_server_info", "/health"}
	switch d := c.dialect.(type) {
	case kserve:
		return Worker{Version: c.clean(d.version(ctx, c))}
	case generate:
		routes = []string{"/v2"}
	case tgi:
		routes = []string{"/info"}
	}
	for _, route := range routes {
		if page, err := c.call(ctx, route, nil, answerTimeout); err == nil && page.IsObject() {
			w = Worker{c.clean(page.Get("version").Str + page.Get("build_info").Str), c.clean(page.Get("device").Str), page.Get("parameters").Int()}
			if w.Version != "" {
				break
			}
		}
	}
	return w
}

// Generate runs the prompts as one batch. Each reply lasts as long as the whole of it,
// which ends when the GPU has. peakBytes is 0 if the engine does not say.
func (c *Client) Generate(ctx context.Context, prompts []string) (replies []Reply, peakBytes int64) {
	body, sent := encode(map[string]any{"prompts": prompts}), time.Now()
	page, err := c.call(ctx, "/generate", body, c.target.Timeout)
	end, outputs := time.Now(), page.Get("outputs").Array()
	if err != nil {
		err = withoutContent(Prompt{Texts: prompts}, err)
	} else if len(outputs) != len(prompts) {
		err = fmt.Errorf("the engine gave %d replies to %d prompts", len(outputs), len(prompts))
	}
	at := func(seconds gjson.Result) (t time.Time) {
		if seconds.Type == gjson.Number {
			t = sent.Add(min(time.Duration(seconds.Num*float64(time.Second)), end.Sub(sent)))
		}
		return t
	}
	replies = make([]Reply, len(prompts))
	for i := range replies {
		r := &replies[i]
		if r.Sent, r.End, r.Err = sent, end, err; err == nil {
			o := outputs[i]
			r.FirstToken, r.LastToken, r.TokenSource, r.FinishReason = at(o.Get("first_token_s")), at(o.Get("last_token_s")), fromUsage, o.Get("finish_reason").Str
			setCount(&r.InputTokens, o.Get("input_tokens"))
			setCount(&r.OutputTokens, o.Get("output_tokens"))
			setCount(&r.CachedTokens, o.Get("cached_tokens"))
		}
	}
	return replies, page.Get("peak_memory_bytes").Int()
}
