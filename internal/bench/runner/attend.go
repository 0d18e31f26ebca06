package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/wattmark/wattmark/internal/process"
)

// Streams is what a command reads and writes. Files are handed over as they are, so
// that a terminal stays one.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Exit is how a command ended.
type Exit struct {
	Status int    // as a shell gives it: 128 plus the number of a signal
	Signal string // the one that ended it, if any did
	// Asked says that the signal is one by which a user stops a program.
	Asked bool
}

// CannotRun is the error of a command that did not start.
type CannotRun struct {
	error
	Status int // as a shell gives it
}

// Find returns a CannotRun for a program that is missing or may not be run.
func Find(program string) error {
	_, err := exec.LookPath(program)
	return cannotRun(program, err)
}

func cannotRun(program string, err error) error {
	const notExecutable, notFound = 126, 127
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		// Not quoted whole: a command line in one pair of quotes may hold a secret.
		return CannotRun{fmt.Errorf("%s was not found; give the program and each argument apart, or use sh -c for a line of shell", firstWord(program)), notFound}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return CannotRun{fmt.Errorf("%s cannot be run (%w); check its permissions, and that a script has a #! line", firstWord(program), err), notExecutable}
}

func firstWord(text string) string {
	for i, r := range text {
		if r == ' ' || r == '=' {
			return fmt.Sprintf("%q", text[:i+1]+"…")
		}
	}
	return fmt.Sprintf("%q", text)
}

// Attend runs a command as if the user had, and waits for it. Each signal that is
// meant for it reaches it once, and none of them ends this process meanwhile.
func Attend(command []string, streams Streams) (Exit, error) {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // only a signal ends it, and it may ignore that
	cmd.Stdin = streams.In
	cmd.Stdout = streams.Out
	cmd.Stderr = streams.Err
	signals := make(chan os.Signal, 8)
	for _, s := range passedOn() {
		if !signal.Ignored(s) { // so that the command, too, ignores it
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	pass := share(cmd)
	exited := make(chan struct{})
	if err := process.Launch(cmd, func(error) { close(exited) }); err != nil {
		return Exit{}, cannotRun(command[0], err)
	}
	for {
		select {
		case s := <-signals:
			pass(s)
		case <-exited:
			status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus)
			if !ok || !status.Signaled() {
				return Exit{Status: cmd.ProcessState.ExitCode()}, nil
			}
			s := status.Signal()
			return Exit{128 + int(s), s.String(), s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGHUP}, nil
		}
	}
}
