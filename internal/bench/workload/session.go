package workload

import (
	"cmp"
	"math"
	"time"
)

// Turn is one request of a conversation, and the pause after its reply.
type Turn struct {
	Item  Item
	Pause time.Duration
}

// Sessions is conversations.
type Sessions interface {
	Len() int
	// Turns is how many a session has. Both count from 0.
	Turns(session int) int
	Turn(session, turn int) Turn
}

// Talks is conversations of a Mix's items. Each keeps to one model, and only its first
// turn has a prefix.
type Talks struct {
	Mix             *Mix
	Count           int
	Length, PauseMS Length
}

// MaxTurns bounds a conversation.
const MaxTurns = 10_000

// Len implements Sessions.
func (t Talks) Len() int { return t.Count }

// Turns implements Sessions.
func (t Talks) Turns(session int) int {
	const turnSeeds = 0x7475726e
	return min(t.Length.draw(randomFor(t.Mix.Seed^turnSeeds, session)), MaxTurns)
}

// Turn implements Sessions.
func (t Talks) Turn(session, turn int) Turn {
	const pauseSeeds = 0x70617573
	n := turn*t.Count + session
	pause := float64(t.PauseMS.Mean) + float64(t.PauseMS.Stddev)*randomFor(t.Mix.Seed^pauseSeeds, n).NormFloat64()
	return Turn{t.Mix.item(n, session, turn == 0), time.Duration(math.Max(0, pause) * float64(time.Millisecond))}
}

// Recorded is a trace's conversations, with their pauses scaled. A request that names no
// session is one by itself.
type Recorded struct {
	trace    *Trace
	mix      *Mix
	ratio    float64
	sessions [][]int
	// count is how many are held, and lastTurns, if not 0, the turns that the last is cut to.
	count, lastTurns int
}

// Sessions groups the trace's requests, in their order. mix has the trace as its Texts.
func (t *Trace) Sessions(mix *Mix, ratio float64) Recorded {
	r := Recorded{trace: t, mix: mix, ratio: ratio}
	places := map[string]int{}
	for n, e := range t.entries {
		place, seen := places[e.session]
		if !seen || e.session == "" {
			place = len(r.sessions)
			places[e.session] = len(r.sessions)
			r.sessions = append(r.sessions, nil)
		}
		r.sessions[place] = append(r.sessions[place], n)
	}
	r.count = len(r.sessions)
	return r
}

// Limit starts over at the end, and stops after that many conversations or turns, whichever is
// first. A 0 sets no limit, and with neither each is held once.
func (r Recorded) Limit(sessions, turns int) Recorded {
	r.count = cmp.Or(sessions, len(r.sessions))
	if turns == 0 {
		return r
	}
	passes := (turns - 1) / r.trace.Len()
	left := turns - passes*r.trace.Len()
	last := 0
	for left > len(r.sessions[last]) {
		left -= len(r.sessions[last])
		last++
	}
	needed := passes*len(r.sessions) + last + 1
	if sessions == 0 || needed <= sessions {
		r.count = needed
		r.lastTurns = left
	}
	return r
}

// Len implements Sessions.
func (r Recorded) Len() int { return r.count }

// Turns implements Sessions.
func (r Recorded) Turns(session int) int {
	if session == r.count-1 && r.lastTurns > 0 {
		return r.lastTurns
	}
	return len(r.sessions[session%len(r.sessions)])
}

// Turn implements Sessions.
func (r Recorded) Turn(session, turn int) Turn {
	places := r.sessions[session%len(r.sessions)]
	e := r.trace.entries[places[turn]]
	var pause time.Duration
	switch {
	case !e.waitsFirst:
		pause = e.pause
	case turn+1 < len(places):
		pause = r.trace.entries[places[turn+1]].pause
	}
	n := places[turn] + session/len(r.sessions)*r.trace.Len()
	return Turn{r.mix.item(n, session, turn == 0), time.Duration(r.ratio * float64(pause))}
}
