package proxy

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/wattmark/wattmark/internal/bench/protocol"
)

// An ask is what a request to a model says of itself.
type ask struct {
	model     string
	user      string // whom it says it is for
	streaming bool
	size      int
	// body is the client's, if all of it was read, and withUsage that with usage asked for, if
	// it must be.
	body, withUsage string
}

// readAsk looks into the request's body if it can be held, and else leaves it to be read from its start.
func readAsk(r *http.Request, held *reservation, route protocol.Route, askUsage bool) (a ask, err error) {
	body, whole, err := held.read(r)
	if err != nil {
		return a, err
	}
	a.size = max(len(body), int(r.ContentLength))
	a.streaming = route.Streams
	if !whole {
		held.giveBack(r, body)
		return a, nil
	}
	a.body = body
	if !protocol.ValidJSON(body) {
		return a, nil
	}
	var options gjson.Result
	gjson.Parse(body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			a.model = modelName(value.Str)
		case "user":
			a.user = cmp.Or(name(value.Str), a.user)
		case "metadata": // Anthropic's
			a.user = cmp.Or(a.user, name(value.Get("user_id").Str))
		case "stream":
			a.streaming = value.Type == gjson.True || value.Type == gjson.Null && route.Streams
		case "stream_options":
			options = value
		}
		return true
	})
	switch {
	case !askUsage || !route.AsksUsage || !a.streaming || options.Get("include_usage").Bool():
	case options.Get("continuous_usage_stats").Bool(): // vLLM would then put usage into every event
	case options.IsObject():
		a.withUsage, _ = sjson.Set(body, "stream_options.include_usage", true) // it is valid JSON
	case options.Type == gjson.Null:
		a.withUsage, _ = sjson.SetRaw(body, "stream_options", `{"include_usage":true}`)
	}
	return a, nil
}

// name bounds a client's text, and frees it from the request that it came in.
func name(text string) string {
	const longest = 128
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), longest)], "?"))
}
