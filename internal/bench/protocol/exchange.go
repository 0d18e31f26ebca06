package protocol

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
)

// requestHeaders is what every request of a client carries. They share it, so nothing may change it.
type requestHeaders struct {
	all  http.Header
	host string
	// invitesRepeats is set by a header with which net/http would repeat a POST that a server dropped.
	invitesRepeats bool
}

func newRequestHeaders(given http.Header) requestHeaders {
	all := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"wattmark"}}
	maps.Copy(all, given)
	keyed := all.Get("Idempotency-Key") != "" || all.Get("X-Idempotency-Key") != ""
	return requestHeaders{all: all, host: all.Get("Host"), invitesRepeats: keyed}
}

// newExchange makes a POST, or a GET if body is nil.
func (c *Client) newExchange(ctx context.Context, url string, body []byte) (*http.Request, error) {
	bare, err := c.bareRequest(url)
	if err != nil {
		return nil, err
	}
	req := bare.WithContext(ctx)
	if body == nil {
		return req, nil
	}
	req.Method = http.MethodPost
	req.ContentLength = int64(len(body))
	req.Body = io.NopCloser(bytes.NewReader(body))
	if !c.headers.invitesRepeats { // net/http needs it to leave a connection that closed before anything was sent
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return req, nil
}

// bareRequest is a GET with the client's headers, which must be copied for use. That of the
// measured route is kept, so that its URL is parsed once.
func (c *Client) bareRequest(url string) (*http.Request, error) {
	usual := c.usualRequest.Load()
	if usual != nil && url == c.endpoint {
		return usual, nil
	}
	req, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header = c.headers.all
	req.Host = cmp.Or(c.headers.host, req.Host)
	if url == c.endpoint {
		c.usualRequest.Store(req)
	}
	return req, nil
}
