package process

import (
	"context"
	"os/exec"
)

// Outlive starts a command that signals to this process's group do not reach, and whose
// input ends when this process does. dismiss kills it. One that cannot start is done without.
func Outlive(command ...string) (dismiss func()) {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	standApart(cmd)
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return kill
	}
	return func() {
		kill()
		_ = cmd.Wait() // it reports the kill
	}
}
