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
	if own, ok := c.dialect.(versioner); ok {
		return Worker{Version: c.clean(own.version(ctx, c))}
	}
	// Our worker's, vLLM's and TensorRT-LLM's, Ollama's, llama.cpp's, and SGLang's new and old.
	for _, route := range []string{"/version", "/api/version", "/props", "/server_info", "/get_server_info", "/health"} {
		page := c.pageIfAny(ctx, route)
		if !page.IsObject() {
			continue
		}
		w = Worker{
			Version:    c.clean(page.Get("version").Str + page.Get("build_info").Str),
			Device:     c.clean(page.Get("device").Str),
			Parameters: max(0, page.Get("parameters").Int()),
		}
		if w.Version != "" {
			break
		}
	}
	return w
}

// Generate runs the prompts as one batch. Each reply lasts as long as the whole of it,
// which ends when the GPU has. peakBytes is 0 if the engine does not say.
func (c *Client) Generate(ctx context.Context, prompts []string) (replies []Reply, peakBytes int64) {
	body := encode(map[string]any{"prompts": prompts})
	sent := time.Now()
	page, err := c.call(ctx, "/generate", body, c.target.Timeout)
	end := time.Now()
	outputs := page.Get("outputs").Array()
	if err != nil {
		err = withoutContent(Prompt{Texts: prompts}, err)
	} else if len(outputs) != len(prompts) {
		err = fmt.Errorf("the engine gave %d replies to %d prompts", len(outputs), len(prompts))
	}
	replies = make([]Reply, len(prompts))
	for i := range replies {
		replies[i] = Reply{Sent: sent, End: end, Err: err}
		if err == nil {
			c.readBatched(outputs[i], &replies[i])
		}
	}
	return replies, max(0, page.Get("peak_memory_bytes").Int())
}

// readBatched takes one of the worker's outputs, whose times are on another clock, and
// are kept within the reply's.
func (c *Client) readBatched(output gjson.Result, r *Reply) {
	at := func(seconds gjson.Result, earliest time.Time) time.Time {
		if seconds.Type != gjson.Number {
			return time.Time{}
		}
		within := min(max(seconds.Num, 0), r.End.Sub(r.Sent).Seconds())
		t := r.Sent.Add(min(time.Duration(within*float64(time.Second)), r.End.Sub(r.Sent)))
		if t.Before(earliest) {
			return earliest
		}
		return t
	}
	r.FirstToken = at(output.Get("first_token_s"), r.Sent)
	r.LastToken = at(output.Get("last_token_s"), r.FirstToken)
	r.TokenSource = fromUsage
	r.text = []byte(output.Get("text").Str) // it gives one only if replies are kept
	r.FinishReason = c.clean(output.Get("finish_reason").Str)
	setCount(&r.InputTokens, output.Get("input_tokens"))
	setCount(&r.OutputTokens, output.Get("output_tokens"))
	cached := output.Get("cached_tokens")
	if r.InputTokens != nil && cached.Num <= float64(*r.InputTokens) {
		setCount(&r.CachedTokens, cached)
	}
}
