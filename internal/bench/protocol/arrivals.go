package protocol

import (
	"math"
	"time"
)

// An eventFacts is what the event that was last parsed held.
type eventFacts struct {
	hasOutput   bool
	mayBeToken  bool // it has a place for text, even if that is empty
	hasRole     bool
	afterFinish bool
	thinks      bool // its output is reasoning
	counted     bool // it has a count of output tokens
}

// arrivals is how a stream's events came, as far as that tells when its tokens did. An event
// may hold many tokens, and one without text may hold a special token or a part of a
// character, or only keep the connection open. Only the count at the end tells which.
type arrivals struct {
	// The events with no text before the first with some, and those after it.
	leading, later int
	leadingAt      [2]time.Time
	lastSilent     time.Time
	closedSilently bool // the event with the finish reason had no text
	thoughts       int  // events of reasoning

	// What had come by the time of the first text: events, bytes of text, and tokens if the
	// server keeps a running count.
	firstChunks, firstBytes, firstCount int

	// counted is the events that had both text and a count, and chunksAtCount the events with
	// text up to the last count.
	counted, countedSum, chunksAtCount int
}

func (a *arrivals) silent() int { return a.leading + a.later }

// timeEvents notes when the present event came. One with output may stand for several like it.
func (r *reader) timeEvents(at time.Time, events int) {
	switch {
	case r.present.hasOutput:
		r.timeTokens(at, events)
	case r.present.mayBeToken && !r.present.afterFinish:
		r.timeSilence(at)
	}
	if r.present.counted {
		r.arrivals.chunksAtCount = r.chunks
	}
}

// timeTokens notes events that carried output, and came together.
func (r *reader) timeTokens(at time.Time, events int) {
	before := r.chunks
	r.chunks += events
	if before == 0 {
		r.FirstToken = at
	}
	if before < 2 && r.chunks >= 2 {
		r.SecondToken = at
	}
	if r.dog != nil && !at.Equal(r.LastToken) {
		r.dog.token(at)
	}
	r.LastToken = at

	a := &r.arrivals
	if r.present.thinks {
		a.thoughts += events
	}
	if r.present.counted {
		a.counted += events
		a.countedSum += events * r.usage.output
	}
	if at.Equal(r.FirstToken) {
		a.firstChunks = r.chunks
		a.firstBytes = r.textBytes
		a.firstCount = 0
		if r.present.counted {
			a.firstCount = r.usage.counts().output
		} else if r.OutputTokens != nil { // Triton's, summed as it comes
			a.firstCount = *r.OutputTokens
		}
	}
}

// timeSilence notes an event that could have had text, and had none.
func (r *reader) timeSilence(at time.Time) {
	a := &r.arrivals
	closes := r.FinishReason != ""
	opens := r.present.hasRole && r.chunks+a.silent() == 0 && !closes
	switch {
	case opens:
		return
	case closes:
		a.closedSilently = true
	case r.chunks > 0:
		a.later++
		if r.dog != nil {
			r.dog.token(at)
		}
	default:
		if a.leading < len(a.leadingAt) {
			a.leadingAt[a.leading] = at
		}
		a.leading++
	}
	a.lastSilent = at
}

// A head is what it takes to tell how many tokens came at the time of the first.
type head struct {
	known  int     // if the server said, or each event held one
	unseen int     // tokens of reasoning that came before any event
	share  float64 // of the others
	// least came by that time, and at least after came later.
	least, after int
}

// settleTimes gives the tokens that the count has beyond the events with text to those without.
func (r *reader) settleTimes(count, unseen int) {
	a := &r.arrivals
	spare := count - unseen - r.chunks
	textSpan := r.LastToken.Sub(r.FirstToken)
	oneEach := spare >= a.later && spare <= a.silent()+1
	endsSilently := spare > 0 && r.chunks > 0 && a.lastSilent.After(r.LastToken)
	// Text that came all at once is not spread out by an end that follows on its heels.
	isSpread := textSpan > 0 || oneEach && a.later > 0
	if endsSilently && isSpread && (oneEach || a.later > 0 || !r.textHolds(count-unseen)) {
		r.LastToken = a.lastSilent
	}
	r.head = head{unseen: unseen, least: a.firstChunks, after: r.chunks - a.firstChunks}
	switch {
	case r.leadingAreTokens(spare, count):
		r.SecondToken = r.FirstToken
		if a.leading > 1 {
			r.SecondToken = a.leadingAt[1]
		}
		if r.chunks == 0 {
			r.LastToken = a.lastSilent
		}
		r.FirstToken = a.leadingAt[0]
		r.head.known = 1
	case r.chunks == 0:
		if count > 0 && a.closedSilently {
			r.FirstToken = a.lastSilent
			r.LastToken = a.lastSilent
		}
	case a.firstCount > 0 && a.firstCount < count:
		r.head.known = a.firstCount
	case oneEach:
		r.head.known = unseen + a.firstChunks
	case textSpan > 0:
		r.head.share = r.firstShare(float64(r.LastToken.Sub(r.FirstToken)) / float64(textSpan))
	}
}

// textHolds reports whether the events are long enough to have held that many tokens in their
// text, at several to an event. If not, some tokens were sent in no event.
func (r *reader) textHolds(tokens int) bool {
	const shortToken, longToken = 2, 5 // bytes, as the mean of a reply
	return r.textBytes >= shortToken*tokens && r.textBytes > longToken*r.chunks
}

// settleTextTimes is for a reply that has no count yet. Any that it gets is of its text alone.
func (r *reader) settleTextTimes() {
	first := r.arrivals.firstChunks
	r.head = head{share: r.firstShare(1), least: first, after: r.chunks - first}
}

// firstShare is the part of the tokens that came first, if all are of one length, and went on at
// one pace for stretch times as long as there was text.
func (r *reader) firstShare(stretch float64) float64 {
	first := float64(r.arrivals.firstBytes)
	if first == 0 {
		return 0
	}
	return first / (first + (float64(r.textBytes)-first)*stretch)
}

// leadingAreTokens tells tokens without text from the empty events that a gateway sends
// while a request waits: the count must have room for them and no more, and they must come
// at the pace of the others.
func (r *reader) leadingAreTokens(spare, count int) bool {
	a := &r.arrivals
	unexplained := spare - a.later
	if a.leading == 1 && a.closedSilently && r.FinishReason != "length" {
		unexplained-- // the end of the text is a token too
	}
	if a.leading == 0 || unexplained < a.leading || unexplained > a.leading+1 {
		return false
	}
	others := count - a.leading - 1
	if r.chunks == 0 || others == 0 {
		return true
	}
	const slack = 3
	pace := r.LastToken.Sub(r.FirstToken) / time.Duration(others)
	return r.FirstToken.Sub(a.leadingAt[0]) <= slack*pace*time.Duration(a.leading)
}

// FirstTokens is how many of the reply's tokens had come at FirstToken, where that is more
// than one and some came later. Otherwise it is 0.
func (r *Reply) FirstTokens() int {
	if r.OutputTokens == nil || !r.LastToken.After(r.FirstToken) {
		return 0
	}
	h := r.head
	count := *r.OutputTokens
	tokens := h.known
	if tokens == 0 {
		byText := int(math.Round(h.share * float64(count-h.unseen)))
		tokens = h.unseen + max(byText, h.least)
	}
	tokens = min(tokens, count-max(h.after, 1))
	if tokens < 2 {
		return 0
	}
	return tokens
}
