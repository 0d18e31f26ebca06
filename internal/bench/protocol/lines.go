package protocol

import (
	"bytes"
	"io"
	"sync"
)

// An event is one document of a stream. data is valid until the next is read.
type event struct {
	data    []byte
	isError bool
}

// An eventReader returns io.EOF at a clean end of the stream.
type eventReader interface {
	next() (event, error)
}

// lineReader splits at LF, CRLF or CR. Unlike a bufio.Scanner with such a rule, it
// hands over a line at its CR without waiting to see whether an LF follows, since
// that wait would be added to a token's time.
type lineReader struct {
	source   io.Reader
	buffer   []byte
	start    int // of the unread part
	scanned  int // bytes from start that hold no line break
	afterCR  bool
	flooded  bool // the last read brought much
	borrowed *[]byte
	lender   *sync.Pool
	err      error
}

// next returns a line, valid until the next call. With an error, it returns
// whatever came after the last line break.
func (l *lineReader) next() ([]byte, error) {
	for {
		if l.afterCR && l.start < len(l.buffer) {
			l.afterCR = false
			if l.buffer[l.start] == '\n' {
				l.start++
			}
		}
		rest := l.buffer[l.start:]
		i := lineBreak(rest[l.scanned:])
		if i >= 0 {
			i += l.scanned
			l.start = l.start + i + 1
			l.scanned = 0
			l.afterCR = rest[i] == '\r'
			return rest[:i], nil
		}
		l.scanned = len(rest)
		if len(rest) > maxEventBytes {
			return nil, errEventTooLong
		}
		if l.err != nil {
			l.start = len(l.buffer)
			l.scanned = 0
			return rest, l.err
		}
		l.fill(rest)
	}
}

// unread is what has come after the last line that was returned.
func (l *lineReader) unread() []byte { return l.buffer[l.start:] }

// skip passes over so much of what is unread, which must end with an LF.
func (l *lineReader) skip(n int) {
	l.start += n
	l.afterCR = false
}

// lineBreak is bytes.IndexAny for CR and LF, at a tenth of its cost.
func lineBreak(text []byte) int {
	lf := bytes.IndexByte(text, '\n')
	if lf >= 0 {
		text = text[:lf]
	}
	cr := bytes.IndexByte(text, '\r')
	if cr >= 0 {
		return cr
	}
	return lf
}

func (l *lineReader) fill(rest []byte) {
	const minRoom = narrowBytes / 2
	switch {
	case l.buffer == nil:
		l.borrow(&narrowBuffers, rest)
	case cap(l.buffer)-len(rest) < minRoom:
		l.buffer = append(make([]byte, 0, 2*(len(rest)+minRoom)), rest...)
		l.giveBack()
	case l.flooded && cap(l.buffer) < wideBytes:
		l.borrow(&wideBuffers, rest)
	case l.start > 0:
		l.buffer = append(l.buffer[:0], rest...)
	}
	l.start = 0
	var n int
	n, l.err = l.source.Read(l.buffer[len(l.buffer):cap(l.buffer)])
	l.buffer = l.buffer[:len(l.buffer)+n]
	l.flooded = n >= minRoom
}

// A stream that comes faster than it is read gets a wide buffer, which saves system calls.
// Others keep a narrow one, as thousands may be open.
const narrowBytes, wideBytes = 4 << 10, 32 << 10

var (
	narrowBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, narrowBytes)) }}
	wideBuffers   = sync.Pool{New: func() any { return new(make([]byte, 0, wideBytes)) }}
)

// borrow moves what is left to a buffer of the pool's.
func (l *lineReader) borrow(pool *sync.Pool, rest []byte) {
	lent, _ := pool.Get().(*[]byte)
	l.buffer = append(*lent, rest...)
	l.giveBack()
	l.borrowed = lent
	l.lender = pool
}

// giveBack returns any buffer that was borrowed.
func (l *lineReader) giveBack() {
	if l.borrowed != nil {
		l.lender.Put(l.borrowed)
	}
	l.borrowed = nil
}
