package attribution

import (
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// The events of a flight, in their order.
const (
	sentEvent   = iota
	servedEvent // its turn has come, on a server that prefills in order
	firstTokenEvent
	endEvent
	eventKinds
)

// A timetable is all the flights' events within a window, in order of time.
type timetable struct {
	window  energy.Window
	flights []Flight
	served  []time.Duration
	events  []uint32 // a flight's index, times eventKinds, plus the kind
}

func newTimetable(w energy.Window, flights []Flight) *timetable {
	t := &timetable{window: w, flights: flights, events: make([]uint32, eventKinds*len(flights))}
	// A request's turn comes when the one before it has its first token.
	order := t.events[:len(flights)]
	numberByTime(order, func(i uint32) time.Duration { return flights[i].first() })
	t.served = make([]time.Duration, len(flights))
	free := time.Duration(math.MinInt64)
	for _, i := range order {
		f := flights[i]
		t.served[i] = max(f.From, min(free, f.first()-briefestPrefill))
		if f.first() > f.From {
			free = f.first()
		}
	}
	numberByTime(t.events, t.at)
	return t
}

func (t *timetable) at(event uint32) time.Duration {
	f := &t.flights[event/eventKinds]
	at := f.From
	switch event % eventKinds {
	case servedEvent:
		at = t.served[event/eventKinds]
	case firstTokenEvent:
		at = f.first()
	case endEvent:
		at = max(at, f.To)
	}
	return min(max(at, t.window.From), t.window.To)
}

// A batch is what is in flight at some moment.
type batch struct {
	prefilling, decoding int
	// The input tokens taken in a second, if prefills run side by side, and if in order.
	pace, orderedPace float64
}

func (b batch) size() float64 { return float64(b.prefilling + b.decoding) }

// walk goes through the window, which the cuts divide into cells. It calls pass for each
// stretch in which neither the cell nor the batch changes, and happen at each event.
func (t *timetable) walk(cuts []time.Duration, pass func(cell int, w energy.Window, b batch), happen func(flight, kind int)) {
	var b batch
	now, cell := t.window.From, 0
	advance := func(to time.Duration) {
		for now < to {
			for cell < len(cuts) && cuts[cell] <= now {
				cell++
			}
			next := to
			if cell < len(cuts) {
				next = min(to, cuts[cell])
			}
			pass(cell, energy.Window{From: now, To: next}, b)
			now = next
		}
	}
	for _, event := range t.events {
		advance(t.at(event))
		flight := int(event / eventKinds)
		kind := int(event % eventKinds)
		f := &t.flights[flight]
		switch kind {
		case sentEvent:
			b.prefilling++
			b.pace += f.pace(f.From)
		case servedEvent:
			b.orderedPace += f.pace(t.served[flight])
		case firstTokenEvent:
			b.prefilling--
			b.decoding++
			b.pace -= f.pace(f.From)
			b.orderedPace -= f.pace(t.served[flight])
			if b.prefilling == 0 {
				b.pace, b.orderedPace = 0, 0 // and not what rounding has left
			}
		case endEvent:
			b.decoding--
		}
		if happen != nil {
			happen(flight, kind)
		}
	}
	advance(t.window.To)
}

// pauses is the stretches with nothing in flight that last longer than least.
func (t *timetable) pauses(least time.Duration) (found []energy.Window) {
	t.walk(nil, func(_ int, w energy.Window, b batch) {
		if b.size() == 0 && w.To-w.From > least {
			found = append(found, w)
		}
	}, nil)
	return found
}

// edges gives the times at which requests come and go.
func (t *timetable) edges(yield func(time.Duration) bool) {
	for _, event := range t.events {
		kind := event % eventKinds
		if (kind == sentEvent || kind == endEvent) && !yield(t.at(event)) {
			return
		}
	}
}
