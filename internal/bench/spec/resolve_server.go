package spec

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file has the rules for where requests go, and how the server is spoken to.

// chooseAPI settles the endpoint type, on which some defaults depend.
func (r *resolver) chooseAPI() {
	e := engine.Lookup(r.Engine)
	r.apiKey = r.Engine + ".endpoint_type"
	switch {
	case r.Engine == engine.Endpoint:
		r.apiKey = endpointType
		r.Endpoint.Type = r.text(endpointType)
	case !r.batched() && r.differs(r.apiKey):
		r.Endpoint.Type = r.text(r.apiKey)
	case !r.batched() && r.has(r.apiKey):
		r.used[r.apiKey] = true
	}
	r.api = cmp.Or(r.Endpoint.Type, e.EndpointType)
	r.able, _ = protocol.Abilities(r.api) // the table has only known types
	if !r.able.Streams {
		r.assume(streaming, false)
	}
	if !r.able.Generates {
		r.assume(outputTokens, nil)
	}
	if r.mode == Offline { // the run's own limit governs a request, which may be the whole batch
		r.assume("request.timeout_seconds", maxSeconds)
	}
}

// batched reports whether the prompts go through the engine's own batch API, and not over HTTP.
func (r *resolver) batched() bool {
	return r.mode == Offline && engine.Lookup(r.Engine).HasWorker()
}

// needs refuses any of the settings, unless the endpoint type is able.
func (r *resolver) needs(able bool, paths, what, instead string) {
	path := r.firstDiffering(paths)
	if path != "" && !able {
		r.refuseAPI(path, "%s cannot be honoured, as %s %s; drop it, or use %s", r.name(path), r.apiName(), what, instead)
	}
}

// refuseAPI is refuse for a setting that does not go with the endpoint type.
func (r *resolver) refuseAPI(path, format string, args ...any) {
	if r.given[r.apiKey].IsFlag() { // apiName has named it
		r.refuse(path, format, args...)
		return
	}
	r.refuse(path+" "+r.apiKey, format, args...)
}

// apiName is the endpoint type, with the setting that chooses it if there is one.
func (r *resolver) apiName() string {
	if _, known := lookup(r.apiKey); !known {
		return fmt.Sprintf("the API of %s", r.Engine)
	}
	return r.name(r.apiKey) + " " + r.api
}

// models names the one model, or several that take turns.
func (r *resolver) models() {
	names := r.list("task.models")
	switch {
	case !r.has("task.models"):
		r.Model = r.locate(r.text(r.modelKey()))
	case r.has("task.model"):
		r.refuse("task.models", "{task.model} and {task.models} both name the model; keep one")
	case len(names) <= 1:
		r.Model = r.locate(cmp.Or(names...))
	case slices.Contains(names, ""):
		r.refuse("task.models", "one of the names in {task.models} is empty; remove it")
	case r.Engine != engine.Endpoint:
		r.refuse("task.models", "{task.models} take turns on a server that is already running, and %s is started with one; to try each, sweep {task.model}", r.Engine)
	default:
		r.Model = strings.Join(names, ", ")
		r.Models = names
		r.RandomModel = r.text("task.model_selection") == "random"
	}
}

// runningServer reads the settings of a server that wattmark does not start.
func (r *resolver) runningServer() {
	e := &r.Endpoint
	r.addresses()
	if hasHost.MatchString(e.Path) { // not quoted: it may hold a password
		r.refuse("endpoint.path", "{endpoint.path} takes a route, such as v1/chat/completions; give the server's address with {endpoint.url}")
	}
	isTriton := e.Type == "kserve" || e.Type == "generate"
	if e.Backend != "" && !isTriton {
		e.Backend = ""
		r.unused("{endpoint.backend} is for Triton, and changes nothing with %s", r.apiName())
	}
	e.Headers = r.headers()
	if err := Authorize(e.Headers, r.getenv("WATTMARK_API_KEY")); err != nil {
		r.refuse("", "%w", err)
	}
}

// hasHost matches a scheme, or a user and password, at the start of a route.
var hasHost = regexp.MustCompile(`^[^/?]*(//|@)`)

// headers quotes none of them in an error, since any may hold a credential.
func (r *resolver) headers() http.Header {
	if lines, ok := r.get(endpointHeaders).(Pairs); ok {
		headers, err := ParseHeaders(r.name(endpointHeaders), lines)
		if err != nil {
			r.reject(endpointHeaders, err)
			return http.Header{}
		}
		return headers
	}
	headers := http.Header{}
	given := as[map[string]any](r.get(endpointHeaders))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		values, several := given[name].([]any)
		if !several && given[name] != nil {
			values = []any{given[name]}
		}
		for _, value := range values {
			r.checkHeader(name, value)
			headers.Add(name, strings.TrimSpace(Text(value)))
		}
	}
	return headers
}

func (r *resolver) checkHeader(name string, value any) {
	_, isText := value.(string)
	_, isWhole := value.(int)
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		r.refuse(endpointHeaders, "{endpoint.headers} has a name that no header can have; write each as NAME: VALUE, with a space after the colon")
	case !isText && !isWhole, !httpguts.ValidHeaderFieldValue(strings.TrimSpace(Text(value))):
		r.refuse(endpointHeaders, "{endpoint.headers} has a value that is not one line of text; put quotes around it")
	case strings.HasPrefix(Text(value), secret.Mask):
		r.refuse(endpointHeaders, "{endpoint.headers} has a value that was masked when the file was stored; put it back")
	}
}

// requestFields reads what every request carries, whichever server gets it.
func (r *resolver) requestFields() {
	e := &r.Endpoint
	switch given := r.get(extraInputs).(type) {
	case map[string]any:
		e.ExtraInputs = maps.Clone(given)
	case Pairs:
		fields, err := ParseExtraInputs(r.name(extraInputs), given)
		if err != nil {
			r.reject(extraInputs, err)
		}
		e.ExtraInputs = fields
	}
	for name := range strings.FieldsSeq("stream model prompt messages") {
		if _, set := e.ExtraInputs[name]; set {
			r.refuse(extraInputs, "{request.extra_inputs} cannot set %q; use {request.streaming}, {task.models} or {task.dataset.input_file}", name)
		}
	}
	r.needs(r.able.Streams, streaming, "does not stream", "chat")
	if r.has("request.stall_timeout_seconds") && !e.Streaming {
		r.unused("{request.stall_timeout_seconds} changes nothing without {request.streaming}; {request.timeout_seconds} bounds such a reply")
	}
}
