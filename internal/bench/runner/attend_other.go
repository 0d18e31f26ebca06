//go:build !unix

package runner

import (
	"os"
	"os/exec"
)

func passedOn() []os.Signal { return []os.Signal{os.Interrupt} }

// share passes nothing on: the console gives Ctrl-C to all of its programs.
func share(*exec.Cmd) (pass func(os.Signal)) { return func(os.Signal) {} }
