// Package bridge lends the Go library to a program in another language, which
// is python/ today. It only carries calls and answers, one JSON object a line.
//
// The bridge speaks first, with {"protocol", "version"}. A call is {"id", "op", "args"}, with
// an id of the caller's, and ends in {"id", "result"} or {"id", "error": {"kind", "message"}}.
// Calls run side by side. One that measures the caller's work sends {"id", "turn": true} when
// that is to start, and waits for the op "done" under the same id. The op "cancel" abandons
// the call of its id, and "quit" all of them. "configure" must be answered before any other call.
package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/wattmark/wattmark"
)

// protocol changes whenever a package and a binary from either side of a change could
// misread each other. python/src/wattmark/_child.py has the same number.
const protocol = 1

const maxLineBytes = 1 << 20

type request struct {
	ID   int64           `json:"id"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args"`
}

type reply struct {
	ID     int64    `json:"id"`
	Turn   bool     `json:"turn,omitempty"`
	Result any      `json:"result,omitempty"`
	Error  *failure `json:"error,omitempty"`
}

type failure struct {
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message"`
}

func failureOf(err error) *failure {
	f := &failure{Message: err.Error()}
	switch {
	case errors.Is(err, wattmark.ErrNoProfile):
		f.Kind = "no_profile"
	case errors.Is(err, wattmark.ErrSetup):
		f.Kind = "setup"
	}
	return f
}

type server struct {
	session *session
	calls   sync.Map // of *call, by id
	running sync.WaitGroup

	writing sync.Mutex
	out     io.Writer
}

// A call is a request that has not been answered yet.
type call struct {
	request
	server *server
	cancel context.CancelFunc
	done   chan json.RawMessage
}

// Serve answers calls until the input or ctx ends, or it is told to quit. It then abandons
// all but the windows that were stopped, whose figures are a moment away.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	s := &server{session: &session{}, out: out}
	defer s.session.close()
	defer s.running.Wait()
	// Cut loose so that calls end with this reason, as a signal's does not say who got it.
	calls, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(errors.New("the wattmark process was stopped before this call had finished"))
	if err := s.send(map[string]any{"protocol": protocol, "version": version}); err != nil {
		return err
	}
	requests := make(chan request)
	ended := make(chan error, 1)
	go func() { ended <- read(calls, in, requests) }() // not waited for, as a read of stdin cannot be interrupted
	for {
		select {
		case r := <-requests:
			s.dispatch(calls, r)
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

func read(ctx context.Context, in io.Reader, requests chan<- request) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		var r request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return fmt.Errorf("a line of input is not a call (%w); this command is for wattmark's Python package", err)
		}
		if r.Op == "quit" {
			return nil
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return nil
		}
	}
	return lines.Err()
}

func (s *server) dispatch(ctx context.Context, r request) {
	found, _ := s.calls.Load(r.ID)
	c, open := found.(*call)
	switch {
	case r.Op == "cancel" && open:
		c.cancel()
	case r.Op == "done" && open:
		select {
		case c.done <- r.Args:
		default:
		}
	case r.Op != "cancel" && r.Op != "done": // those two can cross their call's answer
		s.start(ctx, r)
	}
}

func (s *server) start(ctx context.Context, r request) {
	ctx, cancel := context.WithCancel(ctx)
	c := &call{request: r, server: s, cancel: cancel, done: make(chan json.RawMessage, 1)}
	s.calls.Store(r.ID, c)
	s.running.Go(func() {
		defer cancel()
		result, err := s.session.answer(ctx, c)
		s.calls.Delete(r.ID)
		if err == nil {
			err = s.send(reply{ID: r.ID, Result: result})
		}
		if err != nil {
			_ = s.send(reply{ID: r.ID, Error: failureOf(err)}) // only a caller that has gone misses it
		}
	})
}

func (s *server) send(message any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return json.NewEncoder(s.out).Encode(message)
}

// turn has the caller do its work, and returns what it says of it.
func (c *call) turn(ctx context.Context) (json.RawMessage, error) {
	if err := c.server.send(reply{ID: c.ID, Turn: true}); err != nil {
		return nil, err
	}
	select {
	case args := <-c.done:
		return args, nil
	case <-ctx.Done():
	}
	select {
	case args := <-c.done: // it came first, with a quit on its heels
		return args, nil
	default:
		return nil, context.Cause(ctx)
	}
}

func decode[Args any](raw json.RawMessage) (args Args, err error) {
	err = json.Unmarshal(raw, &args)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %.40s; give a value of type %s", wrong.Field, wrong.Value, wrong.Type)
	}
	return args, err
}
