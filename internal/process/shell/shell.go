// Package shell runs a line of the user's in the system's shell.
package shell

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/wattmark/wattmark/internal/process"
)

// Command is killed, with all that it started, when ctx ends.
func Command(ctx context.Context, line string) *exec.Cmd {
	cmd := command(ctx, line)
	cmd.WaitDelay = time.Second
	return cmd
}

// Run waits for a Command, and then ends whatever that left running.
func Run(cmd *exec.Cmd) error {
	exited := make(chan error, 1)
	if err := process.Launch(cmd, func(status error) { exited <- status }); err != nil {
		return err
	}
	status := <-exited
	_ = cmd.Cancel() // it fails if nothing is left
	if errors.Is(status, exec.ErrWaitDelay) {
		return nil
	}
	return status
}
