package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

const airGapped = "for a host with no network, run `wattmark run FILE --prepare` on a connected one and copy the cache to %s, or give a local file"

// authorizer decides on each hop, since net/http would pass a token on to a
// subdomain or another port.
type authorizer struct {
	next     http.RoundTripper
	endpoint *url.URL
	token    string
}

func (a authorizer) RoundTrip(r *http.Request) (*http.Response, error) {
	if a.token != "" && r.URL.Scheme == a.endpoint.Scheme && strings.EqualFold(r.URL.Host, a.endpoint.Host) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+a.token)
	}
	return a.next.RoundTrip(r)
}

// A request is one GET.
type request struct {
	repo Repo
	// what names it to the user.
	what       string
	path       string
	offset     int64
	answerWait time.Duration
}

// ask gets a page of the hub's API, with retries.
func (c *Client) ask(ctx context.Context, repo Repo, what, path string) (page []byte, header http.Header, err error) {
	const maxPageBytes = 64 << 20
	r := request{repo: repo, what: what, path: path, answerWait: c.answerWait}
	err = c.retry(ctx, what, func() (advanced bool, err error) {
		return false, c.send(ctx, r, func(h http.Header, body io.Reader) (err error) {
			header = h
			page, err = io.ReadAll(io.LimitReader(body, maxPageBytes))
			return err
		})
	})
	return page, header, err
}

// send makes a request once, and passes the body, from the request's offset on, to read.
func (c *Client) send(parent context.Context, r request, read func(http.Header, io.Reader) error) error {
	if c.Offline {
		return fmt.Errorf("%s is not in the cache, and the hub is set offline; unset HF_HUB_OFFLINE, or "+airGapped, r.what, c.Cache)
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint+r.path, nil)
	if err != nil || get.URL.Host == "" || get.URL.Scheme != "http" && get.URL.Scheme != "https" {
		return errors.New("HF_ENDPOINT is not a URL; write it like https://hub.example.org, or unset it")
	}
	get.Header.Set("User-Agent", "wattmark")
	get.Header.Set("Accept-Encoding", "identity")
	if r.offset > 0 {
		get.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	watchdog := time.AfterFunc(r.answerWait, func() { cancel(errors.New("it stopped answering")) })
	defer watchdog.Stop()
	failed := func(err error) error {
		if parent.Err() != nil {
			return fmt.Errorf("%s was not fetched: %w", r.what, context.Cause(parent))
		}
		return c.unreachable(r, get.URL, err)
	}
	client := http.Client{Transport: authorizer{c.transport, get.URL, c.token}}
	if c.withheld {
		client.Transport = c.transport
	}
	response, err := client.Do(get)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	body := &watched{body: response.Body, watchdog: watchdog, wait: c.stallWait}
	switch response.StatusCode {
	case http.StatusOK: // the server may have ignored the range
		_, err = io.CopyN(io.Discard, body, r.offset)
		if err != nil {
			return failed(err)
		}
	case http.StatusPartialContent:
	default:
		return markIfPassing(c.refusal(r.repo, r.what, response), response)
	}
	err = read(response.Header, body)
	if body.err != nil {
		return failed(body.err)
	}
	return err
}

// watched runs the watchdog only while it waits, so that a slow disk is no stall.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	wait     time.Duration
	err      error
}

func (w *watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.wait)
	n, err := w.body.Read(p)
	w.watchdog.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func (c *Client) unreachable(r request, endpoint *url.URL, err error) error {
	// The URL of a redirect is signed, and a broken answer may echo the token.
	inner := new(url.Error)
	if errors.As(err, &inner) {
		err = inner.Err
	}
	var secrets scrub.Set
	secrets.Add(c.token)
	brief := secrets.Scrub(err.Error())
	explained := fmt.Errorf("%s could not be fetched from the hub at %s (%s); check the network, HTTPS_PROXY and HF_ENDPOINT, or "+airGapped,
		r.what, endpoint.Host, brief, c.Cache)
	if isOutOfReach(err) && r.offset == 0 {
		return explained
	}
	return passingError{error: explained, brief: brief}
}

var errNotFound = errors.New("was not found on the hub, or is private")

// refusal repeats none of the server's words, which may hold the token.
func (c *Client) refusal(repo Repo, what string, response *http.Response) error {
	access := "set HF_TOKEN to a token that may read it"
	if c.withheld {
		access = "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps any token from being sent"
	} else if c.HasToken() {
		access = "check that the token in HF_TOKEN, or in the token file, is valid and may read it"
	}
	code := response.Header.Get("X-Error-Code")
	status := response.StatusCode
	switch {
	case code == "GatedRepo":
		return fmt.Errorf("%s is gated; accept its terms at %s, and %s", repo, secret.URL(c.endpoint+repo.page()), access)
	case code == "RevisionNotFound":
		return fmt.Errorf("%s was not found: there is no such revision; give a branch, a tag or a commit that it has", what)
	case status == http.StatusNotFound, status == http.StatusUnauthorized: // the hub does not tell missing from private
		return fmt.Errorf("%s %w; check the name, and if it is private %s", what, errNotFound, access)
	case status == http.StatusForbidden:
		return fmt.Errorf("the hub refused access to %s; if it is gated or private, %s", what, access)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("the hub is limiting requests, and refused %s; wait some minutes, or set HF_TOKEN for a higher limit", what)
	default:
		return fmt.Errorf("the hub answered HTTP %d for %s; try again later, or check HF_ENDPOINT", status, what)
	}
}
