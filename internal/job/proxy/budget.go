package proxy

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

const (
	// maxAskBytes bounds the request that is looked into. A longer one passes all the same.
	maxAskBytes = 32 << 20
	// budgetBytes bounds all such requests together.
	budgetBytes = 128 << 20
	// smallBytes of each are not counted, so that large requests cannot crowd out ordinary
	// ones. It is about what a request's two connections cost anyway.
	smallBytes = 64 << 10
)

// A budget is the memory for the bodies that are held until the upstream answers. No request
// waits for it: one that does not fit passes unread.
type budget struct {
	size   int64
	used   atomic.Int64
	onFull func()
}

// A reservation is one request's part of a budget.
type reservation struct {
	budget *budget
	taken  atomic.Int64
}

// read takes room as the bytes come, so that a length which is only announced takes none.
// If it stops short of the whole, the rest is still in the request.
func (h *reservation) read(r *http.Request) (body string, whole bool, err error) {
	var read strings.Builder
	read.Grow(int(min(max(r.ContentLength, 0), smallBytes)))
	buffer := make([]byte, 4<<10)
	for step := int64(smallBytes); ; {
		n, err := io.CopyBuffer(&read, io.LimitReader(r.Body, step), buffer)
		size := int64(read.Len())
		if err != nil || n < step {
			return read.String(), size <= maxAskBytes, err
		}
		step = min(size, 1<<20)
		if max(size, r.ContentLength) > maxAskBytes || !h.take(step) {
			return read.String(), false, nil
		}
	}
}

func (h *reservation) take(bytes int64) bool {
	if h.budget.used.Add(bytes) > h.budget.size {
		h.budget.used.Add(-bytes)
		h.budget.onFull()
		return false
	}
	h.taken.Add(bytes)
	return true
}

// release may be called again, from any goroutine.
func (h *reservation) release() { h.budget.used.Add(-h.taken.Swap(0)) }

// giveBack puts the part that was read before the rest of the body. Its room is free once it has passed.
func (h *reservation) giveBack(r *http.Request, part string) {
	r.Body = io.NopCloser(io.MultiReader(strings.NewReader(part), atEnd(h.release), r.Body))
}

// An atEnd is an empty reader that tells when those before it have been read.
type atEnd func()

func (reached atEnd) Read([]byte) (int, error) {
	reached()
	return 0, io.EOF
}
