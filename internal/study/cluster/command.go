package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// How long a scheduler has to answer: a check, which someone waits for, and anything else.
const checkTime, answerTime = 15 * time.Second, 5 * time.Minute

var errSilent = errors.New("no answer in time")

// A command is a call of a scheduler's own client.
type command struct {
	args  []string
	env   []string // nil for this process's
	input []byte
}

// stream runs it, and on failure quotes what it said.
func (c command) stream(ctx context.Context, out io.Writer) error {
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Env = c.env
	cmd.Stdin = bytes.NewReader(c.input)
	cmd.Stdout = out
	cmd.Stderr = &said
	cmd.WaitDelay = time.Second
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", c.args[0], context.Cause(ctx))
	case said.Len() > 0:
		return errors.New(because("", said.String()))
	default:
		return fmt.Errorf("%s: %w", c.args[0], err)
	}
}

func (c command) output(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTime, errSilent)
	defer cancel()
	var out bytes.Buffer
	err := c.stream(ctx, &out)
	return out.Bytes(), err
}
