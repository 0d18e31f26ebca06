//go:build !unix

package process

import "os/exec"

// isolate leaves the default, which kills the process when it is stopped.
func isolate(*exec.Cmd) {}

func standApart(*exec.Cmd) {}
