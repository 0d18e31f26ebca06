package protocol

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

func (c *Client) sendHTTP(ctx context.Context, req Request) Reply {
	ctx, dog := c.watch(ctx)
	defer dog.stop()
	r := &reader{dialect: c.dialect, dog: dog, Reply: Reply{Sent: time.Now(), prompt: req.prompt, keepText: req.keepText}}
	resp, err := c.do(ctx, c.urlOf(req), req.body)
	if err != nil {
		r.End, r.Err = time.Now(), err
		return r.Reply
	}
	defer resp.Body.Close()
	r.body = resp.Body
	err = r.readBody(resp.Header, c.target.Streaming)
	r.End = r.arrived
	r.FinishReason = c.cleanOnce(&c.lastReason, r.FinishReason)
	r.Model = c.cleanOnce(&c.lastModel, r.Model)
	if err != nil {
		r.Err = c.explain(ctx, err)
	} else {
		dog.deadline.Reset(drainTimeout)
		_, _ = io.Copy(io.Discard, resp.Body) // the reply is whole whatever follows
	}
	r.settleCounts()
	return r.Reply
}

// A cleaned is a server's text, and what clean made of it.
type cleaned struct{ given, safe string }

// cleanOnce is clean, for a text that is likely to be the last one again.
func (c *Client) cleanOnce(last *atomic.Pointer[cleaned], text string) string {
	known := last.Load()
	if known == nil || known.given != text {
		known = &cleaned{given: text, safe: c.clean(text)}
		last.Store(known)
	}
	return known.safe
}

// isStream allows for a server that ignores the request to stream, or not to.
func isStream(header http.Header, asked bool) bool {
	kind := strings.ToLower(header.Get("Content-Type"))
	return strings.HasPrefix(kind, "text/event-stream") || strings.HasPrefix(kind, "application/x-ndjson") ||
		asked && !strings.HasPrefix(kind, "application/json")
}

// do makes one HTTP exchange: a POST, or a GET if body is nil. Any status but 200
// is an error.
func (c *Client) do(ctx context.Context, url string, body []byte) (*http.Response, error) {
	var reused atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused.Store(info.Reused) }}
	req, err := c.newExchange(httptrace.WithClientTrace(ctx, trace), url, body)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	req.Close = c.noReuse.Load()
	resp, err := c.http.Do(req)
	if err != nil {
		if reused.Load() && ctx.Err() == nil {
			c.noReuse.Store(true)
		}
		return nil, c.unanswered(ctx, err)
	}
	if c.target.Streaming && DropsConnections(resp.Header) {
		c.noReuse.Store(true)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, c.refused(resp)
	}
	return resp, nil
}

// call uses a route other than the measured one, and returns its JSON.
func (c *Client) call(ctx context.Context, path string, body []byte, timeout time.Duration) (gjson.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	resp, err := c.do(ctx, c.root.JoinPath(path).String(), body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxEventBytes+1))
	if err == nil && len(data) > maxEventBytes { // a list of tokens that was cut would still be counted
		err = errEventTooLong
	}
	if err != nil {
		return gjson.Result{}, c.explain(ctx, err)
	}
	return gjson.ParseBytes(data), nil
}
