//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A streamer answers any chat with events of vLLM's shape and size, and does no other work.
type streamer struct {
	tokens     int
	first, gap time.Duration
	// prefill, if set, is the least time between two requests' first tokens, as an engine
	// takes in one prompt after another. Without it, streams that begin in step stay so.
	prefill time.Duration
	writes  writing
	// together, if set, holds every stream after its first token until so many are open.
	together int64

	open, served atomic.Int64
	full         chan struct{}
	mu           sync.Mutex
	firstMS      []float64
	lastFirst    time.Time
}

// writing is how a reply's events leave the server.
type writing int

const (
	eachToken writing = iota
	buffered          // as net/http does unasked, in chunks of 2 kB
	allAtOnce         // the same bytes, in one write
)

// pacedStreamer writes 25 tokens a second, as a large model does in a full batch.
func pacedStreamer() *streamer {
	return &streamer{tokens: 50, first: 50 * time.Millisecond, gap: 40 * time.Millisecond, prefill: time.Millisecond}
}

// pacedRounds is the requests of each stream, so that those which open a connection are not the median.
const pacedRounds = 5

// isProbe tells wattmark's requests for the server's count of a prompt, which it does not measure.
func isProbe(body []byte) bool { return strings.Contains(string(body), `"max_tokens":1,`) }

func (s *streamer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	received := time.Now()
	if r.URL.Path == "/health" { // GuideLLM asks
		return
	}
	if r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	head := fmt.Sprintf(`data: {"id":"chatcmpl-%032x","object":"chat.completion.chunk","created":%d,"model":"m","choices":[`, s.served.Add(1), received.Unix())
	var events [3][]byte
	for i, word := range []string{" the", " energy", `.\n`} {
		events[i] = []byte(head + `{"index":0,"delta":{"content":"` + word + `"},"logprobs":null,"finish_reason":null}]}` + "\n\n")
	}
	measured := !isProbe(body)
	firstDue := s.turnAfter(received.Add(s.first))
	for i := range s.tokens {
		if s.first > 0 {
			time.Sleep(time.Until(firstDue.Add(time.Duration(i) * s.gap)))
		}
		if i == 0 && s.first > 0 && measured {
			s.mu.Lock()
			s.firstMS = append(s.firstMS, time.Since(received).Seconds()*1000)
			s.mu.Unlock()
		}
		_, _ = w.Write(events[i%len(events)])
		if s.writes == eachToken {
			w.(http.Flusher).Flush()
		}
		if i == 0 && s.together > 0 && measured {
			if s.open.Add(1) == s.together {
				close(s.full)
			}
			select {
			case <-s.full:
			case <-r.Context().Done():
			}
		}
	}
	fmt.Fprintf(w, `%s{"index":0,"delta":{},"finish_reason":"length"}]}`+"\n\n"+`%[1]s],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		head, strings.Count(string(body), " ")+1, s.tokens)
}

// turnAfter is when a request that is ready at that time gets its first token.
func (s *streamer) turnAfter(ready time.Time) time.Time {
	if s.prefill == 0 {
		return ready
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastFirst = s.lastFirst.Add(s.prefill)
	if ready.After(s.lastFirst) {
		s.lastFirst = ready
	}
	return s.lastFirst
}

func (s *streamer) listen(b *testing.B) string { return s.listenBehind(b, s) }

// listenBehind serves a handler that passes its requests on to the streamer.
func (s *streamer) listenBehind(b *testing.B, front http.Handler) string {
	s.full = make(chan struct{})
	server := httptest.NewUnstartedServer(front)
	if s.writes == allAtOnce {
		server.Listener = holdingListener{server.Listener}
		server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				conn.(*holdingConn).release()
			}
		}
	}
	server.Start()
	b.Cleanup(server.Close)
	return server.URL
}

type holdingListener struct{ net.Listener }

func (l holdingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &holdingConn{Conn: conn}, err
}

// A holdingConn keeps what is written until it is released.
type holdingConn struct {
	net.Conn
	held []byte
}

func (c *holdingConn) Write(p []byte) (int, error) {
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *holdingConn) release() {
	_, _ = c.Conn.Write(c.held) // the client sees a failure for itself
	c.held = c.held[:0]
}
