package protocol

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	ollamaGeneratePath = "/api/generate"
	ollamaChatPath     = "/api/chat"
	latestTag          = ":latest" // what Ollama adds to a name that has no tag
)

// ollama is Ollama's own API.
type ollama struct{ chat bool }

func (d ollama) path() string {
	if d.chat {
		return ollamaChatPath
	}
	return ollamaGeneratePath
}

func (d ollama) request(t Target, prompt string, maxTokens int) map[string]any {
	options := map[string]any{}
	if maxTokens > 0 {
		options["num_predict"] = maxTokens
	}
	// Ollama ignores a sampling setting anywhere but in options, so all that is not
	// a field of the request itself goes there.
	fields := map[string]any{}
	for name, value := range t.Extra {
		switch name {
		case "options", "keep_alive", "format", "raw", "system", "template", "suffix", "think", "tools",
			"images", "context", "truncate", "shift", "logprobs", "top_logprobs":
			fields[name] = value
		case "max_tokens":
			options["num_predict"] = value
		default:
			options[name] = value
		}
	}
	return merge(withPrompt(map[string]any{"model": t.Model, "stream": t.Streaming, "options": options}, prompt, d.chat), fields)
}

func (ollama) events(lines *lineReader) eventReader { return ndjsonReader{lines} }

// ndjsonReader reads one document from each line.
type ndjsonReader struct{ lines *lineReader }

func (n ndjsonReader) next() (event, error) {
	for {
		line, err := n.lines.next()
		// The last line may lack its break. One cut short fails as JSON.
		if line = bytes.TrimSpace(line); len(line) > 0 && (err == nil || gjson.ValidBytes(line)) {
			return event{data: line}, nil
		}
		if err != nil {
			return event{}, err
		}
	}
}

func (ollama) read(doc gjson.Result, r *reader) (err error) {
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error":
			err = errorIn(doc, value)
		case "response", "thinking":
			r.output(value.Str)
		case "message":
			readMessage(value, r)
		case "done":
			r.answered, r.complete, r.ended, r.partial = true, value.Bool(), value.Bool(), !value.Bool()
		case "done_reason":
			r.FinishReason = value.Str
		case "prompt_eval_count":
			setCount(&r.InputTokens, value)
		case "eval_count":
			setCount(&r.OutputTokens, value)
		case "load_duration":
			r.ModelLoad = new(time.Duration(value.Int()))
		}
		return err == nil
	})
	return err
}

// prepare loads the model with an empty prompt, which generates nothing. Ollama
// would otherwise load it inside the window, and unloads it when idle, as it is
// during a baseline.
func (ollama) prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error) {
	const usualHold = 5 * time.Minute // Ollama's own default
	if _, err := c.call(ctx, "/api/version", nil, answerTimeout); isUnreachable(err) {
		return Readiness{}, err
	}
	// The options go along because another context size would load it again.
	body := ollama{}.request(c.target, "", 0)
	body["stream"] = false
	running, _ := c.call(ctx, "/api/ps", nil, answerTimeout) // without it, assume the worst
	loaded, pinned := false, false
	for _, m := range running.Get("models").Array() {
		if strings.EqualFold(strings.TrimSuffix(m.Get("name").Str, latestTag), strings.TrimSuffix(c.target.Model, latestTag)) {
			loaded, pinned = true, time.Until(m.Get("expires_at").Time()) > hold+usualHold
		}
	}
	// Never shorten a longer stay that the server's owner has set.
	if _, given := body["keep_alive"]; !given && !pinned {
		body["keep_alive"] = (hold + usualHold).String()
	}
	_, err := c.call(ctx, ollamaGeneratePath, encode(body), c.target.Timeout)
	return Readiness{JustLoaded: !loaded}, err
}
