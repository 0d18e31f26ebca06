package protocol

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// Request is a prompt, ready to send.
type Request struct {
	body     []byte
	url      string // if not the client's usual one
	prompt   asked
	keepText bool
	isProbe  bool
	err      error // why it cannot be sent
}

// asked is what reading and counting a reply must know of its request. Its Model
// and Extra are those in force, the target's included.
type asked struct {
	Prompt
	echoed       bool // the server will put the prompt before its output
	cumulative   bool // each event of the stream holds all the text so far
	undercounted bool // its counts cover only a part of the batch
}

// text is the prompt's one text, for an API that takes no batch.
func (p Prompt) text() string { return strings.Join(p.Texts, " ") }

// hasMessages reports whether it, or the conversation that it goes on with, has a file's messages.
func (p Prompt) hasMessages() bool {
	return len(p.Messages) > 0 || len(p.History) > 0 && len(p.History[0].Asked.Messages) > 0
}

// NewRequest builds the request for a prompt. Extra fields win over its MaxTokens.
// One that the endpoint type cannot take fails when sent, with a Lasting error.
func (c *Client) NewRequest(p Prompt) Request {
	p.Extra = overlay(c.target.Extra, p.Extra)
	return c.newRequest(p)
}

// NewProbe builds a request that is sent only for the server's count of its
// prompt: it asks for one token, or as few as the API allows, whatever the extra fields say.
func (c *Client) NewProbe(prompt string) Request {
	p := Prompt{Texts: []string{prompt}, MaxTokens: 1, Extra: forOneToken(c.target.Extra)}
	if _, isResponses := c.dialect.(responses); isResponses {
		p.Extra = withLimitAs(responsesLimit, p.Extra)
		p.Extra[responsesLimit] = leastResponsesLimit
	}
	probe := c.newRequest(p)
	probe.isProbe = true
	return probe
}

func (c *Client) newRequest(p Prompt) Request {
	why := c.able.misfit(p, c.target.Names)
	if why != "" {
		return Request{err: c.unfit("%s %s", runsetting.EndpointType.To(c.target.Type), why)}
	}
	p.Model = cmp.Or(p.Model, c.target.Model)
	if c.able.NeedsImages {
		p.Texts = nil
	}
	req := c.dialect.request(c, p)
	req.prompt.Prompt = p
	req.keepText = p.KeepText
	return req
}

func (c *Client) urlOf(req Request) string { return cmp.Or(req.url, c.endpoint) }

// Send sends a request and reads its reply to the end. Only a probe, which is not measured,
// is ever sent again: when the server has asked for its limit under another name.
func (c *Client) Send(ctx context.Context, req Request) Reply {
	reply := c.sendOnce(ctx, req)
	if !req.isProbe || reply.Err == nil || !c.askedForNewLimit.Load() {
		return reply
	}
	renamed := c.newRequest(req.prompt.Prompt)
	if bytes.Equal(renamed.body, req.body) {
		return reply
	}
	return c.sendOnce(ctx, renamed)
}

func (c *Client) sendOnce(ctx context.Context, req Request) (reply Reply) {
	if req.err != nil {
		return unsent(req.err)
	}
	if own, ok := c.dialect.(sender); ok {
		reply = own.send(ctx, c, req)
	} else {
		reply = c.sendHTTP(ctx, req)
	}
	if reply.prompt.undercounted {
		reply.InputTokens = nil
		reply.OutputTokens = nil
		reply.CachedTokens = nil
		reply.TokenSource = ""
	}
	if reply.Err != nil {
		reply.Err = withoutContent(req.prompt.Prompt, reply.Err)
	}
	return reply
}

func unsent(err error) Reply {
	now := time.Now()
	return Reply{Sent: now, End: now, Err: err}
}

func encode(body any) []byte { return appendJSON(make([]byte, 0, fieldBytes), body) }

// withExtra is the request with that body, and the prompt's extra fields over it.
func withExtra(body map[string]any, p Prompt) Request {
	return Request{body: encode(merge(body, p.Extra))}
}
