package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Where a reply's token counts come from, best first.
const (
	fromUsage     = "usage"
	fromTokenizer = "tokenizer"
	fromChunks    = "chunks"
)

// Reply is what happened to one request. What was not observed is nil or zero:
// without streaming, there are no token times.
type Reply struct {
	Sent, FirstToken, SecondToken, LastToken, End time.Time

	InputTokens, OutputTokens, CachedTokens *int

	TokenSource  string
	FinishReason string
	Model        string // as the reply names it
	ModelLoad    *time.Duration
	Err          error

	prompt   asked
	head     head
	text     []byte // kept only for Count, while the server has given no count, or if asked for
	keepText bool
	thoughts []span // of the text, if that was asked for
}

// Text is what was generated, if the prompt asked to keep it.
func (r *Reply) Text() string { return string(r.text) }

// A reader builds a Reply from a response body.
type reader struct {
	Reply
	dialect  replyReader
	body     io.Reader
	dog      *watchdog // nil for a reply that is only observed
	template eventTemplate
	received int       // bytes
	arrived  time.Time // when the last bytes came; they are timed before they are parsed

	usage     usage
	arrivals  arrivals
	present   eventFacts
	chunks    int // events that carried output
	textBytes int // of all output, kept or not
	textRunes int

	streamed    bool
	answered    bool // something in the dialect's shape came
	complete    bool // the server said that the output is whole
	partial     bool // the server said that more is to come
	ended       bool // the server said that nothing more follows
	noOutputDue bool // the request was not one for text
	// countsOneReply is set for a server whose usage covers only one of several choices.
	countsOneReply, severalReplies bool
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.arrived = time.Now()
	r.received += n
	if r.received > maxStreamBytes {
		return 0, errStreamTooLong
	}
	return n, err
}

// output takes generated text of any kind.
func (r *reader) output(text string) {
	r.present.mayBeToken = true
	if text == "" {
		return
	}
	r.present.hasOutput = true
	r.template.texts++
	r.textBytes += len(text)
	r.textRunes += utf8.RuneCountInString(text)
	if len(r.text) <= maxEventBytes {
		r.text = append(r.text, text...)
	}
}

// verbatim takes a string of the event as output, for a dialect to which its content means
// nothing else.
func (r *reader) verbatim(text gjson.Result) {
	r.template.markText(text)
	r.output(text.Str)
}

// thought takes a string of the event as reasoning.
func (r *reader) thought(text gjson.Result) {
	r.present.thinks = r.present.thinks || text.Str != ""
	from := len(r.text)
	r.verbatim(text)
	r.markThought(from)
}

func (r *reader) finish(reason string) {
	if reason != "" {
		r.FinishReason = reason
	}
}

func (r *reader) noteModel(name gjson.Result) {
	if r.Model == "" {
		r.Model = name.Str
	}
}

func (r *reader) noteLoad(nanoseconds gjson.Result) {
	if nanoseconds.Type == gjson.Number && nanoseconds.Int() >= 0 {
		r.ModelLoad = new(time.Duration(nanoseconds.Int()))
	}
}

func (r *reader) document(data []byte) error {
	if !validJSON(data) {
		return &serverText{"the reply is not valid JSON; check the endpoint type. It begins", string(data)}
	}
	return r.dialect.read(gjson.ParseBytes(data), r)
}

var errUnfinished = errors.New("the stream ended before the reply was finished; see the server's log")

var errNoAnswer = errors.New("the server answered 200, but with nothing that this API's replies hold; check the endpoint type and the URL")

var errNoOutput = errors.New("the server answered 200 with no output and counted no token, as some do when a prompt does not fit the context; see its log")

// readBody reads a reply with status 200, streamed or not.
func (r *reader) readBody(header http.Header, askedToStream bool) error {
	r.countFromHeaders(header)
	if isStream(header, askedToStream) {
		return r.readStream()
	}
	return r.readWhole()
}

func (r *reader) readStream() error {
	const usualTextBytes = 512
	r.streamed = true
	r.text = slices.Grow(r.text, usualTextBytes)
	lines := &lineReader{source: r}
	defer lines.giveBack()
	events := r.dialect.events(lines)
	sse, isSSE := events.(*sseReader)
	for !r.ended {
		if isSSE {
			r.repeat(sse.appendRepeats(r.text, &r.template))
		}
		e, err := events.next()
		data := bytes.TrimSpace(e.data)
		switch {
		case errors.Is(err, io.EOF):
			r.ended = true
		case errors.Is(err, errStreamTooLong):
			return err
		case err != nil:
			return fmt.Errorf("the stream broke off: %w", err)
		case e.isError:
			return &serverText{reportedError, messageIn(data)}
		case string(data) == "[DONE]":
			r.complete = true
			r.ended = true
		case len(data) > 0:
			if err := r.event(data); err != nil {
				return err
			}
		}
	}
	switch {
	case !r.answered:
		return errNoAnswer
	case !r.complete:
		return errUnfinished
	}
	return nil
}

func (r *reader) event(data []byte) error {
	text, fits := r.template.match(data)
	if fits {
		r.repeat(append(r.text, text...), 1)
		return nil
	}
	r.present = eventFacts{afterFinish: r.FinishReason != ""}
	r.template = eventTemplate{event: r.template.event, text: r.template.text}
	err := r.document(data)
	if err != nil {
		return err
	}
	r.template.learn(data)
	r.timeEvents(r.arrived, 1)
	return nil
}

// repeat takes events that are the last one with other texts. all is the text so far, and then theirs.
func (r *reader) repeat(all []byte, events int) {
	if events == 0 {
		return
	}
	theirs := all[len(r.text):]
	r.textBytes += len(theirs)
	r.textRunes += utf8.RuneCount(theirs)
	if len(r.text) > maxEventBytes {
		all = all[:len(r.text)]
	}
	r.text = all
	r.timeEvents(r.arrived, events)
}

func (r *reader) readWhole() error {
	data, err := io.ReadAll(io.LimitReader(r, maxEventBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("the reply broke off: %w", err)
	case len(data) > maxEventBytes:
		return errEventTooLong
	}
	if err := r.document(data); err != nil {
		return err
	}
	switch {
	case !r.answered:
		return errNoAnswer
	case r.partial:
		return errors.New("the server sent a reply that it marks as not done; see its log")
	}
	return nil
}

// settleCounts picks the source of the token counts, short of a tokenizer, and fails a
// reply in which nothing was generated. A model that ends at once has made one token.
func (r *reader) settleCounts() {
	unseen := r.settleUsage()
	// A server that fills its usage with zeros has not counted.
	if r.InputTokens != nil && *r.InputTokens == 0 {
		r.InputTokens = nil
	}
	if r.OutputTokens != nil && (*r.OutputTokens > 0 || r.noOutputDue) && !r.isTooFew(*r.OutputTokens) {
		r.settleTimes(*r.OutputTokens, unseen)
		r.TokenSource = fromUsage
		if !r.keepText {
			r.text = nil
		}
		return
	}
	r.OutputTokens = nil
	if r.chunks > 0 {
		r.OutputTokens = new(r.chunks)
		r.TokenSource = fromChunks
		r.settleTextTimes()
	}
	if r.Err == nil && r.textBytes+r.chunks == 0 && !r.noOutputDue {
		r.Err = errNoOutput
	}
}

// isTooFew reports whether the stream cannot have been made of so few tokens. Many events
// alone do not show that, as a gateway may send each character in its own: the text must
// also be too long.
func (r *reader) isTooFew(tokens int) bool {
	const eventsPerToken, lettersPerToken = 2, 8
	// A token holds fewer characters of several bytes than ASCII letters, but more bytes.
	letters := (r.textBytes + r.textRunes) / 2
	return r.chunks > eventsPerToken*(tokens+1) && letters > lettersPerToken*(tokens+1)
}
