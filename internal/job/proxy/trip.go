package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wattmark/wattmark/internal/bench/protocol"
)

// A trip is one metered request on its way.
type trip struct {
	ask
	held  *reservation
	route protocol.Route
	call  *call
	reply *replyBody
	err   error
	// carries says that its reply is to have its energy, and ended that the ledger knows of its end.
	carries, ended bool
}

type tripKey struct{}

var errHungUp = errors.New("the client hung up")

func (t *trip) outcome(ctx context.Context) (reply protocol.Reply) {
	whole := false
	if t.reply != nil {
		whole = t.reply.observer.Whole() || errors.Is(t.reply.err, io.EOF)
		reply = t.reply.observer.Close()
	}
	switch {
	case whole:
	case ctx.Err() != nil && (t.err == nil || errors.Is(t.err, errUnanswered)), t.reply != nil && t.reply.err == nil:
		reply.Err = errHungUp
	case t.reply != nil:
		reply.Err = errors.New("the upstream's reply broke off")
	default:
		reply.Err = t.err
	}
	return reply
}

var errUnanswered = errors.New("the upstream did not answer")

// refused is the status of a reply other than 200.
type refused int

func (r refused) Error() string { return fmt.Sprintf("the upstream answered %d", int(r)) }
