package proxy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file puts a request's energy into its own reply, in the form that Neuralwatt's API has and
// that some clients therefore read.

// energyHeader asks for that, with the value true.
const energyHeader = "X-Wattmark-Energy"

// carried is the energy in a reply. What is not known is nil.
type carried struct {
	Joules          *float64      `json:"energy_joules"` // its modelled share, as in its receipt
	KWh             *float64      `json:"energy_kwh"`
	AboveIdleJoules *float64      `json:"above_idle_joules"`
	Watts           *float64      `json:"avg_power_watts"`
	Seconds         *float64      `json:"duration_seconds"`
	Basis           *sensor.Basis `json:"basis"`
	RequestID       string        `json:"request_id"`
	Reason          string        `json:"reason,omitempty"` // why it has no joules
}

func carriedOf(r receipt) []byte {
	c := carried{Joules: r.TotalJ, AboveIdleJoules: r.AboveIdleJ, Seconds: r.Seconds, Basis: r.Basis, RequestID: r.ID}
	switch {
	case r.Status != "done":
		c.Reason = "the sensors have not yet shown it; ask /wattmark/requests/" + r.ID
	case r.TotalJ == nil:
		c.Reason = r.Reason
	case *r.Seconds > 0:
		c.Watts = new(*r.TotalJ / *r.Seconds)
	}
	if r.TotalJ != nil {
		c.KWh = new(*r.TotalJ / energy.JoulesPerKWh)
	}
	text, _ := json.Marshal(c) // a receipt has no NaN
	return text
}

// carry changes a reply, if it is of a kind that has room. final ends the request, and waits for its energy.
func carry(resp *http.Response, final func() []byte) {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	body := resp.Body
	var next func() ([]byte, error)
	switch {
	case resp.Header.Get("Content-Encoding") != "":
		return
	case kind == "text/event-stream":
		next = eventsCarrying(body, final)
	case kind == "application/x-ndjson":
		next = linesCarrying(body, final)
	case kind == "application/json":
		next = documentCarrying(body, final)
	default:
		return
	}
	resp.Body = &pieces{Closer: body, next: next}
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
}

// pieces is a body that is made a piece at a time.
type pieces struct {
	io.Closer
	next   func() ([]byte, error)
	unread []byte
	err    error
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.unread, p.err = p.next()
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// eventsCarrying adds a comment before the stream's [DONE], at which clients stop reading, or else at its end.
func eventsCarrying(body io.Reader, final func() []byte) func() ([]byte, error) {
	const done = "data: [DONE]\n\n"
	isDone := false
	events := &stripper{drops: func(event []byte) bool {
		data, isData := bytes.CutPrefix(bytes.TrimSpace(event), []byte("data:"))
		found := isData && string(bytes.TrimSpace(data)) == "[DONE]"
		isDone = isDone || found
		return found
	}}
	buffer := make([]byte, bufferBytes)
	var ended error
	var piece []byte
	return func() ([]byte, error) {
		if !isDone && ended == nil {
			var n int
			n, ended = body.Read(buffer)
			piece = events.filter(piece[:0], buffer[:n])
			return piece, nil // so that the last tokens do not wait
		}
		piece = piece[:0]
		if isDone || errors.Is(ended, io.EOF) && !events.long {
			piece = fmt.Appendf(piece, ": energy %s\n\n", final())
		}
		if isDone {
			return append(piece, done...), io.EOF
		}
		return events.flush(piece), ended
	}
}

// linesCarrying adds a key to the line with which Ollama ends a stream.
func linesCarrying(body io.Reader, final func() []byte) func() ([]byte, error) {
	lines := bufio.NewReader(body)
	return func() ([]byte, error) {
		line, err := upToLimit(lines, true)
		if gjson.GetBytes(line, "done").Bool() {
			line = withEnergy(line, final)
		}
		return line, err
	}
}

// documentCarrying adds a key to a reply that is one JSON object.
func documentCarrying(body io.Reader, final func() []byte) func() ([]byte, error) {
	isFirst := true
	rest := bufio.NewReader(body)
	return func() ([]byte, error) {
		document, err := upToLimit(rest, false)
		if isFirst && errors.Is(err, io.EOF) {
			document = withEnergy(document, final)
		}
		isFirst = false
		return document, err
	}
}

// upToLimit reads to the end, or to that of a line. It stops with no error where that is too much to hold.
func upToLimit(r *bufio.Reader, oneLine bool) (text []byte, err error) {
	const mostBytes = 8 << 20
	for len(text) < mostBytes {
		var more []byte
		more, err = r.ReadSlice('\n')
		text = append(text, more...)
		goesOn := errors.Is(err, bufio.ErrBufferFull) || err == nil && !oneLine
		if !goesOn {
			return text, err
		}
	}
	return text, nil
}

// withEnergy leaves as it is whatever is no JSON object.
func withEnergy(text []byte, final func() []byte) []byte {
	object := bytes.TrimRight(text, " \t\r\n")
	if !bytes.HasSuffix(object, []byte("}")) || !json.Valid(object) {
		return text
	}
	changed, err := sjson.SetRawBytes(object, "energy", final())
	if err != nil {
		return text
	}
	return append(changed, text[len(object):]...)
}
