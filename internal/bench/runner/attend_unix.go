//go:build unix

package runner

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wattmark/wattmark/internal/process"
)

func passedOn() []os.Signal {
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
}

// share places a command that has yet to start, and returns how to pass it a signal.
//
// On a terminal it joins our process group, so that it can read there and obeys job
// control; the keyboard's signals then reach it without us. Elsewhere it gets a group
// of its own, so that a signal to ours does not come to it twice.
func share(cmd *exec.Cmd) (pass func(os.Signal)) {
	if hasTerminal, _ := terminal(); hasTerminal {
		return func(s os.Signal) {
			if _, foreground := terminal(); !foreground || s != syscall.SIGINT && s != syscall.SIGQUIT {
				_ = cmd.Process.Signal(s) // it may have just ended
			}
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.EndWithParent(cmd.SysProcAttr)
	return func(s os.Signal) {
		if number, ok := s.(syscall.Signal); ok {
			_ = syscall.Kill(-cmd.Process.Pid, number) // likewise
		}
	}
}

// terminal reports whether this process has one, and is in its foreground.
func terminal() (has, foreground bool) {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false, false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return true, err == nil && group == own
}
