// Package process starts other programs on this host, and sees that they end.
package process

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"
)

// StopGrace is the time between asking a process to end and killing it.
const StopGrace = 5 * time.Second

const tailBytes = 2 << 10

// Process is a command running on this host.
type Process struct {
	stop   context.CancelFunc
	exited chan struct{}
	status error
	output *Tail // nil if it prints to a file
}

// Start runs a command, in a process group of its own: a Ctrl-C at the terminal
// must reach wattmark alone, which still needs it for the last readings.
// Its output goes to stdout.
func Start(command []string, stdout io.Writer) (*Process, error) {
	said := new(Tail)
	p, err := StartWith(command, nil, io.MultiWriter(stdout, said), said)
	if err == nil {
		p.output = said
	}
	return p, err
}

// StartWith is Start with the whole environment and both streams given.
func StartWith(command, env []string, stdout, stderr io.Writer) (*Process, error) {
	ctx, stop := context.WithCancel(context.Background())
	p := &Process{stop: stop, exited: make(chan struct{})}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = env
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = StopGrace
	isolate(cmd)
	if err := Launch(cmd, func(status error) {
		p.status = status
		close(p.exited)
	}); err != nil {
		stop()
		return nil, err
	}
	return p, nil
}

// Launch starts cmd, and later calls exited with the result of waiting for it.
func Launch(cmd *exec.Cmd, exited func(error)) error {
	started := make(chan error)
	go func() {
		// The signal that ends an orphan is tied to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			exited(cmd.Wait())
		}
	}()
	return <-started
}

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Failure waits for the process to end, and describes that as unexpected. The
// description follows the program's name.
func (p *Process) Failure() error {
	<-p.exited
	p.stop()
	status := "exit status 0"
	if p.status != nil {
		status = p.status.Error()
	}
	if p.output == nil {
		return fmt.Errorf("stopped (%s)", status)
	}
	return fmt.Errorf("stopped (%s); its last output: %s", status, p.output.String())
}

// Stop ends the process, and waits for that.
func (p *Process) Stop() {
	p.stop()
	<-p.exited
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailBytes):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(string(t.data)), " ")
}
