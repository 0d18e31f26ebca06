package protocol

import (
	"cmp"
	"net/url"
	"strings"
)

// locate finds the server's root, and the URL that requests go to. People paste the
// server, its /v1, or the whole route.
func locate(base *url.URL, t Target, d dialect) (root, endpoint *url.URL) {
	root = new(*base)
	root.Path = strings.TrimRight(base.Path, "/")
	root.RawPath = ""
	routes := []string{d.path(), "/v1"}
	switch d.(type) {
	case ollama:
		routes = append(routes, "/api")
	case tgi:
		routes = []string{"/generate", "/generate_stream"}
	}
	for _, route := range routes {
		if trimmed, ok := strings.CutSuffix(root.Path, route); ok {
			root.Path = trimmed
			break
		}
	}
	endpoint = root.JoinPath(d.path())
	if t.Path != "" {
		path, query, _ := strings.Cut(t.Path, "?")
		endpoint = base.JoinPath(path)
		endpoint.RawQuery = strings.Trim(base.RawQuery+"&"+query, "&")
	}
	if g, ok := d.(generate); ok && g.pinned != "" {
		root.Path = generateRoute.ReplaceAllString("/"+strings.TrimLeft(endpoint.Path, "/"), "")
		root.RawQuery = endpoint.RawQuery
	}
	return root, endpoint
}

// givenRoute ends in the route that the user gave, in either place.
func givenRoute(t Target) string {
	route, _, _ := strings.Cut(cmp.Or(t.Path, t.URL), "?")
	return "/" + strings.Trim(route, "/")
}
