package protocol

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// messagesLimit is the most tokens in a reply of the Messages API where none was asked for. The
// API requires a limit, and this is AIPerf's.
const messagesLimit = 1024

// anthropic is Anthropic's Messages API.
type anthropic struct{ generation }

func newAnthropic(t Target) (dialect, error) {
	if t.ExactOutput {
		return nil, noExactOutput("the Messages API has no way to ignore the end of a reply")
	}
	return anthropic{}, nil
}

func (anthropic) path() string { return "/v1/messages" }

// connect gives a bearer's key as x-api-key too. Anthropic reads that one, and vLLM only the other.
func (anthropic) connect(c *Client, _ *http.Transport) {
	const keyHeader, versionHeader, version = "X-Api-Key", "Anthropic-Version", "2023-06-01"
	header := c.target.Header.Clone()
	if header == nil {
		header = http.Header{}
	}
	key, isBearer := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	if isBearer && header[keyHeader] == nil {
		header.Set(keyHeader, key)
	}
	if header[versionHeader] == nil {
		header.Set(versionHeader, version)
	}
	c.target.Header = header
}

func (d anthropic) request(c *Client, p Prompt) Request {
	body := map[string]any{"model": p.Model, "stream": c.target.Streaming, oldLimit: cmp.Or(p.MaxTokens, messagesLimit)}
	turns := conversation(p, d.ask)
	var system []gjson.Result
	for len(turns) > 1 && systemOf(turns[0]).Exists() {
		system = append(system, systemOf(turns[0]))
		turns = turns[1:]
	}
	if system != nil {
		body["system"] = joinSystem(system)
	}
	body["messages"] = turns
	p.Extra = withLimitAs(oldLimit, p.Extra)
	return withExtra(body, p)
}

// joinSystem makes the one system prompt that the API takes of the contents of system messages.
func joinSystem(contents []gjson.Result) any {
	if len(contents) == 1 {
		return json.RawMessage(contents[0].Raw)
	}
	var blocks []any
	for _, content := range contents {
		for _, block := range content.Array() {
			if block.IsObject() {
				blocks = append(blocks, json.RawMessage(block.Raw))
			} else {
				blocks = append(blocks, map[string]string{"type": "text", "text": block.String()})
			}
		}
	}
	return blocks
}

func (anthropic) ask(p Prompt) chatMessage {
	if len(p.Images) == 0 {
		return chatMessage{Role: "user", Content: p.text()}
	}
	var blocks []map[string]any
	for _, text := range p.Texts {
		blocks = append(blocks, map[string]any{"type": "text", "text": text})
	}
	for _, image := range p.Images {
		source := map[string]string{"type": "url", "url": image}
		if inline, isData := strings.CutPrefix(image, "data:"); isData {
			kind, data, _ := strings.Cut(inline, ";base64,")
			source = map[string]string{"type": "base64", "media_type": kind, "data": data}
		}
		blocks = append(blocks, map[string]any{"type": "image", "source": source})
	}
	return chatMessage{Role: "user", Content: blocks}
}

func (anthropic) prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error) {
	return openAI{}.prepare(ctx, c, hold)
}
