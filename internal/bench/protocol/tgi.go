package protocol

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// tgi is the API of Hugging Face's Text Generation Inference.
type tgi struct{}

func newTGI(t Target) (dialect, error) {
	if t.ExactOutput {
		return nil, noExactOutput("TGI has no way to ignore the end of a reply")
	}
	return tgi{}, nil
}

func (tgi) path() string { return "/" }

func (tgi) request(c *Client, p Prompt) Request {
	var parts []string
	for _, image := range p.Images {
		parts = append(parts, "![]("+image+")")
	}
	// The counts are in details, and this route would put the prompt before the reply.
	parameters := map[string]any{"details": true, "return_full_text": false}
	if p.MaxTokens > 0 {
		parameters["max_new_tokens"] = p.MaxTokens
	}
	// TGI ignores a setting anywhere but in parameters.
	fields := map[string]any{}
	settings := map[string]any{}
	for name, value := range p.Extra {
		switch name {
		case "model", "inputs", "parameters", "stream":
			fields[name] = value
		case "max_tokens":
			settings["max_new_tokens"] = value
		default:
			settings[name] = value
		}
	}
	body := map[string]any{"model": p.Model, "inputs": strings.Join(append(parts, p.Texts...), " "), "parameters": merge(parameters, settings)}
	if c.target.Streaming {
		body["stream"] = true
	}
	merge(body, fields)
	final, _ := body["parameters"].(map[string]any)
	return Request{body: encode(body), prompt: asked{echoed: final["return_full_text"] != false}}
}

func (tgi) events(lines *lineReader) eventReader { return &sseReader{lines: lines} }

func (tgi) read(doc gjson.Result, r *reader) (err error) {
	if doc.IsArray() { // the root route wraps a whole reply
		doc = doc.Get("0")
	}
	var token, whole gjson.Result
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error":
			err = errorIn(doc, value)
		case "token":
			token = value
		case "generated_text":
			whole = value
		case "details":
			if value.IsObject() {
				r.FinishReason = value.Get("finish_reason").Str
				setCount(&r.InputTokens, value.Get("input_length"))
				setCount(&r.OutputTokens, value.Get("generated_tokens"))
			}
		}
		return err == nil
	})
	last := whole.Type == gjson.String
	switch {
	case token.IsObject():
		r.present.mayBeToken = true
		if !token.Get("special").Bool() {
			r.output(token.Get("text").Str)
		}
	case last:
		r.output(r.prompt.withoutEcho(whole.Str))
	default:
		return err
	}
	r.answered = true
	r.complete = last
	r.ended = last
	r.partial = !last
	return err
}

// prepare avoids /health, which may generate a token.
func (tgi) prepare(ctx context.Context, c *Client, _ time.Duration) (Readiness, error) {
	info, err := c.call(ctx, "/info", nil, answerTimeout)
	if isUnreachable(err) {
		return Readiness{}, err
	}
	served := info.Get("model_id").Str
	if served != "" && served != c.target.Model {
		return Readiness{Listed: []string{c.clean(served)}}, nil
	}
	return Readiness{}, nil
}

func (d tgi) locate(base *url.URL, t Target) (root, endpoint *url.URL) {
	return locateRoute(base, t, d.path(), "/generate", "/generate_stream")
}

func (tgi) version(ctx context.Context, c *Client) string {
	return c.pageIfAny(ctx, "/info").Get("version").Str
}

func (tgi) weights(ctx context.Context, c *Client) string {
	info := c.pageIfAny(ctx, "/info")
	return c.servedWeights(info.Get("model_id").Str, info.Get("model_sha").Str)
}

func (tgi) tokenizeRequest(text string) (fields map[string]any, list string) {
	return map[string]any{"inputs": text}, "@this"
}
