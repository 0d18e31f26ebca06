package protocol

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
)

// A dialect is one API's way of asking and answering.
type dialect interface {
	// path is the API's usual route.
	path() string
	// request builds the request for a prompt, whose Model and Extra are those in force.
	request(c *Client, p Prompt) Request
	replyReader
	// prepare checks the server, and has it keep the model loaded for hold.
	prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error)
}

// A replyReader is one API's way of answering.
type replyReader interface {
	// events splits a streamed reply into its documents.
	events(lines *lineReader) eventReader
	// read folds one document, an event or a whole reply, into r.
	read(doc gjson.Result, r *reader) error
}

// Readiness is what Prepare found out.
type Readiness struct {
	// Listed holds the server's models if it lists some, but not the target's.
	Listed []string
	// JustLoaded says that the model had to be loaded, so the device is not at rest.
	JustLoaded bool
}

// A dialect implements those of the following in which it differs from OpenAI's API.
type (
	// A sender has its own way to send.
	sender interface {
		send(ctx context.Context, c *Client, req Request) Reply
	}
	// A connector sets up a new client, and the transport that it would use.
	connector interface {
		connect(c *Client, transport *http.Transport)
	}
	// A locator finds the server's root, and the URL of its requests, from what the user gave.
	locator interface {
		locate(base *url.URL, t Target) (root, endpoint *url.URL)
	}
	// A versioner asks the server for its version, which is "" if it does not say.
	versioner interface {
		version(ctx context.Context, c *Client) string
	}
	// A weigher asks what weights the server has loaded, as Identity has them.
	weigher interface {
		weights(ctx context.Context, c *Client) string
	}
	// A tokenizer gives the body for its /tokenize route, and the path of the list in the answer.
	tokenizer interface {
		tokenizeRequest(text string) (fields map[string]any, list string)
	}
)
