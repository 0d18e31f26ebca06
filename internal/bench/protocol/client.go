// Package protocol speaks to inference servers: it builds a request, reads the
// reply, and reports when tokens came and how many. Each API is a dialect in a
// file of its own. It never retries a measured request, and no error it returns holds
// a secret.
package protocol

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// Target says what to talk to, and how.
type Target struct {
	URL       string // with a scheme
	Type      string // one of Types
	Path      string // in place of the type's own
	Model     string
	Streaming bool
	Header    http.Header
	// Extra is merged into every request. A nil value removes a field.
	Extra map[string]any
	// ExactOutput asks the server not to stop before the output length.
	ExactOutput bool
	// Backend is a Triton model's: tensorrtllm, vllm, or empty to go by its inputs.
	Backend string
	// CountTokens, if set, counts what the server does not, in place of its /tokenize route.
	CountTokens func(text string) int
	// SpecialTokens is how many an engine adds to a prompt, beyond those of CountTokens.
	SpecialTokens int
	// Timeout bounds a whole request; Stall, a silence after its first token.
	Timeout, Stall time.Duration
	// Names is how the user spells the settings that errors name.
	Names notice.Names
	// Transport carries the requests. Nil is the network.
	Transport http.RoundTripper
}

// Client sends requests to one server. It is safe for concurrent use.
type Client struct {
	target   Target
	able     Able
	dialect  dialect
	root     url.URL // the server, less any route
	endpoint string
	headers  requestHeaders
	http     *http.Client
	secrets  scrub.Set
	// Whether /tokenize has been found to be missing, or to work.
	noTokenizer, hasTokenized atomic.Bool
	// noReuse is set for a server that drops connections which it offered to keep.
	noReuse atomic.Bool
	// askedForNewLimit is set once the server has refused max_tokens.
	askedForNewLimit atomic.Bool
	// usualRequest is the endpoint's bareRequest, once it has been made.
	usualRequest atomic.Pointer[http.Request]
	// Nearly every reply has the finish reason and the model of the one before.
	lastReason, lastModel atomic.Pointer[cleaned]
}

// New checks the target. It sends nothing.
func New(t Target) (*Client, error) {
	d, err := dialectFor(t)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(t.URL)
	if err != nil {
		return nil, fmt.Errorf("the server's URL is not valid")
	}
	c := &Client{target: t, dialect: d}
	c.able, _ = Abilities(t.Type) // it has a dialect
	root, endpoint := locate(base, t, d)
	c.root = *root
	c.endpoint = endpoint.String()

	c.secrets.AddURL(endpoint)
	c.secrets.AddFields(t.Extra)
	for _, values := range t.Header {
		for _, v := range values {
			c.secrets.Add(v)
		}
	}
	transport := NewTransport()
	widenBusyConnections(transport)
	if own, ok := d.(connector); ok {
		own.connect(c, transport)
	}
	c.headers = newRequestHeaders(c.target.Header)
	c.http = &http.Client{
		Transport: cmp.Or[http.RoundTripper](t.Transport, transport),
		// Following one would be a second request, and would pass on the credentials.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// Prepare checks that the server answers, without generating anything, and where
// the API allows has it load the model and keep it for at least hold.
func (c *Client) Prepare(ctx context.Context, hold time.Duration) (Readiness, error) {
	return c.dialect.prepare(ctx, c, hold)
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// NewTransport suits many streams from one inference server.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSHandshakeTimeout: answerTimeout,
		// Every stream keeps its connection, or the next would pay for a new one.
		MaxIdleConnsPerHost: 1 << 16,
		// Under the 5 s after which uvicorn and llama.cpp close one, as a request
		// that crossed with that would fail.
		IdleConnTimeout: 4 * time.Second,
		// A compressing proxy holds tokens back to fill its buffer.
		DisableCompression: true,
	}
}

// DropsConnections recognises llama.cpp, which closes the connection just after each stream,
// without saying so. The next request would race with that, and may not be sent a second time.
func DropsConnections(reply http.Header) bool { return reply.Get("Server") == "llama.cpp" }
