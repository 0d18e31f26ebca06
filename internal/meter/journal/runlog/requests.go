package runlog

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Requests is a list of requests, each packed into some fifty bytes, where a Request with
// what it points to takes three hundred. The zero value is empty.
type Requests struct {
	places []int // of each row: its block, times blockBytes, plus its start
	blocks [][]byte
	// Each different text is held once, and a row has its number.
	texts   []string
	numbers map[string]int64
}

const blockBytes = 1 << 16

// RequestsOf packs a list.
func RequestsOf(list ...journal.Request) (l Requests) {
	for _, r := range list {
		l.Add(r)
	}
	return l
}

// Len is the number of requests.
func (l *Requests) Len() int { return len(l.places) }

// At is the request in that place.
func (l *Requests) At(i int) journal.Request { return l.unpack(l.places[i]) }

// Add appends a request.
func (l *Requests) Add(r journal.Request) {
	last := len(l.blocks) - 1
	if last < 0 || len(l.blocks[last])+maxRowBytes > blockBytes {
		l.blocks = append(l.blocks, make([]byte, 0, blockBytes))
		last++
	}
	l.places = append(l.places, last*blockBytes+len(l.blocks[last]))
	l.blocks[last] = l.pack(l.blocks[last], &r)
}

// All gives a copy of each, in order.
func (l *Requests) All() iter.Seq2[int, journal.Request] {
	return func(yield func(int, journal.Request) bool) {
		for i, place := range l.places {
			if !yield(i, l.unpack(place)) {
				return
			}
		}
	}
}

// Any reports whether any request passes the test.
func (l *Requests) Any(test func(journal.Request) bool) bool {
	return slices.ContainsFunc(l.places, func(place int) bool { return test(l.unpack(place)) })
}

// Delete removes those that pass the test.
func (l *Requests) Delete(test func(journal.Request) bool) {
	l.places = slices.DeleteFunc(l.places, func(place int) bool { return test(l.unpack(place)) })
}

// sort orders them by phase and id, which begin each row.
func (l *Requests) sort() {
	slices.SortFunc(l.places, func(first, second int) int {
		a, b := l.row(first), l.row(second)
		phaseA, phaseB := a.next(), b.next()
		if phaseA != phaseB {
			return cmp.Compare(l.texts[phaseA], l.texts[phaseB])
		}
		idA, idB := a.next(), b.next()
		return cmp.Or(cmp.Compare(idA, idB), cmp.Compare(first, second))
	})
}

func (l *Requests) numberOf(text string) int64 {
	if n, ok := l.numbers[text]; ok {
		return n
	}
	if l.numbers == nil {
		l.numbers = map[string]int64{}
	}
	n := int64(len(l.texts))
	l.numbers[text] = n
	l.texts = append(l.texts, text)
	return n
}

// A packedRow is the values of a row that are yet to be read.
type packedRow []byte

func (l *Requests) row(place int) packedRow { return l.blocks[place/blockBytes][place%blockBytes:] }

func (p *packedRow) next() int64 {
	n, size := binary.Varint(*p)
	*p = (*p)[size:]
	return n
}
