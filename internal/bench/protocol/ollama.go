package protocol

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	ollamaGeneratePath = "/api/generate"
	ollamaChatPath     = "/api/chat"
	latestTag          = ":latest" // what Ollama adds to a name that has no tag
)

// ollama is Ollama's own API.
type ollama struct {
	generation
	chat bool
}

func newOllama(t Target) (dialect, error) {
	if t.ExactOutput {
		return nil, noExactOutput("Ollama has no way to ignore the end of a reply")
	}
	return ollama{chat: strings.HasSuffix(givenRoute(t), ollamaChatPath)}, nil
}

func (d ollama) path() string {
	if d.chat {
		return ollamaChatPath
	}
	return ollamaGeneratePath
}

func (d ollama) request(c *Client, p Prompt) (req Request) {
	if slices.ContainsFunc(p.Images, func(image string) bool { return !strings.HasPrefix(image, "data:") }) {
		return Request{err: &unfit{"Ollama does not fetch images; give each as a file, not a URL"}}
	}
	// Only the chat route takes turns, and it ignores some fields of the other.
	given := func(name string) bool { return p.Extra[name] != nil }
	if !d.chat && len(p.History)+len(p.Messages) > 0 && c.target.Path == "" && !slices.ContainsFunc([]string{"raw", "system", "template", "suffix", "context"}, given) {
		d.chat = true
		req.url = c.root.JoinPath(ollamaChatPath).String()
	}
	if !d.chat && p.hasMessages() {
		return Request{err: &unfit{"Ollama takes messages only on its route api/chat; use that"}}
	}
	req.body = encode(d.body(p, c.target.Streaming))
	return req
}

func ollamaAsk(p Prompt) chatMessage {
	m := chatMessage{Role: "user", Content: p.text()}
	for _, image := range p.Images {
		_, base64, _ := strings.Cut(image, ",")
		m.Images = append(m.Images, base64)
	}
	return m
}

func (d ollama) body(p Prompt, streaming bool) map[string]any {
	options := map[string]any{}
	if p.MaxTokens > 0 {
		options["num_predict"] = p.MaxTokens
	}
	// Ollama ignores a sampling setting anywhere but in options, so all that is not
	// a field of the request itself goes there.
	fields := map[string]any{}
	for name, value := range p.Extra {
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
	body := map[string]any{"model": p.Model, "stream": streaming, "options": options}
	messages := conversation(p, ollamaAsk)
	if d.chat {
		body["messages"] = messages
		return merge(body, fields)
	}
	var texts, images []string
	for _, message := range messages {
		m := message.(chatMessage)
		texts = append(texts, m.Content.(string))
		images = append(images, m.Images...)
	}
	body["prompt"] = strings.Join(texts, "\n")
	if images != nil {
		body["images"] = images
	}
	return merge(body, fields)
}

func (ollama) events(lines *lineReader) eventReader { return ndjsonReader{lines} }

// ndjsonReader reads one document from each line.
type ndjsonReader struct{ lines *lineReader }

func (n ndjsonReader) next() (event, error) {
	for {
		line, err := n.lines.next()
		// The last line may lack its break. One cut short fails as JSON.
		line = bytes.TrimSpace(line)
		if len(line) > 0 && (err == nil || validJSON(line)) {
			return event{data: line}, nil
		}
		if err != nil {
			return event{}, err
		}
	}
}

// prepare loads the model with an empty prompt, which generates nothing. Ollama
// would otherwise load it inside the window, and unloads it when idle, as it is
// during a baseline.
func (ollama) prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error) {
	const usualHold = 5 * time.Minute // Ollama's own default
	_, err := c.call(ctx, "/api/version", nil, answerTimeout)
	if isUnreachable(err) {
		return Readiness{}, err
	}
	// The options go along because another context size would load it again.
	body := ollama{}.body(Prompt{Model: c.target.Model, Extra: c.target.Extra}, false)
	running := c.pageIfAny(ctx, "/api/ps") // without it, assume the worst
	loaded := false
	pinned := false
	for _, m := range running.Get("models").Array() {
		if c.isTargetModel(m.Get("name").Str) {
			loaded = true
			pinned = time.Until(m.Get("expires_at").Time()) > hold+usualHold
		}
	}
	// Never shorten a longer stay that the server's owner has set.
	if _, given := body["keep_alive"]; !given && !pinned {
		body["keep_alive"] = (hold + usualHold).String()
	}
	_, err = c.call(ctx, ollamaGeneratePath, encode(body), c.target.Timeout)
	return Readiness{JustLoaded: !loaded}, err
}

func (d ollama) locate(base *url.URL, t Target) (root, endpoint *url.URL) {
	return locateRoute(base, t, d.path(), d.path(), "/v1", "/api")
}

func (ollama) weights(ctx context.Context, c *Client) string {
	for _, entry := range c.pageIfAny(ctx, "/api/tags").Get("models").Array() {
		digest := c.clean(entry.Get("digest").Str)
		if digest != "" && c.isTargetModel(entry.Get("name").Str) {
			return fmt.Sprintf("ollama:%.12s", digest) // as ollama list shows it
		}
	}
	return ""
}

// IsOllama reports whether the server answers Ollama's own version route.
func (c *Client) IsOllama(ctx context.Context) bool {
	page, err := c.call(ctx, "/api/version", nil, answerTimeout)
	return err == nil && page.Get("version").Str != ""
}

// OnCPU says in a clause that the server runs some or all of the model on the CPU. It is ""
// if the server does not say so; only Ollama does.
func (c *Client) OnCPU(ctx context.Context) string {
	for _, model := range c.pageIfAny(ctx, "/api/ps").Get("models").Array() {
		size := model.Get("size").Num
		onGPU := model.Get("size_vram").Num
		ours := c.isTargetModel(model.Get("name").Str)
		if ours && onGPU < size {
			return fmt.Sprintf("Ollama has only %d %% of the model on a GPU", int(100*onGPU/size))
		}
	}
	return ""
}
