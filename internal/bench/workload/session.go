package workload

import (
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
	return r
}

// Len implements Sessions.
func (r Recorded) Len() int { return len(r.sessions) }

// Turns implements Sessions.
func (r Recorded) Turns(session int) int { return len(r.sessions[session]) }

// Turn implements Sessions.
func (r Recorded) Turn(session, turn int) Turn {
	n := r.sessions[session][turn]
	return Turn{r.mix.item(n, session, turn == 0), time.Duration(r.ratio * float64(r.trace.entries[n].pause))}
}
