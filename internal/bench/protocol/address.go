package protocol

import (
	"cmp"
	"net/url"
	"strings"
)

// locate finds the server's root, and the URL that requests go to. People paste the
// server, its /v1, or the whole route.
func locate(base *url.URL, t Target, d dialect) (root, endpoint *url.URL) {
	if own, ok := d.(locator); ok {
		return own.locate(base, t)
	}
	return locateRoute(base, t, d.path(), d.path(), "/v1")
}

// locateRoute is locate for an API at that route, whose URL may end in one of pasted.
func locateRoute(base *url.URL, t Target, route string, pasted ...string) (root, endpoint *url.URL) {
	root = new(*base)
	root.Path = strings.TrimRight(base.Path, "/")
	root.RawPath = ""
	for _, ending := range pasted {
		if trimmed, ok := strings.CutSuffix(root.Path, ending); ok {
			root.Path = trimmed
			break
		}
	}
	if t.Path == "" {
		return root, root.JoinPath(route)
	}
	path, query, _ := strings.Cut(t.Path, "?")
	endpoint = base.JoinPath(path)
	endpoint.RawQuery = strings.Trim(base.RawQuery+"&"+query, "&")
	return root, endpoint
}

// MetricsURL is where the server would keep metrics of its own, beside its API.
func (c *Client) MetricsURL() string { return c.root.JoinPath("metrics").String() }

// IsTriton reports whether the API is one of Triton's, whose metrics have a port of their own.
func (c *Client) IsTriton() bool {
	switch c.dialect.(type) {
	case kserve, generate:
		return true
	}
	return false
}

// givenRoute ends in the route that the user gave, in either place.
func givenRoute(t Target) string {
	route, _, _ := strings.Cut(cmp.Or(t.Path, t.URL), "?")
	return "/" + strings.Trim(route, "/")
}
