package journal

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"time"
)

// Requests is a list of requests, each packed into some fifty bytes, where a Request with
// what it points to takes three hundred. The zero value is empty.
type Requests struct {
	places []int // of each row: its block, times blockBytes, plus its start
	blocks [][]byte
	texts  []string
	known  map[string]int // where each text is
}

const (
	blockBytes = 1 << 16
	maxRowSize = 24 * binary.MaxVarintLen64
)

// A request's optional parts, in the order in which they are packed and written.
func (r *Request) times() [5]**time.Duration {
	return [...]**time.Duration{&r.FirstToken, &r.SecondToken, &r.LastToken, &r.End, &r.ModelLoad}
}

func (r *Request) counts() [5]**int {
	return [...]**int{&r.AskedInput, &r.AskedOutput, &r.InputTokens, &r.OutputTokens, &r.CachedTokens}
}

func (r *Request) texts() [5]*string {
	return [...]*string{&r.Model, &r.TokenSource, &r.FinishReason, &r.Error, &r.Tenant}
}

// values is room for all that a request points to, in one allocation.
type values struct {
	times  [5]time.Duration
	counts [5]int
}

// RequestsOf packs a list.
func RequestsOf(list ...Request) (l Requests) {
	for _, r := range list {
		l.Add(r)
	}
	return l
}

// Len is how many there are.
func (l *Requests) Len() int { return len(l.places) }

// Add appends a request.
func (l *Requests) Add(r Request) {
	if n := len(l.blocks); n == 0 || len(l.blocks[n-1])+maxRowSize > blockBytes {
		l.blocks = append(l.blocks, make([]byte, 0, blockBytes))
	}
	last := len(l.blocks) - 1
	row := l.blocks[last]
	l.places = append(l.places, last*blockBytes+len(row))
	put := func(n int64) { row = binary.AppendVarint(row, n) }
	put(l.number(string(r.Phase)))
	put(int64(r.ID))
	var present int64
	if r.CutOff {
		present = 1
	}
	for i := range len(r.times()) {
		if *r.times()[i] != nil {
			present |= 2 << (2 * i)
		}
		if *r.counts()[i] != nil {
			present |= 4 << (2 * i)
		}
	}
	for _, n := range [...]int64{present, int64(r.Session), int64(r.Turn), int64(r.Start), int64(r.Lag), int64(r.FirstTokens)} {
		put(n)
	}
	for i := range len(r.times()) {
		if t := *r.times()[i]; t != nil {
			put(int64(*t - r.Start))
		}
		if n := *r.counts()[i]; n != nil {
			put(int64(*n))
		}
	}
	for _, text := range r.texts() {
		put(l.number(*text))
	}
	l.blocks[last] = row
}

func (l *Requests) number(text string) int64 {
	n, ok := l.known[text]
	if !ok {
		if l.known == nil {
			l.known = map[string]int{}
		}
		n = len(l.texts)
		l.known[text] = len(l.texts)
		l.texts = append(l.texts, text)
	}
	return int64(n)
}

type packed []byte

func (p *packed) next() int64 {
	n, size := binary.Varint(*p)
	*p = (*p)[size:]
	return n
}

func (l *Requests) row(place int) packed { return l.blocks[place/blockBytes][place%blockBytes:] }

func (l *Requests) unpack(place int) (r Request) {
	p, room := l.row(place), new(values)
	r.Phase = Phase(l.texts[p.next()])
	r.ID = int(p.next())
	present := p.next()
	r.CutOff = present&1 != 0
	r.Session = int(p.next())
	r.Turn = int(p.next())
	r.Start = time.Duration(p.next())
	r.Lag = time.Duration(p.next())
	r.FirstTokens = int(p.next())
	times := r.times()
	counts := r.counts()
	for i := range times {
		if present&(2<<(2*i)) != 0 {
			room.times[i], *times[i] = r.Start+time.Duration(p.next()), &room.times[i]
		}
		if present&(4<<(2*i)) != 0 {
			room.counts[i], *counts[i] = int(p.next()), &room.counts[i]
		}
	}
	for _, text := range r.texts() {
		*text = l.texts[p.next()]
	}
	return r
}

// All gives a copy of each, in order.
func (l *Requests) All() iter.Seq2[int, Request] {
	return func(yield func(int, Request) bool) {
		for i, place := range l.places {
			if !yield(i, l.unpack(place)) {
				return
			}
		}
	}
}

// Any reports whether one passes the test.
func (l *Requests) Any(test func(Request) bool) bool {
	return slices.ContainsFunc(l.places, func(place int) bool { return test(l.unpack(place)) })
}

// Delete removes those that pass the test.
func (l *Requests) Delete(test func(Request) bool) {
	l.places = slices.DeleteFunc(l.places, func(place int) bool { return test(l.unpack(place)) })
}

// sort orders them by phase and id.
func (l *Requests) sort() {
	slices.SortFunc(l.places, func(first, second int) int {
		a, b := l.row(first), l.row(second)
		i, j := a.next(), b.next()
		if i != j {
			return cmp.Compare(l.texts[i], l.texts[j])
		}
		return cmp.Or(cmp.Compare(a.next(), b.next()), cmp.Compare(first, second))
	})
}
