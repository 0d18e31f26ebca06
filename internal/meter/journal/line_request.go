package journal

import (
	"strconv"
	"time"
)

// This file writes and reads the usual request line by hand, as a run may have millions.
// Any other goes through encoding/json.

const requestPrefix = `{"request":`

var (
	timeKeys  = [...]string{`,"first_token":`, `,"second_token":`, `,"last_token":`, `,"end":`, `,"model_load":`}
	countKeys = [...]string{`,"asked_input":`, `,"asked_output":`, `,"input":`, `,"output":`, `,"cached":`}
	textKeys  = [...]string{`,"model":`, `,"token_source":`, `,"finish_reason":`, `,"error":`, `,"tenant":`}
)

// plain reports whether JSON holds the text as it is.
func plain[Text string | []byte](text Text) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func (r *Request) usual() bool {
	return !r.CutOff && r.Session == 0 && r.Turn == 0 && r.FirstTokens == 0 && r.Error == "" && plain(string(r.Phase)) && plain(r.Model) && plain(r.Tenant) && plain(r.TokenSource) && plain(r.FinishReason)
}

func appendRequest(out []byte, r *Request) []byte {
	number := func(key string, n int64) { out = strconv.AppendInt(append(out, key...), n, 10) }
	text := func(key, s string) { out = append(append(append(append(out, key...), '"'), s...), '"') }
	text(requestPrefix+`{"phase":`, string(r.Phase))
	number(`,"id":`, int64(r.ID))
	number(`,"start":`, int64(r.Start))
	number(`,"lag":`, int64(r.Lag))
	for i, t := range r.times() {
		if *t != nil {
			number(timeKeys[i], int64(**t))
		}
	}
	for i, n := range r.counts() {
		if *n != nil {
			number(countKeys[i], int64(**n))
		}
	}
	for i, s := range r.texts() {
		if *s != "" {
			text(textKeys[i], *s)
		}
	}
	return append(out, "}}"...)
}

// decodeRequest reads what appendRequest writes, and nothing else.
func decodeRequest(body []byte) (r Request, ok bool) {
	c := cursor{rest: body}
	room := new(values)
	r.Phase = Phase(c.text(requestPrefix + `{"phase":`))
	r.ID = int(c.integer(`,"id":`))
	r.Start = time.Duration(c.integer(`,"start":`))
	r.Lag = time.Duration(c.integer(`,"lag":`))
	for i, t := range r.times() {
		if hasPrefix(c.rest, timeKeys[i]) {
			room.times[i], *t = time.Duration(c.integer(timeKeys[i])), &room.times[i]
		}
	}
	for i, n := range r.counts() {
		if hasPrefix(c.rest, countKeys[i]) {
			room.counts[i], *n = int(c.integer(countKeys[i])), &room.counts[i]
		}
	}
	for i, s := range r.texts() {
		if hasPrefix(c.rest, textKeys[i]) {
			*s = c.text(textKeys[i])
		}
	}
	return r, c.whole()
}
