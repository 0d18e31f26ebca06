package protocol

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/secret"
)

// A refusal is a request that got no reply to read.
type refusal struct {
	status  int // 0 if the server did not answer at all
	connect bool
	// noModel says that the server does not have the model.
	noModel bool
	message string
}

func (r *refusal) Error() string { return r.message }

// unfit is a request that the endpoint type or the model cannot take.
type unfit struct{ message string }

func (u *unfit) Error() string { return u.message }

// unfit spells the settings among args at once, as a request's error is stored as text.
func (c *Client) unfit(format string, args ...any) error {
	return &unfit{c.target.Names.Sprintf(format, args...)}
}

// statusOf is the HTTP status of a refusal, or else 0.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func isUnreachable(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == 0
}

// Lasting reports whether every other request would fail as this one did, until
// the user changes the address, the credentials or the model.
func Lasting(err error) bool {
	if _, ok := errors.AsType[*unfit](err); ok {
		return true
	}
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.connect || r.status/100 == 3 || r.status >= http.StatusUnauthorized && r.status <= http.StatusMethodNotAllowed)
}

// serverText is an error that quotes the server, which may be quoting a secret.
type serverText struct{ what, text string }

func (e *serverText) Error() string { return e.what + ": " + e.text }

const reportedError = "the server reported an error in its reply"

// errorIn returns the error that a document's error field stands for, if any.
func errorIn(doc, field gjson.Result) error {
	if field.Type == gjson.Null || field.Type == gjson.False || field.Raw == `""` {
		return nil
	}
	return &serverText{reportedError, messageIn([]byte(doc.Raw))}
}

// messageIn finds the sentence in an error body, in any of the usual shapes.
func messageIn(body []byte) string {
	body = bytes.TrimPrefix(body, []byte("data: ")) // Triton refuses a stream with an event
	if validJSON(body) {
		for _, path := range []string{"error.message", "response.error.message", "error", "message", "detail"} {
			found := gjson.GetBytes(body, path)
			if found.Type == gjson.String {
				return found.Str
			}
		}
	}
	return string(body)
}

// clean makes a server's text fit to store and show: without secrets, on one line,
// free of terminal codes, and short. It is cut last, so as not to split a secret.
func (c *Client) clean(text string) string {
	const maxRunes, searchedBytes = 300, 16 << 10
	text = text[:min(len(text), searchedBytes)]
	words := strings.FieldsFunc(c.secrets.Scrub(text), func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return string(runes)
}

// explain rewrites an error for the user. It drops what differs between requests
// that failed alike, such as the local port, so that they are counted together.
func (c *Client) explain(ctx context.Context, err error) error {
	if quoted, ok := errors.AsType[*serverText](err); ok {
		return errors.New(quoted.what + ": " + c.clean(quoted.text))
	}
	cause := context.Cause(ctx)
	if cause != nil {
		return cause
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := err.Error()
	if op, ok := errors.AsType[*net.OpError](err); ok {
		text = strings.Replace(text, op.Error(), op.Err.Error(), 1)
	}
	return errors.New(c.clean(text))
}

func (c *Client) unanswered(ctx context.Context, err error) error {
	server := secret.URL(c.root.String())
	reason := c.explain(ctx, err)
	if errors.Is(err, syscall.EMFILE) {
		return &refusal{message: "wattmark may open no more connections; raise ulimit -n" + c.lowerLoad(", or ")}
	}
	op, ok := errors.AsType[*net.OpError](err)
	if ok && op.Op == "dial" {
		fix := "start the server" + c.target.Names.Advise(", or give its address with %s", runsetting.URL)
		return notice.Blame(runsetting.URL, &refusal{connect: true, message: fmt.Sprintf("cannot connect to %s (%v); %s", server, reason, fix)})
	}
	if errors.Is(err, io.EOF) {
		reason = errors.New("it closed the connection; see its log")
	}
	return &refusal{message: fmt.Sprintf("the server at %s did not answer (%v)", server, reason)}
}

func (c *Client) refused(resp *http.Response) error {
	const maxErrorBytes = 1 << 20
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status alone will do
	c.noteLimitAsked(resp.StatusCode, body)
	said := c.clean(messageIn(body))
	message := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if said != "" {
		message += " (" + said + ")"
	}
	status := resp.StatusCode
	var atFault notice.Setting
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		message += "; set WATTMARK_API_KEY to a key that it accepts"
	case status == http.StatusNotFound && strings.Contains(strings.ToLower(said), "model"), strings.Contains(said, unknownModel):
		message += "; " + c.otherModel()
		atFault = runsetting.Model
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		message += "; check that it serves " + c.clean(resp.Request.URL.Path)
		message += c.target.Names.Advise(", or change %s", runsetting.EndpointType) + c.target.Names.Advise(" or %s", runsetting.Route)
		atFault = runsetting.EndpointType
		if c.target.Path != "" {
			atFault = runsetting.Route
		}
	case status == http.StatusTooManyRequests:
		message += c.lowerLoad("; ")
	case status/100 == 3:
		message += "; redirects are not followed" + c.target.Names.Advise(", so find the final server and give its address with %s", runsetting.URL)
		atFault = runsetting.URL
	}
	refused := &refusal{status: status, noModel: strings.Contains(said, unknownModel), message: message}
	if atFault == "" {
		return refused
	}
	return notice.Blame(atFault, refused)
}

// unknownModel is Triton's wording, which comes with status 400 in some releases.
const unknownModel = "unknown model"

func (c *Client) otherModel() string {
	return "give a model that it serves" + c.target.Names.Advise(" with %s", runsetting.Model)
}

// lowerLoad is lead and then advice to send less, or "" if the user does not set the load.
func (c *Client) lowerLoad(lead string) string {
	return c.target.Names.Advise("%slower %s or %s", lead, setting.Concurrency, runsetting.RequestRate)
}
