package proxy

import (
	"bytes"
	"io"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
)

// A replyBody is the upstream's, observed as the client reads it.
type replyBody struct {
	io.ReadCloser
	observer          *protocol.Observer
	onFirstToken      func(time.Time)
	stripper          *stripper // nil if all of it passes
	passed            []byte    // by the stripper
	taken             int       // of that, by the client
	began, fromOllama bool
	err               error // the upstream's
}

func (b *replyBody) Read(p []byte) (int, error) {
	if b.stripper == nil {
		n := b.observe(p)
		return n, b.err
	}
	for b.taken == len(b.passed) {
		if b.err != nil {
			return 0, b.err
		}
		b.passed = b.stripper.filter(b.passed[:0], p[:b.observe(p)])
		b.taken = 0
		if b.err != nil {
			b.passed = b.stripper.flush(b.passed)
		}
	}
	n := copy(p, b.passed[b.taken:])
	b.taken += n
	return n, nil
}

func (b *replyBody) observe(p []byte) (n int) {
	n, b.err = b.ReadCloser.Read(p)
	b.observer.Take(p[:n])
	if !b.began && n > 0 {
		b.began = true
		b.fromOllama = bytes.Contains(p[:n], []byte(`"system_fingerprint":"fp_ollama"`))
	}
	if b.onFirstToken != nil && !b.observer.FirstToken().IsZero() {
		b.onFirstToken(b.observer.FirstToken())
		b.onFirstToken = nil
	}
	return n
}
