package protocol

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// generate is Triton's generate extension, over HTTP.
type generate struct {
	models *tritonModels
	action string // the route's last part
	// pinned is the model's route, if the address names one. It then need not be
	// --model, which scripts also use to name a tokenizer.
	pinned string
	own    bool // --endpoint is a route of another form, and is used as it is
}

var generateRoute = regexp.MustCompile(`(/v2/models/[^/]+(?:/versions/[^/]+)?)/generate(?:_stream)?/?$`)

func newGenerate(t Target) (dialect, error) {
	d := generate{models: &tritonModels{}, action: "/generate", own: t.Path != ""}
	if t.Streaming {
		d.action = "/generate_stream"
	}
	found := generateRoute.FindStringSubmatch(givenRoute(t))
	if found != nil {
		d.pinned = found[1]
		d.own = false
	}
	return d, checkBackend(t)
}

// path is empty, as each request has its model's.
func (generate) path() string { return "" }

func (d generate) modelRoute(model string) string {
	if d.pinned != "" {
		return d.pinned
	}
	return "/v2/models/" + url.PathEscape(model)
}

// request leaves the body to send, which can wait for the model's inputs.
func (generate) request(*Client, Prompt) Request { return Request{} }

func (d generate) body(ctx context.Context, c *Client, p *asked) ([]byte, error) {
	model, err := d.models.get(ctx, c, d.modelRoute(p.Model), d)
	if err != nil {
		return nil, err
	}
	fields, err := model.fields(c.target, p)
	if err != nil {
		return nil, err
	}
	// Triton passes any other field on as a parameter, and llmapi reads none.
	if model.isLLMAPI() {
		err = model.checkNames(c, fields)
	}
	return encode(fields), err
}

func (d generate) send(ctx context.Context, c *Client, req Request) Reply {
	body, err := d.body(ctx, c, &req.prompt)
	if err != nil {
		return unsent(err)
	}
	req.body = body
	if !d.own {
		req.url = c.root.JoinPath(d.modelRoute(req.prompt.Model), d.action).String()
	}
	return c.sendHTTP(ctx, req)
}

func (generate) inputs(ctx context.Context, c *Client, route string) (map[string]tensorSpec, error) {
	page, err := c.call(ctx, route, nil, answerTimeout)
	if err != nil && !isHidden(err) {
		return nil, err
	}
	return inputsOnPage(page), nil
}

// inputsOnPage gives only the names, as over HTTP Triton works out types and shapes.
func inputsOnPage(metadata gjson.Result) (inputs map[string]tensorSpec) {
	for _, input := range metadata.Get("inputs").Array() {
		if inputs == nil {
			inputs = map[string]tensorSpec{}
		}
		inputs[input.Get("name").Str] = tensorSpec{}
	}
	return inputs
}

func (generate) parameter(ctx context.Context, c *Client, route, name string) (string, error) {
	page, err := c.call(ctx, route+"/config", nil, answerTimeout)
	if err != nil && !isHidden(err) {
		return "", err
	}
	return parameterOnPage(page, name), nil
}

func parameterOnPage(config gjson.Result, name string) string {
	return config.Get("parameters").Get(name).Get("string_value").Str
}

func (generate) events(lines *lineReader) eventReader { return &sseReader{lines: lines} }

func (generate) read(doc gjson.Result, r *reader) (err error) {
	doc.ForEach(func(key, value gjson.Result) bool {
		if key.Str == "error" {
			err = errorIn(doc, value)
		} else {
			err = readOutput(key.Str, jsonTensor(value), r)
		}
		return err == nil
	})
	// No event marks the end of the stream, unless the model gives a finish reason.
	r.complete = !r.partial
	return err
}

// jsonTensor is an array, or one element by itself.
func jsonTensor(value gjson.Result) tensor {
	return func(visit func(gjson.Result) error) (err error) {
		if !value.IsArray() {
			return visit(value)
		}
		value.ForEach(func(_, element gjson.Result) bool {
			err = visit(element)
			return err == nil
		})
		return err
	}
}

func (d generate) prepare(ctx context.Context, c *Client, _ time.Duration) (Readiness, error) {
	route := d.modelRoute(c.target.Model)
	model, err := d.models.get(ctx, c, route, d)
	if err != nil || model.inputs == nil {
		return Readiness{}, err
	}
	if _, err := d.body(ctx, c, trialPrompt(c.target)); err != nil {
		return Readiness{}, err
	}
	_, err = c.call(ctx, route+"/ready", nil, answerTimeout)
	if statusOf(err) == http.StatusBadRequest {
		return Readiness{}, errNotReady
	}
	return Readiness{}, nil
}

func (d generate) locate(base *url.URL, t Target) (root, endpoint *url.URL) {
	root, endpoint = locateRoute(base, t, d.path())
	if d.pinned != "" {
		root.Path = generateRoute.ReplaceAllString("/"+strings.TrimLeft(endpoint.Path, "/"), "")
		root.RawQuery = endpoint.RawQuery
	}
	return root, endpoint
}

func (generate) version(ctx context.Context, c *Client) string {
	return c.pageIfAny(ctx, "/v2").Get("version").Str
}

// weights is empty, as Triton says nothing of a model's files.
func (generate) weights(context.Context, *Client) string { return "" }
